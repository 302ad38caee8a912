"""Ranking records by how well they answer a few typed words."""
