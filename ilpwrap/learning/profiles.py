"""The profiles that a new wrapper keeps, for `extract` and `check` to compare later pages with."""

from dataclasses import replace

from ilpwrap.learning.result import Learning
from ilpwrap.logic.terms import Clause
from ilpwrap.runtime.profile import Profile, as_fact, extremes, parts_of, profile_of, text_length
from ilpwrap.schema import values_at


def profile_notes(learning: Learning) -> list[Clause]:
    program, pages = learning.wrapper.program, list(learning.records.values())
    notes = []
    for path, field in parts_of(program.schema):
        profile = profile_of(pages, path)
        notes.append(as_fact(program, path, field, profile if path else sized(profile, learning)))
    return notes


def sized(listing: Profile, learning: Learning) -> Profile:
    """How much text the records take tells a page with no results from one with unread ones."""
    paths = [path for path, _ in learning.wrapper.schema.leaves()]
    lengths, others = [], []
    for document, records in learning.records.items():
        length = sum(len(str(value)) for path in paths for value in values_at(records, path))
        lengths += [length] * bool(records)
        others.append(max(0, text_length(document.root) - length))
    return replace(listing, length=extremes(lengths), other_text=extremes(others))
