"""Keeping the rules that the redesign did not break, so that a repair changes little."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ilpwrap.learning.document import Document
from ilpwrap.logic.terms import Clause
from ilpwrap.runtime.wrapper import Wrapper
from ilpwrap.schema import Record

Key = tuple[str, ...]  # how the head of a clause starts: its name, its record and any field


def key_of(clause: Clause) -> Key:
    size = 1 if clause.head.name == "record" else 2
    return (clause.head.name, *map(str, clause.head.args[:size]))


def with_old_rules(new: Wrapper, old: Wrapper, pages: Sequence[Document]) -> Wrapper:
    """An old rule stays if it gives the same records as the new one."""

    def records(wrapper: Wrapper) -> list[list[Record]]:
        return [wrapper.engine.records(p.root, wrapper.memo(p.page, p.root)) for p in pages]

    if old.program.background or old.program.runs != new.program.runs:
        return new
    wanted = records(new)
    for rules in (*old.program.records.values(), *old.program.fields.values()):
        if (trial := swapped(new, rules)) and records(trial) == wanted:
            new = trial
    return new


def swapped(wrapper: Wrapper, rules: list[Clause]) -> Wrapper | None:
    """None if the wrapper has these rules already, or has none in their place."""
    key, clauses = key_of(rules[0]), wrapper.program.clauses
    own = [clause for clause in clauses if key_of(clause) == key]
    if not own or own == rules:
        return None
    # Scores speak of the rule that was learned, and a rule is no witness for itself.
    subject = (*key[1:], "_record")[:2]
    kept: list[Clause] = []
    for clause in clauses:
        name, *about = key_of(clause)
        if clause is own[0]:
            kept += rules
        elif tuple(about) == subject and name in ("score", "alternative"):
            continue
        elif tuple(about) == subject and name == "witness" and clause.body == rules[0].body:
            kept.append(replace(clause, body=own[0].body))
        elif clause not in own:
            kept.append(clause)
    return Wrapper(kept)
