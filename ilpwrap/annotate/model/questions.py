"""The learner's questions: go to the value in most doubt, and offer its rivals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ilpwrap.annotate.model import commands, edits
from ilpwrap.annotate.model.dialogue import WHOLE, Dialogue, Option, choose, quoted
from ilpwrap.annotate.model.field_names import dotted
from ilpwrap.annotate.model.records import ShownRecord
from ilpwrap.annotate.model.selection import Selection
from ilpwrap.annotate.model.session import Session
from ilpwrap.page.nodes import Node

if TYPE_CHECKING:
    from ilpwrap.learner.doubts import Doubt

NONE, SKIP = "none of these", "skip this question"


def question(session: Session) -> Dialogue:
    """Afterwards `session.is_interviewed` says whether the next question should follow."""
    session.is_interviewed = False
    if not session.doubts:
        return session.verdict
    doubt = session.doubts[0]
    if (number := session.number_of(doubt.page)) is None:
        return skip(session, doubt)
    session.open(number)
    if doubt.field not in session.fields:
        return (yield from about_records(session, doubt))
    page, of, session.field = session.page, session.fields[doubt.field], doubt.field
    anchor = page.node_at(doubt.anchor) if doubt.anchor else None
    session.selection = None if anchor is None else Selection(anchor)
    row = row_at(session, doubt, anchor)
    offered = [(doubt.current, doubt.addresses), *((r.values, r.addresses) for r in doubt.rivals)]
    options: list[tuple[str | Option, Any]] = []
    for values, addresses in offered:
        nodes = list(map(page.node_at, addresses))
        if values:
            place = page.showing(nodes[0], values[0]) if nodes and nodes[0] is not None else None
            options.append((Option(quoted(values, WHOLE), place), (values, nodes)))
    options.insert(len(options) if doubt.current else 0, ("absent", ([], [])))
    options += [(f"{NONE}: I will pick it", NONE), (SKIP, SKIP)]
    within = "this record" if row.of.many else "this page"
    answer = yield from choose(
        f"What is {dotted(doubt.field)} in {within}? {doubt.reason}", options
    )
    if answer == SKIP:
        return skip(session, doubt)
    row = row_at(session, doubt, anchor)
    if answer == NONE or not answer[0]:
        commands.check_findable(row, of.name)
    with session.store.change():
        edits.identify(row, but=of.name)
        if answer != NONE:
            edits.set_values(row.labelled(), of, edits.as_labelled(of, answer[0]), answer[1])
        # Only a list as a whole is known to be wrong, and not each of its values.
        for values, _ in offered if answer == NONE and not of.many else ():
            for value in values:
                edits.reject(row, of, value)
    if answer == NONE:
        session.wanted = doubt.field
        return f"Pick the right {dotted(doubt.field)} in {within}."
    session.is_interviewed = True
    return f"{dotted(doubt.field)} is {quoted(answer[0])}."


def row_at(session: Session, doubt: Doubt, anchor: Node | None) -> ShownRecord:
    row = session.top
    for record in session.records_to(doubt.field):
        rows = row.inner(record)
        found = rows.holding(anchor) if record.many and anchor is not None else None
        row = found or rows.closest(session.page.root if anchor is None else anchor) or rows.new()
    return row


def about_records(session: Session, doubt: Doubt) -> Dialogue:
    """Which nodes are records. Those that only some of the rival clauses take are in doubt."""
    own = set(doubt.addresses)
    disputed = [a for rival in doubt.rivals for a in sorted(own ^ set(rival.addresses))]
    nodes = (session.page.node_at(each) for each in (*disputed, doubt.anchor or ""))
    if (node := next((each for each in nodes if each is not None), None)) is not None:
        session.selection = Selection(node)
    rows = [row for row in session.top.walk() if row.of.many and row.path == doubt.field]
    held = next((row for row in rows if node in row.scope), None)
    options: list[tuple[str | Option, str]] = [
        (Option(f"yes, it has exactly the {len(rows)} that are marked", session.selection), "yes")
    ]
    if held:
        options.append((Option("the selected one is no record", session.selection), "extra"))
    options += [("a record is missing: I will pick a value of it", NONE), (SKIP, SKIP)]
    answer = yield from choose(f"Are this page's records right? {doubt.reason}", options)
    if answer == SKIP:
        return skip(session, doubt)
    if answer == NONE:
        return "Pick a value of the missing record."
    session.is_interviewed = True
    rows = [row for row in session.top.walk() if row.of.many and row.path == doubt.field]
    if answer == "extra":
        return commands.no_record(session, next(row for row in rows if node in row.scope))
    return commands.close_page(session)


def skip(session: Session, doubt: Doubt) -> str:
    session.skipped.add((doubt.page, doubt.field, doubt.anchor))
    session.is_interviewed = True
    return "Skipped."
