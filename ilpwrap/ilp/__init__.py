"""FOIL and GOLEM, and their tasks. Nothing here knows HTML."""
