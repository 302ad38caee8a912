"""Noticing that a site has changed, and repairing its wrapper."""
