"""Files, archives and URLs, and their bytes as a tree."""
