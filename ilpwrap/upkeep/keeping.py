"""Keeping the rules that the redesign did not break, so that a repair changes little."""

from __future__ import annotations

from dataclasses import replace

from ilpwrap.learning.regions import region_notes
from ilpwrap.learning.result import Learning
from ilpwrap.logic.terms import Clause
from ilpwrap.runtime.wrapper import Wrapper

Key = tuple[str, ...]  # how the head of a clause starts: its name, its record and any field


def key_of(clause: Clause) -> Key:
    size = 1 if clause.head.name == "record" else 2
    return (clause.head.name, *map(str, clause.head.args[:size]))


def with_old_rules(learning: Learning, old: Wrapper) -> Wrapper:
    """An old rule stays if it gives the same records as the new one on all the new pages."""
    if old.program.background or old.program.runs != learning.wrapper.program.runs:
        return learning.wrapper
    kept = learning
    for rules in (*old.program.records.values(), *old.program.fields.values()):
        if wrapper := swapped(kept.wrapper, rules):
            trial = replace(learning, wrapper=wrapper)
            kept = trial if trial.records == learning.records else kept
    if kept is learning:
        return learning.wrapper
    # A region holds only for the clauses that it was made for.
    clauses = [each for each in kept.wrapper.program.clauses if each.head.name != "region"]
    return Wrapper([*clauses, *region_notes(kept)])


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
