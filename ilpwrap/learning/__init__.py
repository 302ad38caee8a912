"""From labels to a wrapper: locating, aligning, searching and ranking."""
