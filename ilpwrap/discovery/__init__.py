"""Finding a wrapper with no labels, and editing its columns."""
