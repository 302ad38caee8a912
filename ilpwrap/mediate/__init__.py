"""Joining, searching and querying what was gathered. It knows tables, and no HTML."""
