"""A plan as labels: a few records that between them show every column."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ilpwrap.discovery.pieces import Stretch, Survey
from ilpwrap.discovery.plan import Plan
from ilpwrap.labels.label import BOUNDS, PICKED, Label
from ilpwrap.learning.sampling import spread
from ilpwrap.schema import Field, Record
from ilpwrap.vocabulary.nodes import address

LEAST_RECORDS = 4
MOST_RECORDS = 10
LEAST_PAGES = 2
MOST_PAGES = 4


def schema_of(plan: Plan, name: str = "") -> Field:
    fields = [Field(own, many=column.many) for own, column in plan.columns.items()]
    fields += [schema_of(inner, own) for own, inner in plan.lists.items()]
    return Field(name or ("item" if plan.many else "page"), "record", plan.many, False, (*fields,))


def labels_of(plan: Plan) -> list[Label]:
    everything = list(range(len(plan.records)))
    if not plan.many:
        return [
            as_label(plan.records[at].survey, record_of(plan, at))
            for at in showing_all(plan, everything, LEAST_PAGES, MOST_PAGES)
        ]
    pages: dict[Survey, list[Record]] = {}
    for at in showing_all(plan, everything, LEAST_RECORDS, MOST_RECORDS):
        pages.setdefault(plan.records[at].survey, []).append(record_of(plan, at))
    return [as_label(survey, records) for survey, records in pages.items()]


def as_label(survey: Survey, data: Record | list[Record]) -> Label:
    return Label(survey.document.page, data, where=survey.document.page.name)


def showing_all(plan: Plan, among: list[int], least: int, most: int) -> list[int]:
    """The fewest records that show each column twice with other values, and once absent."""

    def lessons(at: int) -> Iterator[tuple[Any, ...]]:
        for name, column in plan.columns.items():
            if values := column.values.get(at):
                yield name, min(len(values), 2)
            elif plan.many:
                yield name, 0
        for name, inner in plan.lists.items():
            if any(map(plan.records[at].holds, inner.records)):
                yield (name,)

    shows = {at: set(lessons(at)) for at in spread(among, 400)}
    chosen = spread(list(shows), least) if plan.many else []
    while len(chosen) < min(most, len(shows)):
        shown = {lesson for at in chosen for lesson in shows[at]}
        left = (at for at in shows if at not in chosen)
        best = max(left, key=lambda at: (len(shows[at] - shown), novelty(plan, at, chosen)))
        if shows[best] <= shown and len(chosen) >= least:
            break
        chosen.append(best)
    return sorted(chosen)


def novelty(plan: Plan, at: int, chosen: list[int]) -> int:
    return sum(
        at in column.values and all(column.values.get(c) != column.values[at] for c in chosen)
        for column in plan.columns.values()
    )


def record_of(plan: Plan, at: int) -> Record:
    stretch = plan.records[at]
    record: Record = {PICKED: {}}
    for name, column in plan.columns.items():
        if found := column.by_record.get(at):
            values, places = [e.value for e in found], [address(e.piece.node) for e in found]
            record[name] = values if column.many else values[0]
            record[PICKED][name] = places if column.many else places[0]
        elif plan.many and not column.is_part:
            record[name] = [] if column.many else None
    for name, inner in plan.lists.items():
        if among := [n for n, each in enumerate(inner.records) if stretch.holds(each)]:
            record[name] = [record_of(inner, n) for n in showing_all(inner, among, 3, 4)]
    if plan.many:
        record[BOUNDS] = bounds_of(stretch)
    return record


def bounds_of(stretch: Stretch) -> str | list[str]:
    first, last = (address(stretch.parts[at].node) for at in (0, -1))
    return first if first == last else [first, last]
