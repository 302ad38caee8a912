"""The wrapper, its file, and the engines that run it."""
