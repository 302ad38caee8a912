"""Keeping the rules that the redesign did not break, so that a repair changes little."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ilpwrap.drift.watch import TEMPLATE_BELOW, Watch
from ilpwrap.learner.profiles import profile_notes
from ilpwrap.learner.result import Learning
from ilpwrap.logic.terms import Clause, Term
from ilpwrap.schema import FieldPath, is_under
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.loaded import LoadedWrapper
from ilpwrap.wrapper.profile import names_of, parts_of
from ilpwrap.wrapper.program import DECLARATIONS, GUARDS, RECORDS, RULES


def sound_parts(old: LoadedWrapper, pages: Sequence[Page]) -> set[FieldPath]:
    """The fields and records that show no drift, if the site's template has not changed."""
    watch = Watch(old, thorough=True)
    for page in pages:
        watch.see(old.read(page), page)
    if watch.failed.pages or not old.template or watch.least_template < TEMPLATE_BELOW["missed"]:
        return set()
    drifted = [finding.path for finding in watch.findings() if finding.is_drift]
    return {path for path in watch.profiles if not is_under(path, drifted)}


def with_old_rules(
    learning: Learning, old: LoadedWrapper, sound: Collection[FieldPath]
) -> LoadedWrapper:
    """An old rule stays if it is sound, or gives the same records. The user's predicates all do."""
    program = old.program
    own = [*(c for c in program.clauses if sound and c.head.name == "unfolds"), *program.background]
    if added := [clause for clause in own if clause not in learning.wrapper.program.clauses]:
        clauses = [*learning.wrapper.program.clauses, *added]
        learning = replace(learning, wrapper=LoadedWrapper(clauses))
    kept = learning
    if program.runs != learning.wrapper.program.runs:
        return learning.wrapper
    for path, field in parts_of(old.schema):
        subject = names_of(program, path, field)
        roles = ("record", "field", *GUARDS, *["witness"] * (path in sound))
        rules = [c for c in program.clauses if c.head.name in roles and subject_of(c) == subject]
        is_placed = field.type == "record" or has_rule(kept.wrapper, path)
        if (is_placed or path in sound) and (wrapper := swapped(kept.wrapper, rules, roles)):
            trial = replace(learning, wrapper=wrapper)
            if path in sound or trial.records == kept.records:
                kept = trial
    if kept is learning:
        return learning.wrapper
    # Profiles hold only for the clauses that they were made for.
    clauses = [c for c in kept.wrapper.program.clauses if c.head.name != "profile"]
    return LoadedWrapper([*clauses, *profile_notes(kept)])


def has_rule(wrapper: LoadedWrapper, path: FieldPath) -> bool:
    return (wrapper.program.record_name(path[:-1]), path[-1]) in wrapper.program.fields


def subject_of(clause: Clause) -> tuple[Term, ...]:
    """The record and the field that a clause is about."""
    args = clause.head.args
    return (args[0], RECORDS) if clause.head.name == "record" else args[:2]


def swapped(
    wrapper: LoadedWrapper, rules: list[Clause], roles: Sequence[str]
) -> LoadedWrapper | None:
    """With these rules in place of its own. None if that changes no rule."""
    if not rules:
        return None
    subject, clauses = subject_of(rules[0]), wrapper.program.clauses
    about = [clause for clause in clauses if subject_of(clause) == subject]
    if [c for c in about if c.head.name in roles[:2]] == [
        c for c in rules if c.head.name in roles[:2]
    ]:
        return None
    # A rule is no witness for itself.
    gone = [clause for clause in about if clause.head.name in roles or clause.body == rules[0].body]
    kept = [clause for clause in clauses if clause not in gone] + rules
    return LoadedWrapper(sorted(kept, key=lambda clause: place_in_file(clause, wrapper)))


def place_in_file(clause: Clause, wrapper: LoadedWrapper) -> tuple[int, int]:
    """The declarations, the rules in the schema's order, guards, witnesses, and then the rest."""
    name = clause.head.name
    if name not in RULES:
        return (0, 0) if name in (*DECLARATIONS, "site", "site_needs") else (4, 0)
    subjects = [names_of(wrapper.program, *part) for part in parts_of(wrapper.schema)]
    subject = subject_of(clause)
    section = 2 if name in GUARDS else 3 if name == "witness" else 1
    return section, subjects.index(subject) if subject in subjects else -1
