"""The profiles that a new wrapper keeps, for `extract` and `check` to compare later pages with."""

from dataclasses import replace

from ilpwrap.learner.result import Learning
from ilpwrap.logic.terms import Clause
from ilpwrap.schema import Record
from ilpwrap.wrapper.engine.clause import compile_clause
from ilpwrap.wrapper.engine.combine import record_scopes
from ilpwrap.wrapper.engine.plan import NotCompilable
from ilpwrap.wrapper.profile import Profile, as_fact, extremes, parts_of, profile_of, text_length


def profile_notes(learning: Learning) -> list[Clause]:
    program = learning.wrapper.program
    # A detail page on which nothing was read is still a page that lacks each field.
    blank: list[Record] = [] if program.schema.many else [{}]
    pages = [records or blank for records in learning.records.values()]
    notes = []
    for path, field in parts_of(program.schema):
        profile = profile_of(pages, path)
        notes.append(as_fact(program, path, field, profile if path else sized(profile, learning)))
    return notes


def sized(listing: Profile, learning: Learning) -> Profile:
    """How much text the records take tells a page with no results from one with unread ones."""
    program = learning.wrapper.program
    name, lengths, others = program.schema.name, [], []
    try:
        clauses = [compile_clause(clause) for clause in program.records.get(name, ())]
    except NotCompilable:
        return listing
    for document in learning.records:
        found = (clause(document.root, document) for clause in clauses)
        length = sum(
            map(text_length, scopes := record_scopes(found, name in program.runs, document))
        )
        if scopes:
            lengths.append(length)
        others.append(max(0, text_length(document.root) - length))
    return replace(listing, length=extremes(lengths), other_text=extremes(others))
