"""Learning regions: for each clause, a landmark and the head of a small element around it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ilpwrap.learning.document import Document
from ilpwrap.learning.result import Learning
from ilpwrap.logic.terms import Atom, Clause
from ilpwrap.pages.between import FORMATTING
from ilpwrap.pages.scanning import Scanner, Unsure
from ilpwrap.pages.slices import START_TAG, element_end
from ilpwrap.runtime.landmarks import IN_TABLE, Guard, Landmark, landmarks
from ilpwrap.runtime.program import fact
from ilpwrap.runtime.regions import Cutter, Region, Work, as_bytes, make_cutter, rules, seal
from ilpwrap.runtime.shortcuts import quick_clause
from ilpwrap.schema import values_at

LEAST_PAGES = 2
TRIED_PAGES = 5  # that each head is tried on; the regions that are kept are checked on all
MOST_LEVELS = 6
FURTHEST_HEAD = 20_000  # bytes before the landmark
LARGEST_SHARE = 0.5  # of a page's bytes; larger regions do not pay for finding them
DENSITY = 1.5  # regions hold more markup to a byte than the page does
LARGEST_COST = 0.7  # of all the regions, counting the time that each place takes
PLACE_BYTES = 1200  # cutting out one element takes as long as parsing these
LEAST_USE = 0.6  # the share of pages on which the guards must pass
HIT_BYTES = 150  # looking at one place of a landmark takes as long as parsing these
LOOKED_OVER = 0.2  # what it takes to look for open formatting elements, against parsing


class Fit(NamedTuple):
    cost: float  # as a share of the cost of parsing whole pages
    region: Region
    effort: float  # the cost, with the work that several regions share


def region_notes(learning: Learning) -> list[Clause]:
    wrapper, documents = learning.wrapper, [*learning.labelled, *learning.unlabelled]
    program = wrapper.program
    if len(documents) < LEAST_PAGES or not wrapper.can_use_regions:
        return []
    outer = [rule for rule in rules(program, program.schema) if rule.is_outer]
    if not outer or not all(any(landmarks(rule.clause)) for rule in outer):
        return []
    regions = []
    for rule in outer:
        if (fit := best_fit(rule.clause, documents, rule.is_run)) is None:
            return []
        regions.append(fit.region)
    try:
        counts = places(make_cutter(program, regions), learning)
    except Unsure:
        return []
    notes: list[tuple[Any, ...]] = []
    for rule, region, most in zip(outer, regions, counts, strict=False):
        is_filled = all(values_at(found, rule.path) for found in learning.records.values())
        notes.append((
            Atom(program.record_name(rule.path)),
            region.landmark.needle,
            region.head.decode(),
            Atom("many" if most > 1 else "one"),
            Atom("always" if is_filled else "sometimes"),
        ))  # fmt: skip
    return [*(fact("region", *note) for note in notes), fact("region", seal(program, notes))]


def places(cutter: Cutter, learning: Learning) -> list[int]:
    """The most places that each region has on a page. Unsure if regions are wrong or do not pay."""
    wrapper, counts, parsed, whole = learning.wrapper, [], 0.0, 0
    for document, expected in learning.records.items():
        try:
            root, memo = cutter.cut(document.page)
        except Unsure:
            continue
        if wrapper.engine.records(root, wrapper.memo(document.page, root)) != expected:
            raise Unsure
        counts.append([len(own) for own in memo[Work].spans])
        parsed += DENSITY * memo["parsed bytes"] + PLACE_BYTES * sum(counts[-1])
        parsed += HIT_BYTES * memo[Work].hits
        whole += len(document.page.content)
    enough = max(LEAST_PAGES, LEAST_USE * len(learning.records))
    if len(counts) < enough or parsed > LARGEST_COST * whole:
        raise Unsure
    return [max(column) for column in zip(*counts, strict=True)]


def best_fit(
    clause: Clause, documents: Sequence[Document], is_run: bool = False, only: str = ""
) -> Fit | None:
    """The cheapest region in which the clause reads what it reads in whole pages.

    `only` names the one landmark to try.
    """
    known: dict[Any, Fit | None] = documents[0].memo.setdefault(best_fit, {})
    if (key := (clause.body, is_run)) not in known:
        fits = fitting(clause, documents, is_run, only)
        known[key] = min(fits, key=lambda fit: fit.effort, default=None)
    return known[key]


def fitting(clause: Clause, documents: Sequence[Document], is_run: bool, only: str) -> list[Fit]:
    offered = {each.needle: each for each in reversed(list(landmarks(clause)))}
    offered = {needle: each for needle, each in offered.items() if only in ("", needle)}
    if not offered:
        return []
    read = quick_clause(clause)
    expected = {each: values(read, each.root, each.memo) for each in documents[:TRIED_PAGES]}
    fits = []
    for landmark in rarest(offered.values(), documents[0]):
        try:
            guard = Guard(clause, landmark, is_run)
            for head in heads(landmark, [each for each, found in expected.items() if found]):
                region = Region(landmark, head)
                if fit := fit_of(Cutter([region], [guard]), read, expected):
                    fits.append(fit)
                    break
        except Unsure:
            continue
    return fits


def rarest(offered: Iterable[Landmark], document: Document) -> list[Landmark]:
    """Of the words of one label, the one that the page holds least often, and else the longest."""
    data = page_bytes(document)
    kept: dict[Any, Landmark] = {}
    for each in sorted(offered, key=lambda e: (data.count(e.needle.encode()), -len(e.needle))):
        kept.setdefault(each.literal if each.kind == "text" else each, each)
    return list(kept.values())


def page_bytes(document: Document) -> bytes:
    content = document.page.content
    return content if isinstance(content, bytes) else content.encode("utf-8", "replace")


def values(read: Any, root: Any, memo: Any) -> list[Any]:
    """Nodes of different trees are compared by their text."""
    found = (value for _, value in read(root, memo))
    return [getattr(each, "value", None) or getattr(each, "text", each) for each in found]


def fit_of(cutter: Cutter, read: Any, expected: dict[Document, list[Any]]) -> Fit | None:
    cost = shared = 0.0
    for document, wanted in expected.items():
        try:
            root, memo = cutter.cut(document.page, may_widen=False)
            known = {key: document.memo.get(key) for key in ("page", "root", "site")}
            if values(read, root, memo | known) != wanted:
                return None
            work, whole = memo[Work], len(document.page.content) * len(expected)
            cost += (memo["parsed bytes"] + HIT_BYTES * work.hits) / whole
            shared += 2 * PLACE_BYTES * max(0, len(work.spans[0]) - 1) / whole
            shared += LOOKED_OVER * work.exposed.get(FORMATTING, [0])[-1] / whole
        except Unsure:
            cost += 1 / len(expected)
        if cost >= min(LARGEST_SHARE, 1.9 / len(expected)):
            return None
    return Fit(cost, cutter.regions[0], cost + shared)


def heads(landmark: Landmark, documents: Sequence[Document]) -> Iterator[bytes]:
    """How the elements around the landmark start, from the inside out."""
    if landmark.literal and landmark.literal.name in IN_TABLE:
        yield b"<table"  # a header's cells are anywhere in the nearest one
        return
    if landmark.kind != "text":
        yield b"<"
    if landmark.kind == "script" or not documents:
        return
    data = as_bytes(documents[0].page)
    hits, hiders = Scanner([landmark.needles]).scan(data)
    live = (at for _, at in hits if landmark.may_hold(data, at) and not hiders.at(at))
    tried = set()
    for at in islice(live, 3):
        for tag in islice(tags_around(data, at), MOST_LEVELS):
            # Digits and other scripts' letters are likely to be data.
            named = re.match(rb"<[\w:-]+[ -/:-~]{0,60}", tag[0])
            for head in (b"<" + tag[1], named[0] if named else b"<"):
                if head not in tried:
                    tried.add(head)
                    yield head


def tags_around(data: bytes, at: int) -> Iterator[re.Match[bytes]]:
    """The start tags before the offset that no end tag has balanced, nearest first."""
    closed: dict[bytes, int] = {}
    found = re.compile(rb"<(/?)([a-zA-Z][\w:-]*)").finditer(data, max(0, at - FURTHEST_HEAD), at)
    for each in reversed(list(found)):
        name = each[2].lower()
        if each[1] or closed.get(name):
            closed[name] = closed.get(name, 0) + (1 if each[1] else -1)
        elif name not in (b"html", b"body") and (tag := START_TAG.match(data, each.start())):
            try:
                if element_end(data, tag) > at:
                    yield tag
            except Unsure:
                continue
