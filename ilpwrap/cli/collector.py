"""Python's garbage collector, in a command that makes many small objects and drops few."""

import gc


def collect_rarely() -> None:
    """Looking for cycles would take up to half of such a command's time."""
    gc.set_threshold(1_000_000)
