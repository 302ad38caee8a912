"""Values of many records that line up, as the columns of a table do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar


class InRecord(Protocol):
    @property
    def record(self) -> int: ...


C = TypeVar("C", bound=InRecord)
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Column(Generic[C]):
    """One entry in each record or, with `many`, several."""

    entries: list[C]
    many: bool = False

    @cached_property
    def by_record(self) -> dict[int, list[C]]:
        return line_up(self.entries, lambda entry: [entry.record])

    @property
    def first(self) -> C:
        return self.entries[0]


def line_up(entries: Iterable[T], keys: Callable[[T], Iterable[K]]) -> dict[K, list[T]]:
    """The entries that share each key. One with several keys is in several columns."""
    groups: dict[K, list[T]] = defaultdict(list)
    for entry in entries:
        for key in keys(entry):
            groups[key].append(entry)
    return dict(groups)
