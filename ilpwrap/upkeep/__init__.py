"""Keeping a wrapper right as its site changes: checking it, and repairing it."""
