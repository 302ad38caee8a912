"""Regions: the few elements of a page that the clauses look at. docs/regions.md has the guards."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from zlib import crc32

from turbohtml import Element

from ilpwrap import limits
from ilpwrap.logic.terms import Clause
from ilpwrap.pages.between import (
    FORMATTING,
    LINK_TAG,
    LINKS,
    SHIELDS,
    check_closed,
    is_in_attribute,
)
from ilpwrap.pages.page import Page
from ilpwrap.pages.parse import is_feed, keeps_ascii
from ilpwrap.pages.scanning import COMMENT, MOST_PATTERNS, WATCHED, Hider, Hiders, Scanner, Unsure
from ilpwrap.pages.slices import START_TAG, Span, outermost, parse_slices, region_around, widened
from ilpwrap.runtime.landmarks import ADDRESS_LANDMARKS, Guard, Landmark, ReachesOut, landmarks
from ilpwrap.runtime.program import Path, Program
from ilpwrap.schema import Field
from ilpwrap.vocabulary.nodes import Memo

GUARDS = 1  # raise it when landmarks change their meaning, and older regions are ignored
MOST_HITS = 3000  # past this many, parsing the page is as cheap as looking at them
MOST_PLACES = 200  # of one landmark, likewise
HEAD = re.compile(r"<[ -~]*")
NO_TAGS = frozenset[str]()
CLOSED_OFF = frozenset({"script", "table", "tbody", "tr", "td", "th"})


class Region(NamedTuple):
    landmark: Landmark
    head: bytes  # how the element around the landmark starts; "<" is the one that bears it
    is_single: bool = False  # on every page seen, one element held all of the landmark's places


class Work(NamedTuple):
    """What it took to cut a page."""

    spans: list[list[Span]]  # of each region
    hits: int
    exposed: dict[frozenset[str], list[int]]


class Cutter:
    """Cuts the regions out of a page, as a small tree on which the clauses read the same."""

    def __init__(self, regions: Sequence[Region], guards: Sequence[Guard]) -> None:
        """The first guards are those of the regions' clauses, in the same order."""
        self.regions = regions
        self.guards = [(number, guard) for number, guard in enumerate(guards) if guard.is_needed]
        inner = frozenset[str]().union(*(each.upset_by for each in guards[len(regions) :]))
        own = (guard.upset_by | inner for guard in guards[: len(regions)])
        self.upset_by = [(number, tags) for number, tags in enumerate(own) if tags]
        needles = [region.landmark.needles for region in regions]
        for number, region in enumerate(regions):
            rarer = region.landmark.endings
            if len({*WATCHED, *rarer, *(n for group in needles for n in group)}) <= MOST_PATTERNS:
                needles[number] = rarer
        self.scanner = Scanner(needles)

    def spans(self, data: bytes, hits: list[tuple[int, int]], hiders: Hiders) -> list[list[Span]]:
        """Of each region."""
        found: list[list[Span]] = [[] for _ in self.regions]
        if len(hits) > MOST_HITS:
            raise Unsure
        for number, at in hits:
            own = found[number]
            if own and at < own[-1][1]:
                continue
            landmark, head, is_single = self.regions[number]
            if landmark.kind == "script":
                if (hider := hiders.at(at)) and hider.tag == b"script":
                    own.append(hider[1:])
            elif at < hiders.last.end and not is_exposed(landmark, hiders.last, data, at):
                continue
            elif landmark.may_hold(data, at):
                if (hider := hiders.at(at)) is None:
                    if len(own) >= (1 if is_single else MOST_PLACES):
                        raise Unsure
                    own.append(region_around(data, at, head))
                elif is_exposed(landmark, hider, data, at):
                    own.append(hider[1:])
        return found

    def cut(self, page: Page, may_widen: bool = True) -> tuple[Element, Memo]:
        """The tree, and what the guards have worked out about it."""
        data = as_bytes(page)
        hits, hiders = self.scanner.scan(data)
        found = self.spans(data, hits, hiders.fork())
        try:
            return self.tree(page, data, Work(found, len(hits), {}), hiders)
        except ReachesOut as error:
            if not may_widen:
                raise
            number = next(number for number, guard in self.guards if guard is error.args[0])
        found[number] = [widened(data, span) for span in found[number]]
        return self.tree(page, data, Work(found, len(hits), {}), hiders)

    def tree(self, page: Page, data: bytes, work: Work, hiders: Hiders) -> tuple[Element, Memo]:
        found = work.spans
        spans = outermost([span for own in found for span in own])
        slices = parse_slices(page, data, spans)
        starts = [start for start, _ in spans]
        if any(is_in_attribute(data, start) for start in starts):
            raise Unsure
        hiders.check_foreign(starts)
        exposed = self.exposed(data, found, spans, slices.tops)
        for tags, offsets in exposed.items():
            check_closed(data, tags, offsets, hiders.fork())
        memo: Memo = {"parsed bytes": 1 + sum([end - start for start, end in spans])}
        memo[Work] = work._replace(exposed=exposed)
        for number, guard in self.guards:
            own = slices.tops
            if number < len(found) and len(own) > 1:
                places = (bisect_right(starts, at) - 1 for at, _ in found[number])
                own = [own[place] for place in dict.fromkeys(places)]
            guard.check(slices, own, memo)
        return slices.root, memo

    def exposed(
        self, data: bytes, found: list[list[Span]], spans: list[Span], tops: list[Element]
    ) -> dict[frozenset[str], list[int]]:
        """Where the slices start in which an element that was left open could change a value."""
        upset_by = [NO_TAGS] * len(spans)
        for number, tags in self.upset_by:
            for at, _ in found[number]:
                upset_by[bisect_right(spans, (at, len(data))) - 1] |= tags
        exposed: dict[frozenset[str], list[int]] = {}
        for (start, end), top, tags in zip(spans, tops, upset_by, strict=True):
            if (name := top.tag) in SHIELDS:
                tags = NO_TAGS
            # A link ends the link that is open, and with it all that was opened since.
            if name not in CLOSED_OFF and LINK_TAG(data, start + 1, end - 1):
                tags |= LINKS
            if tags:
                exposed.setdefault(LINKS if tags == LINKS else FORMATTING, []).append(start)
        return exposed


def is_exposed(landmark: Landmark, hider: Hider, data: bytes, at: int) -> bool:
    """A hider's own start tag is markup, and the text of a title or a text area is shown."""
    if hider.tag in (COMMENT, b"template"):
        return False
    if landmark.kind == "text":
        return hider.tag not in (b"script", b"style")
    tag = START_TAG.match(data, hider.start)
    return not tag or at < tag.end()


def as_bytes(page: Page) -> bytes:
    content = page.content
    # A page that may be past a limit is left to the parser, which refuses it.
    if len(content) > min(limits.PAGE_BYTES, 3 * limits.PAGE_TAGS) or is_feed(content):
        raise Unsure
    if isinstance(content, str):
        try:
            return content.encode()
        except UnicodeEncodeError:
            raise Unsure from None
    # In UTF-16, and after an escape into ISO-2022, bytes are not what they seem.
    if content.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\x1b" in content:
        raise Unsure
    if page.encoding is not None and not keeps_ascii(page.encoding):
        raise Unsure
    return content


class Rule(NamedTuple):
    path: Path  # of its field or record
    clause: Clause
    is_outer: bool  # its scope is the page
    is_run: bool


def rules(
    program: Program, record: Field, path: Path = (), is_outer: bool = True
) -> Iterator[Rule]:
    name = program.record_name(path)
    anchors = [clause for clause in program.records.get(name, ()) if clause.body]
    yield from (Rule(path, clause, is_outer, name in program.runs) for clause in anchors)
    is_outer = is_outer and not anchors
    for field in record.fields:
        if field.type == "record":
            yield from rules(program, field, (*path, field.name), is_outer)
        for clause in program.fields.get((name, field.name), ()):
            yield Rule((*path, field.name), clause, is_outer, False)


def make_cutter(program: Program, regions: Sequence[Region]) -> Cutter:
    """`regions` go with the outer rules, one each."""
    every = list(rules(program, program.schema))
    outer = (rule for rule in every if rule.is_outer)
    guards = [Guard(r.clause, at.landmark, r.is_run) for r, at in zip(outer, regions, strict=True)]
    extra = []
    if any(goal.name == "to_url" for rule in every for goal in rule.clause.body):
        extra = [Region(landmark, b"<") for landmark in ADDRESS_LANDMARKS]
    guards += [Guard(Clause(every[0].clause.head), None) for _ in extra]
    guards += [Guard(rule.clause, None, rule.is_run) for rule in every if not rule.is_outer]
    return Cutter([*regions, *extra], guards)


def seal(program: Program, notes: Sequence[Any]) -> str:
    """A checksum of the rules and of their regions, by which an edit of either is noticed."""
    every = [
        (r.path, r.clause.head, r.clause.body, r.is_run) for r in rules(program, program.schema)
    ]
    return f"{crc32(ascii((GUARDS, program.parser, every, list(notes))).encode()):08x}"


def read_regions(program: Program) -> tuple[Cutter, list[Path]] | None:
    """With the fields that no page seen was without. None if the rules are not as learned."""
    notes = program.facts("region")
    if not notes or notes[-1] != (seal(program, notes[:-1]),):
        return None
    outer = [rule for rule in rules(program, program.schema) if rule.is_outer]
    if [len(note) for note in notes[:-1]] != [5] * len(outer) or not outer:
        return None
    regions, filled = [], []
    for rule, (_, needle, head, places, presence) in zip(outer, notes[:-1], strict=True):
        landmark = next((each for each in landmarks(rule.clause) if each.needle == needle), None)
        if landmark is None or not (isinstance(head, str) and HEAD.fullmatch(head)):
            return None
        regions.append(Region(landmark, head.encode(), places == "one"))
        filled += [rule.path] * (presence == "always")
    try:
        return make_cutter(program, regions), filled
    except Unsure:
        return None
