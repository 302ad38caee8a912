"""Labelling a redesigned site from its old labels."""
