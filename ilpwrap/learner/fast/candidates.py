"""The delimiters that could stand for a relational clause, the least likely to slip first.

A delimiter slips when it matches in another place, or when the value is missing and it takes the
next one. So each pattern opens with a landmark that pages do not repeat, and spells out the way
from there to the value.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from turbohtml import Element

from ilpwrap.containers import LazyDict
from ilpwrap.learner.lr.source import REACH, Occurrence, PageSource, cost
from ilpwrap.page.nodes import Dom, ancestors
from ilpwrap.vocabulary.spans import GAP, plain

MOST_PLACES = 6  # of one text in a page
MOST_LANDMARKS = 5
MOST_SIDES = 4  # delimiters on each side of a value
MOST_SKIPPED = 4  # tags on the way from a landmark, where there are words between them
TAG = re.compile(r"<[^<>]*>")
ATTRIBUTES = re.compile(r"(<\w+)\s[^<>]*>")
NAMING = re.compile(r"""[\w:-]+=(?:"[^"<>\n…]*"|'[^'<>\n…]*')""")  # an attribute
LINE_END = re.compile(r"\s*\n\s*")
WORDS = re.compile(r">[^<>]*\w[^<>]*")
UNSHOWN = re.compile(r"(?is)<!--.*?-->|<(script|style)\b.*?</\1")


class Seen(NamedTuple):
    """What the relational clause read on one page, before its cuts."""

    source: PageSource
    texts: Sequence[str]
    node: Dom | None  # the first one, if all of its text is read
    cues: Collection[str]  # the captions and classes that the clause names
    is_captioned: bool  # each value stands right after a caption of its own

    def has_cue(self, piece: str) -> bool:
        return any(cue in piece for cue in self.cues)


class Delimiters(NamedTuple):
    pattern: str
    bounds: str = ""  # of a list


class Landmark(NamedTuple):
    text: str
    end: int


class Candidates:
    def __init__(self, sources: Sequence[PageSource]) -> None:
        self.most_on_a_page: LazyDict[str, int] = LazyDict(
            lambda mark: max(source.text.count(mark) for source in sources)
        )
        self.unshown: LazyDict[PageSource, list[tuple[int, int]]] = LazyDict(
            lambda source: [found.span() for found in UNSHOWN.finditer(source.text)]
        )

    def for_one(self, seen: Seen) -> Iterator[Delimiters]:
        places = self.places(seen)
        for is_adjacent, place in product((True, False), places):
            for landmark in self.landmarks(seen, place.start, is_adjacent):
                for opening in openings(seen, landmark, place.start, is_adjacent):
                    yield from (Delimiters(opening + GAP + right) for right in rights(seen, place))

    def for_many(self, seen: Seen) -> Iterator[Delimiters]:
        """A list may be longer than any that was seen.

        So each value has its own caption or class, or the list ends with an element that holds it.
        """
        if seen.is_captioned:
            own = (each for each in self.for_one(seen) if seen.has_cue(each.pattern))
            yield from (each._replace(bounds=GAP) for each in own)
        if seen.node is None:
            return
        source, right = seen.source.text, ending(seen.node)
        closing = dict.fromkeys(f"</{above.tag}>" for above in ancestors(seen.node))
        tails = [tail for tail in closing if tail != right][:MOST_SIDES]
        for place in self.places(seen):
            start = source.rfind(">" if right == "<" else f"<{right[2:-1]}", 0, place.start)
            if start < 0:
                continue
            tag = source[start : source.find(">", start) + 1]
            named = [f"{m[0]}{GAP}>" for m in NAMING.finditer(tag) if seen.has_cue(m[0])]
            yield from (Delimiters(left + GAP + right, GAP) for left in named)
            bare = ATTRIBUTES.sub(rf"\1 {GAP}>", tag)
            heads = [each.text for each in self.landmarks(seen, start, is_adjacent=True)]
            if right == "<":  # the > that opens the first text may be the end of a head
                heads += [each.text[:-1] for each in self.landmarks(seen, start + 1, True)]
            heads = [head for head in heads if "=" in head or seen.has_cue(head)]
            for head, left, tail in product(heads, (*named, bare), tails):
                yield Delimiters(left + GAP + right, head + GAP + tail)

    def places(self, seen: Seen) -> list[Occurrence]:
        """Not in a script, whose escapes `scan` would leave. Those beside a cue come first."""
        source = seen.source
        shown = [
            each
            for each in source.occurrences[seen.texts[0]]
            if not any(start <= each.start < end for start, end in self.unshown[source])
        ]

        def remoteness(place: Occurrence) -> tuple[bool, bool]:
            before = source.text[max(0, place.start - REACH) : place.start]
            return not seen.has_cue(before), not source.fills(place)

        return sorted(shown, key=remoteness)[:MOST_PLACES]

    def landmarks(self, seen: Seen, value: int, is_adjacent: bool) -> list[Landmark]:
        """Those with no words between them and the value, or else the others."""
        source, start = seen.source, max(0, value - 2 * REACH)
        before = source.text[start:value]
        words = [m for m in WORDS.finditer(before) if any(map(str.isalnum, plain(m[0][1:])))]
        words_end = words[-1].start() + len(words[-1][0].rstrip(": \t\n")) if words else 0
        found = []
        for mark in dict.fromkeys(
            [*source.landmarks(start, value), *(m[0].rstrip() for m in words)]
        ):
            end = before.rfind(mark) + len(mark)
            if (end >= words_end) != is_adjacent or "\n" in mark or GAP in mark:
                continue
            # A page may well show a captioned value twice.
            is_near = is_adjacent or before.count("<", end) <= MOST_SKIPPED
            if is_near and self.most_on_a_page[mark] <= 1 + seen.has_cue(mark):
                found.append(Landmark(mark, start + end))

        def risk(mark: Landmark) -> tuple[bool, int, float]:
            way = cost(mark.text) + source.text.count("<", mark.end, value)
            return not seen.has_cue(mark.text), self.most_on_a_page[mark.text], way

        return sorted(found, key=risk)[:MOST_LANDMARKS]


def openings(seen: Seen, landmark: Landmark, value: int, is_adjacent: bool) -> Iterator[str]:
    """From a landmark to the value. A gap can slip, so line ends and attributes become one last."""
    between = seen.source.text[landmark.end : value].rstrip()
    if GAP in between:
        return
    if not is_adjacent:
        between = "".join(GAP + tag for tag in TAG.findall(between))
    ways = between, ATTRIBUTES.sub(rf"\1{GAP}>", between)
    for way in dict.fromkeys((*ways, *(LINE_END.sub(GAP, way) for way in ways))):
        yield landmark.text + way


def ending(node: Dom) -> str:
    return f"</{node.tag}>" if isinstance(node, Element) else "<"


def rights(seen: Seen, place: Occurrence) -> list[str]:
    """A node ends where it closes, whatever it holds. Any other value ends at a tag or a quote."""
    if seen.node is not None:
        is_left_open = ending(seen.node) not in seen.source.text  # as <td> and <li> may be
        return ["<" if is_left_open else ending(seen.node)]
    found = seen.source.rights(place.end, len(seen.source.text))
    return [each for each in found if each.startswith(("<", '"', "'"))][:MOST_SIDES]
