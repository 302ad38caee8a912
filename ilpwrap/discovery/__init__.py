"""Finding a wrapper with no labels."""
