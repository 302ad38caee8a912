"""Learning while the user labels: first a quick answer, then the one that will be saved."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from ilpwrap.errors import IlpwrapError, PageError
from ilpwrap.labelling.preview import Preview, Request
from ilpwrap.labels.checking import as_list, fields_of
from ilpwrap.labels.label import PICKED, REJECTED, Label
from ilpwrap.learning.doubts import doubts
from ilpwrap.learning.pipeline import Options, learn_wrapper
from ilpwrap.learning.result import Learning
from ilpwrap.logic.terms import Clause
from ilpwrap.pages.page import Page
from ilpwrap.pages.source import Source
from ilpwrap.runtime.program import declarations
from ilpwrap.runtime.wrapper import Wrapper
from ilpwrap.schema import Record

QUICK_PAGES = 3  # unlabelled, for the first answer; a listing has records enough with one
QUICK_BYTES = 600_000
QUICK_RECORDS = 8  # of each labelled list
MOST_SHOWN = 200  # records of a page, in the table of pages


class Previewer:
    def __init__(self, sources: Sequence[Source], check: Callable[[], None] = lambda: None) -> None:
        """`check` is called now and then, and may raise to abandon the work."""
        self.sources, self.check = sources, check
        self.last: tuple[Request, Wrapper] | None = None

    @cached_property
    def pages(self) -> list[Page]:
        found = []
        for source in self.sources:
            with suppress(PageError):  # the screen names it, when the page is opened
                found.append(replace(source.read(), name=source.name))
        return found

    def previews(self, request: Request) -> Iterator[Preview]:
        known = {label.page.content for label in request.labels}
        others = [page for page in self.pages if page.content not in known]
        is_listing = any(isinstance(label.data, list) for label in request.labels)
        few = others[: 1 if is_listing else QUICK_PAGES]
        while few and sum(len(page.content) for page in few) > QUICK_BYTES:
            few.pop()
        if request.labels and len(few) < len(others):
            with suppress(IlpwrapError):  # the final answer says what is wrong
                yield self.quick(request, few)
        yield self.final(request)

    def learn(self, request: Request, labels: list[Label], pages: list[Page]) -> Learning:
        options = Options(
            learner=request.learner,
            settings=request.settings,
            parser=request.parser,
            progress=lambda doing: self.check(),
            bookkeeping=False,
        )
        return learn_wrapper(labels, pages, options)

    def quick(self, request: Request, few: list[Page]) -> Preview:
        unchanged = self.unchanged(request)
        labels = [
            replace(label, data=without(label.data, unchanged))
            if isinstance(label.data, dict)
            else shortened(label)
            for label in request.labels
        ]
        wrapper = self.learn(request, labels, few).wrapper
        if unchanged and self.last:
            wrapper = spliced(wrapper, self.last[1], unchanged)
        self.last = request, wrapper
        records = self.records(wrapper, [*(label.page for label in labels), *few])
        return Preview(request.version, wrapper.program.as_typed, records, is_final=False)

    def final(self, request: Request) -> Preview:
        if not request.labels:
            return Preview(request.version)
        try:
            learning = self.learn(request, request.labels, self.pages)
        except IlpwrapError as error:
            return Preview(request.version, problems=str(error).splitlines())
        self.last = request, learning.wrapper
        known = {each.page.content: records for each, records in learning.records.items()}
        records = {
            page.name: known[page.content][:MOST_SHOWN]
            for page in self.pages
            if page.content in known
        }
        records |= self.records(learning.wrapper, [p for p in self.pages if p.name not in records])
        return Preview(
            request.version,
            learning.wrapper.program.as_typed,
            records,
            learning.problems,
            doubts(learning),
            is_tested=len(learning.labelled) + len(learning.unlabelled) > 1,
        )

    def records(self, wrapper: Wrapper, pages: list[Page]) -> dict[str, list[Record]]:
        found = {}
        for page in pages:
            self.check()
            found[page.name] = wrapper.read(page).records[:MOST_SHOWN]
        return found

    def unchanged(self, request: Request) -> set[str]:
        """The fields of a detail page whose clauses can stand, as their labels are the same."""
        if self.last is None or request.learner == "lr":
            return set()
        earlier, wrapper = self.last
        if earlier.learner != request.learner or wrapper.schema.many:
            return set()
        if any(isinstance(label.data, list) for label in request.labels):
            return set()
        names = (each.name for each in wrapper.schema.fields)
        return {name for name in names if said(earlier, name) == said(request, name)}


def said(request: Request, name: str) -> list[Any]:
    """All that the labels say of one field."""
    return [
        (label.page.name, label.complete, holder[name])
        for label in request.labels
        for record in as_list(label.data)
        for holder in (record, record.get(PICKED, {}), record.get(REJECTED, {}))
        if name in holder
    ]


def without(record: Record, names: set[str]) -> Record:
    kept = {name: value for name, value in fields_of(record).items() if name not in names}
    for ours in (PICKED, REJECTED):
        kept[ours] = {n: value for n, value in record.get(ours, {}).items() if n not in names}
    return kept


def shortened(label: Label) -> Label:
    """A long list's first records. What is complete stays whole, as it rules the others out."""
    return label if label.complete else replace(label, data=as_list(label.data)[:QUICK_RECORDS])


def spliced(new: Wrapper, old: Wrapper, names: set[str]) -> Wrapper:
    """The new wrapper, with some of the old one's fields."""

    def owner(clause: Clause) -> str:
        record, name = clause.head.args[:2]
        return str(name) if record == old.schema.name else str(record).partition(".")[0]

    def rules(wrapper: Wrapper) -> list[Clause]:
        return [c for c in wrapper.program.as_typed if c.head.name in ("record", "field")]

    kept = tuple(each for each in old.schema.fields if each.name in names)
    schema = replace(new.schema, fields=kept + new.schema.fields)
    opening = declarations(schema, new.program.parser, [*new.program.runs, *old.program.runs])
    sites = [c for each in (new, old) for c in each.program.as_typed if c.head.name == "site"]
    return Wrapper(
        [*opening, *sites[:1], *rules(new), *(c for c in rules(old) if owner(c) in names)]
    )
