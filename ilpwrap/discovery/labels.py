"""A plan as labels: a few records that between them show every column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator

from ilpwrap.containers import spread
from ilpwrap.discovery.entries import holds
from ilpwrap.discovery.plan import Plan
from ilpwrap.labels.label import BOUNDS, PICKED, Label
from ilpwrap.page.nodes import address
from ilpwrap.page.survey import Part, Survey
from ilpwrap.schema import Field, Record

USUAL = 0.75
LEAST_RECORDS = 4
MOST_RECORDS = 10
LEAST_PAGES = 2
MOST_PAGES = 4


def schema_of(plan: Plan, name: str = "") -> Field:
    fields = [Field(own, many=column.many) for own, column in plan.columns.items()]
    lists = [schema_of(inner, own) for own, inner in plan.lists.items()]
    fields = lists + fields if plan.is_list_first else fields + lists
    return Field(name or ("item" if plan.many else "page"), "record", plan.many, False, (*fields,))


def labels_of(plan: Plan, attempt: int = 0) -> list[Label]:
    """A later attempt takes other records, and leaves their bounds to the learner."""
    everything = typical(plan)
    everything = everything[attempt::2] if attempt and len(everything) > 8 else everything
    if not plan.many:
        return [
            as_label(plan.records[at].survey, record_of(plan, at, attempt))
            for at in showing_all(plan, everything, LEAST_PAGES, MOST_PAGES)
        ]
    pages: dict[Survey, list[Record]] = {}
    for at in showing_all(plan, everything, LEAST_RECORDS, MOST_RECORDS):
        pages.setdefault(plan.records[at].survey, []).append(record_of(plan, at, attempt))
    return [as_label(survey, records) for survey, records in pages.items()]


def as_label(survey: Survey, data: Record | list[Record]) -> Label:
    return Label(survey.document.page, data, where=survey.document.page.name)


def showing_all(plan: Plan, among: list[int], least: int, most: int) -> list[int]:
    """The fewest records that show each column, in a list also where it is absent."""

    def lessons(at: int) -> Iterator[tuple[Hashable, ...]]:
        for name, column in plan.columns.items():
            if values := column.values.get(at):
                yield name, min(len(values), 2)
            elif plan.many:
                yield name, 0
        for name, inner in plan.lists.items():
            if any(map(plan.records[at].holds, inner.records)):
                yield (name,)

    shows = {at: set(lessons(at)) for at in spread(among, 400)}
    pages = Counter(plan.records[at].survey for at in shows)
    fullest = [at for at in shows if plan.records[at].survey is pages.most_common(1)[0][0]]
    chosen = spread(fullest, least - 1) if plan.many else []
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


def record_of(plan: Plan, at: int, attempt: int) -> Record:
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
        if among := [n for n in typical(inner) if stretch.holds(inner.records[n])]:
            record[name] = [record_of(inner, n, attempt) for n in showing_all(inner, among, 3, 4)]
    if plan.many and not attempt:
        record[BOUNDS] = address(core_of(plan, at).node)
    return record


def core_of(plan: Plan, at: int) -> Part:
    """Of a run, the part with its most telling value. The learner stretches it over the rest."""
    parts = plan.records[at].parts
    held = [column for column in plan.columns.values() if at in column.values]
    if not held:
        return parts[0]
    piece = max(held, key=lambda column: column.variety).by_record[at][0].piece
    return next((p for p in parts if p.node == piece.node or holds(p, piece)), parts[0])


def typical(plan: Plan) -> list[int]:
    """What lacks the usual values may be no record, and a page's last run has no sure end."""
    everything = list(range(len(plan.records)))
    usual = [c for c in plan.columns.values() if len(c.values) > USUAL * len(everything)]
    last = {record.survey: at for at, record in enumerate(plan.records)}.values()
    found = [
        at
        for at in everything
        if sum(at in column.values for column in usual) >= USUAL * len(usual)
        and not (plan.is_run and at in last)
    ]
    return found if plan.many and len(found) > 1 else everything
