"""What a clause reads in all of a list's records, as columns, and the records that come of it.

A row is one reading: the number of its scope (its owner), its node and its value. The columns are
parallel lists, so most loops over them run in C.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import compress, repeat
from operator import not_
from typing import Any, TypeVar

from ilpwrap.page.document import Document
from ilpwrap.schema import Record, Value
from ilpwrap.wrapper.engine.combine import joint_output
from ilpwrap.wrapper.engine.scopes import Scopes, flattened
from ilpwrap.wrapper.engine.verdicts import (
    FieldKey,
    note_ambiguity,
    note_misfit,
    pending,
    settle,
)

T = TypeVar("T")
Column = list[Any]
Rows = tuple[list[int], Column, Column]  # the owners, the nodes and the values
Reader = Callable[[Scopes, Document], Rows]
# A clause of a guard takes rows, and returns those that it holds for, each with why as its value.
Check = Callable[[list[int], Column, Column, Document], Rows]
Noting = Callable[[Document, FieldKey, object, object, str], bool]


def passing(flags: Sequence[object], *columns: Column) -> Sequence[Column]:
    """Return the columns with only the rows whose flag is true."""
    return columns if all(flags) else [list(compress(column, flags)) for column in columns]


def failing(flags: Sequence[object], *columns: Column) -> Sequence[Column]:
    return passing(list(map(not_, flags)), *columns)


def branched(answers: Sequence[Sequence[object]], *columns: Column) -> Sequence[Column]:
    """Return the columns with a row for each of a row's answers, and then the answers."""
    origins, every = flattened(answers)
    return [*(list(map(column.__getitem__, origins)) for column in columns), every]


def one_by_one(
    read: Callable[[Any, Document], Sequence[tuple[object, object]]],
    within: Scopes,
    document: Document,
) -> Rows:
    """Return the rows of a clause that is run in each scope by itself."""
    owners, pairs = flattened([read(scope, document) for scope in within.scopes])
    return owners, [node for node, _ in pairs], [value for _, value in pairs]


def note_misfits(
    key: FieldKey, why: str, within: Scopes, owners: list[int], texts: Column, values: Column
) -> None:
    for owner, text, value in zip(owners, texts, values, strict=True):
        if value is None:
            note_misfit(within.document, key, within.scopes[owner], text, why)


def guarded(
    rows: Rows, key: FieldKey, checks: Iterable[tuple[Check, Noting]], within: Scopes
) -> Rows:
    """Note the first fault that a check finds with each row, and leave out what is withheld."""
    owners, nodes, values = rows
    if not owners:
        return rows
    numbers, document = list(range(len(owners))), within.document
    faults: dict[int, tuple[Noting, str]] = {}
    for check, noting in checks:
        faulty, _, reasons = check(numbers, nodes, values, document)
        if faulty:
            for number, why in zip(faulty, reasons, strict=False):
                faults.setdefault(number, (noting, why))
    if not faults:
        return rows
    given = [True] * len(owners)
    for number, (noting, why) in sorted(faults.items()):
        given[number] = noting(document, key, within.scopes[owners[number]], values[number], why)
    owners, nodes, values = passing(given, owners, nodes, values)
    return owners, nodes, values


def by_owner(owners: Iterable[int], things: Iterable[T], size: int) -> list[list[T]]:
    groups: list[list[T]] = [[] for _ in range(size)]
    for owner, thing in zip(owners, things, strict=True):
        groups[owner].append(thing)
    return groups


def single_values(readers: Sequence[Reader], key: FieldKey, within: Scopes) -> Column:
    """Return each scope's value, by the first clause that reads any there, or else None."""
    if not readers:
        return [None] * len(within.scopes)
    owners, _, values = readers[0](within, within.document)
    if owners == within.numbers:
        return values
    known = dict(zip(owners, values, strict=True))
    if len(known) < len(owners):
        for owner, own in enumerate(by_owner(owners, values, len(within.scopes))):
            if len(own) > 1:
                known[owner] = agreed(own, key, within.scopes[owner], within.document)
    if len(readers) > 1 and (unread := [owner for owner in within.numbers if owner not in known]):
        rest = Scopes(within.at(unread), within.document)
        known.update(zip(unread, single_values(readers[1:], key, rest), strict=True))
    return list(map(known.get, within.numbers))


def agreed(values: list[Value], key: FieldKey, scope: object, document: Document) -> Value | None:
    """Return the one value that a clause reads. There is none if it reads different values."""
    for other in values:
        if other != values[0]:
            note_ambiguity(document, key, scope, values[0], other)
            return None
    return values[0]


def listed_values(readers: Sequence[Reader], within: Scopes) -> list[Column]:
    """Return each scope's values, which are those of all of the clauses."""
    size, document = len(within.scopes), within.document
    every = [read(within, document) for read in readers]
    if len(every) == 1:
        owners, _, values = every[0]
        return [values] if size == 1 else by_owner(owners, values, size)
    outputs: list[list[Column]] = [
        by_owner(owners, zip(nodes, values, strict=True), size) for owners, nodes, values in every
    ]
    return [
        [value for _, value in joint_output([own[number] for own in outputs], document)]
        for number in within.numbers
    ]


def records_in(
    outers: Scopes,
    finders: Sequence[Reader],
    cut_into_runs: Callable[[Column], Column] | None,
    read: Callable[[Scopes, Document], list[Record | None]],
) -> list[list[Record]]:
    """Return the records in each outer scope. Those of all of them are read together."""
    document = outers.document
    groups = [list(dict.fromkeys(anchors)) for anchors in listed_values(finders, outers)]
    if cut_into_runs:
        groups = list(map(cut_into_runs, groups))
    if len(groups) == 1:
        return [list(filter(None, read(Scopes(groups[0], document), document)))]
    owners, scopes = flattened(groups)
    if len(set(scopes)) < len(scopes):  # outer scopes overlap, and each has its own verdicts
        return [list(filter(None, read(Scopes(own, document), document))) for own in groups]
    records = read(Scopes(scopes, document), document)
    return by_owner(compress(owners, records), filter(None, records), len(groups))


def finished(
    records: list[Record], name: str, filled: Sequence[Column], within: Scopes
) -> Sequence[Record | None]:
    """Settle the records' verdicts. Put None for each that has no value in the `filled` columns."""
    if pending(within.document):
        for scope, record in zip(within.scopes, records, strict=True):
            settle(within.document, name, scope, record)
    if any(map(all, filled)):
        return records
    rows = zip(*filled, strict=True) if filled else repeat(())
    return [
        record if any(value is not None and value != [] for value in row) else None
        for record, row in zip(records, rows, strict=False)
    ]
