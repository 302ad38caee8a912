"""Small tools for sequences and mappings. None depends on chance or on the order of a set."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


def spread(things: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly from first to last."""
    if len(things) <= most:
        return list(things)
    return [things[round(at * (len(things) - 1) / (most - 1))] for at in range(most)]


class LazyDict(dict[K, T]):
    """Works out a value when its key is first asked for."""

    def __init__(self, work: Callable[[K], T]) -> None:
        self.work = work

    def __missing__(self, key: K) -> T:
        found = self[key] = self.work(key)
        return found
