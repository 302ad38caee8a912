"""How a problem that stops nothing gets from deep in a run to whoever follows that run.

Catching Python's warnings would do so too, but that takes those of every other thread as well.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ilpwrap.errors import IlpwrapWarning

_listeners: dict[int, Callable[[str], None]] = {}  # by the thread of each run


def report_problem(message: str) -> None:
    """Tell this thread's run, or give a warning if there is none.

    A browser's thread serves any run, so all of them hear what it reports.
    """
    own = _listeners.get(threading.get_ident())
    listeners = [own] if own else list(_listeners.values())
    for listener in listeners:
        listener(message)
    if not listeners:
        warnings.warn(message, IlpwrapWarning, stacklevel=2)


@contextmanager
def listening(say: Callable[[str], None]) -> Iterator[dict[str, None]]:
    """Say each problem that is reported during the block once, and give them in order."""
    heard: dict[str, None] = {}

    def listener(message: str) -> None:
        if message not in heard:
            heard[message] = None
            say(message)

    _listeners[threading.get_ident()] = listener
    try:
        yield heard
    finally:
        del _listeners[threading.get_ident()]
