"""Labels for a site that has none, from those of other sites or of its own past."""
