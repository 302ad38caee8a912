"""Taking a few of many things, the same few every time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeVar

from ilpwrap.pages.source import Source

T = TypeVar("T")
MOST_READ = 400  # of the pages in a folder; those that are ranked on are chosen among these


def spread(things: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly from first to last."""
    if len(things) <= most:
        return list(things)
    return [things[round(at * (len(things) - 1) / (most - 1))] for at in range(most)]


def sampled_sources(sources: Iterable[Source], most: int = MOST_READ) -> list[Source]:
    """An even sample, with no more than twice as many in memory at a time."""
    kept: list[Source] = []
    step = 1
    for number, source in enumerate(sources):
        if number % step == 0:
            kept.append(source)
            if len(kept) == 2 * most:
                kept, step = kept[::2], 2 * step
    return spread(kept, most)
