"""Delimiter clauses, which read a page's source and need no tree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ilpwrap.logic.terms import Clause, Struct, unnegated
from ilpwrap.vocabulary.facts import predicate_of
from ilpwrap.vocabulary.predicate import Trait
from ilpwrap.wrapper.program import Program


def is_on_source(literal: Struct) -> bool:
    predicate = predicate_of(unnegated(literal))
    return predicate is not None and predicate.has(Trait.ON_SOURCE)


def is_delimiter_clause(clause: Clause) -> bool:
    """Whether it scans the source, and then at most cuts and types what it found."""
    others = (predicate_of(goal) for goal in clause.body if not is_on_source(goal))
    is_plain = all(each is not None and each.role in ("cut", "type") for each in others)
    return is_plain and any(map(is_on_source, clause.body))


def may_skip_parse(program: Program) -> bool:
    """Whether the clauses that run first, for every record and field, need no tree."""
    records = [c for own in program.records.values() for c in own if c.body or len(own) > 1]
    fields = [own[0] for own in program.fields.values() if own]
    return bool(fields) and not program.runs and all(map(is_delimiter_clause, records + fields))


def stand_ins(program: Program) -> Iterator[Clause]:
    """The delimiter clauses of the fields that have other clauses too."""
    for own in program.fields.values():
        if not all(map(is_delimiter_clause, own)):
            yield from filter(is_delimiter_clause, own)


def without_stand_ins(program: Program) -> Program:
    """In a list, the other clauses are guarded by the stand-in's search, and that goes too."""
    if not (dropped := list(stand_ins(program))):
        return program
    fields = {clause.head.args[:2] for clause in dropped}

    def unguarded(clause: Clause) -> Clause:
        if clause.head.name != "field" or clause.head.args[:2] not in fields:
            return clause
        kept = (goal for goal in clause.body if goal == unnegated(goal) or not is_on_source(goal))
        return replace(clause, body=tuple(kept))

    return Program([unguarded(c) for c in program.clauses if c not in dropped], program.name)
