"""A run that nobody watches: alerts on its changes, its summary, and the notices about it."""
