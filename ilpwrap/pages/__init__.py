"""Where pages come from, and how their bytes become a tree."""
