"""Active learning: the records on which one more label would teach the most.

It is query by committee. The committee is the rival clauses that all fit the labels.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from math import exp
from typing import Any

from ilpwrap.labels.checking import as_text
from ilpwrap.learning.document import Item
from ilpwrap.learning.examples import key_of
from ilpwrap.learning.fields import LearnedField
from ilpwrap.learning.ranking import Candidate
from ilpwrap.learning.result import Learning
from ilpwrap.learning.table import Output
from ilpwrap.learning.writing import with_paths
from ilpwrap.runtime.program import Path
from ilpwrap.vocabulary.nodes import address, parts

LEAST_WEIGHT = 0.5
MOST_RIVALS = 4
MOST_A_FIELD = 3


@dataclass(frozen=True)
class Choice:
    values: list[Any]
    addresses: list[str]  # of the node that each value is read from


@dataclass(frozen=True)
class Doubt:
    """A question about one field of one record, or about which nodes are records."""

    page: str
    field: Path  # from the root record; a list's own path if the doubt is about its records
    anchor: str | None  # the address of the record, or None for the page
    current: list[Any]  # what the wrapper gives
    rivals: list[Choice]  # what else it could be, likeliest first; never nothing, nor `current`
    reason: str
    weight: float  # from 0 to 1
    addresses: list[str] = field(default_factory=list)  # of `current`


def doubts(learning: Learning) -> list[Doubt]:
    """The most pressing first."""
    found = [
        doubt
        for path, record in with_paths(learning.record, ())
        for each in record.fields
        for doubt in field_doubts(each, record.items, (*path, each.field.name))
    ]
    return sorted(found, key=lambda doubt: -doubt.weight)


def field_doubts(learned: LearnedField, items: Sequence[Item], path: Path) -> Iterator[Doubt]:
    if not learned.chosen:
        return
    best, many = learned.chosen[0], learned.field.many
    found = []
    for number, item in enumerate(items):
        if learned.field.name in (item.label or {}):
            continue
        current = given(learned.chosen, number, many)
        answers: dict[Hashable, tuple[float, Output]] = {}
        for rival in learned.rivals:
            output = given([rival], number, many)
            gain = sum(rival.by_item.get(number, {}).values())
            gain -= sum(best.by_item.get(number, {}).values())
            weight = exp(min(0.0, 2 * gain + 3 * (rival.score - best.score)))
            if keys(output) != keys(current):
                answers.setdefault(keys(output), (weight, output))
        ranked = sorted(answers.values(), key=lambda answer: -answer[0])
        if ranked and ranked[0][0] >= LEAST_WEIGHT:
            rivals = [choice(output) for _, output in ranked if output][:MOST_RIVALS]
            own, reason = choice(current), "Clauses that fit the labels disagree here."
            name, weight = item.document.page.name, round(ranked[0][0], 3)
            found.append(
                Doubt(
                    name, path, anchor_of(item), own.values, rivals, reason, weight, own.addresses
                )
            )
    yield from sorted(found, key=lambda doubt: -doubt.weight)[:MOST_A_FIELD]


def given(clauses: Sequence[Candidate], number: int, many: bool) -> Output:
    if many:
        return tuple(dict.fromkeys(read for each in clauses for read in each.outputs[number]))
    output = next(filter(None, (each.outputs[number] for each in clauses)), ())
    return output if len(output) == 1 else ()


def keys(output: Output) -> frozenset[Hashable]:
    return frozenset(key_of(value) for _, value in output)


def choice(output: Output) -> Choice:
    return Choice([value for _, value in output], [address(node) for node, _ in output])


def anchor_of(item: Item) -> str | None:
    return None if item.scope is item.document.root else address(parts(item.scope)[0])


def doubt_lines(found: Sequence[Doubt], most: int = 3) -> list[str]:
    """A line for each of the first few fields that are in doubt."""
    firsts: dict[Path, Doubt] = {}
    for doubt in found:
        firsts.setdefault(doubt.field, doubt)
    return [
        f"{'.'.join(d.field)}: {d.page}: {[as_text(v) for v in d.current]}. {d.reason}"
        for d in list(firsts.values())[:most]
    ]
