"""Delimiter clauses, which read a page's source and need no tree."""

from __future__ import annotations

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
