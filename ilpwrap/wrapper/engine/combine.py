"""From what the clauses read to a field's value, or to a record's anchors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ilpwrap.page.nodes import Memo, parts, place_in_page

Output = Sequence[tuple[Any, Any]]  # what one clause reads: (node, value), in document order


def one_value(by_clause: Iterable[Output]) -> Any:
    """The value of the first clause that reads anything; null if it reads different ones."""
    for readings in by_clause:
        if readings:
            value = readings[0][1]
            return value if all(other == value for _, other in readings) else None
    return None


def every_value(by_clause: Sequence[Output], memo: Memo) -> list[Any]:
    """The union of the clauses, in document order. What two clauses read counts once."""
    by_clause = [readings for readings in by_clause if readings]
    if len(by_clause) < 2:
        return [value for readings in by_clause for _, value in readings]
    union: dict[tuple[Any, Any, int], None] = {}
    for readings in by_clause:
        seen: Counter[tuple[Any, Any]] = Counter()
        for reading in readings:
            seen[reading] += 1
            union[*reading, seen[reading]] = None
    readings = [(node, value) for node, value, _ in union]
    return [value for _, value in in_document_order(readings, memo, repeats=True)]


def in_document_order(readings: Output, memo: Memo, repeats: bool) -> Output:
    """Several proofs of a reading count once, unless it `repeats` in a text that is split."""
    if len(readings) < 2:
        return readings
    distinct = readings if repeats else dict.fromkeys(readings)
    return sorted(distinct, key=lambda reading: place_in_page(parts(reading[0])[0], memo))


def is_empty(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_empty, value.values()))
    return value is None or value == []
