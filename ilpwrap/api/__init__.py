"""The interface for Python programs. `ilpwrap` exports it."""
