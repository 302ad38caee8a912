"""Following a site's links with wrappers."""
