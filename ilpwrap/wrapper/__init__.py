"""The wrapper: its file, the engines that run it, and ways to look inside it."""
