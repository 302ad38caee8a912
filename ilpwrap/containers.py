"""Small tools for sequences and mappings. None depends on chance or on the order of a set."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


def spread(things: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly from first to last."""
    if len(things) <= most:
        return list(things)
    return [things[round(at * (len(things) - 1) / (most - 1))] for at in range(most)]


class LazyDict(dict[Any, Any]):
    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.work = work

    def __missing__(self, key: Any) -> Any:
        found = self[key] = self.work(key)
        return found
