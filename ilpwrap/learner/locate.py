"""Step 1, locate: every place in a page where a label can be read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from turbohtml import Element, Text

from ilpwrap.learner.formats import typed_spans_in
from ilpwrap.learner.hits import LONGEST_CONTEXT, Hit, Link, hits_in, sources_on
from ilpwrap.learner.meanings import Passage
from ilpwrap.learner.rule import has, source_text
from ilpwrap.learner.value_spans import breaks_word, spans
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.nodes import (
    HIDDEN,
    Node,
    Scope,
    ancestors,
    is_shown_text,
    lineage,
    parts,
)
from ilpwrap.page.rendering import has_asides
from ilpwrap.page.texts import section_rest, text
from ilpwrap.schema import Value
from ilpwrap.scoring.features import Features
from ilpwrap.site.places import TEXT, Call, Place
from ilpwrap.vocabulary.links import to_url
from ilpwrap.vocabulary.predicate import Trait

MOST_HITS = 60  # in one scope
VISIBLE = Call("visible_text")
WORD_GAP = re.compile(r"[^\W\d_]\s+(?=[^\W\d_])")


@dataclass(eq=False, slots=True)
class Match(Place):
    """A place that holds a label, and where in its text."""

    start: int
    end: int
    types: tuple[Call, ...]  # the typed readings that give the value, if it has a type
    features: Features  # of the way to it, from where the value's characters are
    json: str = ""

    @property
    def is_whole(self) -> bool:
        return self.end - self.start == len(self.text)

    @property
    def breaks_word(self) -> bool:
        return breaks_word(self.text, self.start) or breaks_word(self.text, self.end)


def places(
    document: IndexedDocument, scope: Scope, value: Value, deep: bool = False
) -> list[Match]:
    found = places_at(document, hits_in(document, scope, value, deep), value, parts(scope))
    if not isinstance(value, str) or isinstance(value, Passage):
        return found
    return spelled_alike(found, value) or found


def spelled_alike(matches: list[Match], value: str) -> list[Match]:
    """Return the matches that part the words as the label does.

    Spaces never stop a match, but "AccentBlue" is not what is meant beside an "Accent Blue".
    """
    gaps = len(WORD_GAP.findall(value))
    return [m for m in matches if len(WORD_GAP.findall(m.text, m.start, m.end)) == gaps]


def places_at(
    document: IndexedDocument, found: list[Hit], value: Value, tops: tuple[Node, ...] = ()
) -> list[Match]:
    """The ways to read the value at these hits, from nodes no higher than `tops`."""
    if len(found) > MOST_HITS:
        found = sorted(found, key=lambda hit: not hit.fills)[:MOST_HITS]
    limit = tops[0].parent if tops else None
    ways = {
        (node, source): (features, hit.json)
        for hit in reversed(found)
        for node, source, features in (
            text_sources(hit, limit, len(str(value)))
            if hit.source == TEXT
            else [(hit.node, hit.source, {})]
        )
    }
    return [
        place
        for (node, source), (features, json) in reversed(ways.items())
        for place in islice(matches_in(document, node, source, value, features, json), 3)
    ]


def text_sources(hit: Hit, limit: object, length: int) -> Iterator[tuple[Node, Call, Features]]:
    """Yield the nodes whose text holds the hit: the tightest, its wrappers, and one more.

    A value of that `length` that runs through the items of a long list is there by chance.
    """
    line = list(takewhile(lambda each: each != limit, lineage(hit.node)))
    holds_end = set(lineage(hit.node if hit.last is None else hit.last))
    tightest = next((at for at, node in enumerate(line) if node in holds_end), len(line))
    if tightest:
        start = line[tightest - 1]
        if not any(islice(section_rest(start), length + LONGEST_CONTEXT, None)):
            yield from ((start, source, {}) for source in sources_on(start, Trait.ONWARD))
    elif len(line) == 1 or sum(map(is_shown_text, line[1].descendants)) > 1:
        yield hit.node, TEXT, {}
        if len(line) > 1:
            yield line[1], Call("own_text"), {}
    if not tightest and not hit.fills and type(hit.node) is Text:
        yield from raw_sources(hit.node)
    size, wider = None, 0
    for level, element in enumerate(line[max(tightest, 1) :][:5]):
        is_bounded = size is not None or tightest
        if is_bounded and len(element.text) > 40 * (size or length) + 20 * LONGEST_CONTEXT:
            return
        shown = len(text(element))
        wider += size is not None and shown > size
        if wider > 1 or (size is not None and shown > size + LONGEST_CONTEXT):
            return
        size = shown
        if len(element.text) < LONGEST_CONTEXT and has_asides(element):
            yield element, VISIBLE, {}
        yield element, TEXT, {"wrappers passed": level - wider, "wider than the text": wider}


def raw_sources(node: Text) -> Iterator[tuple[Node, Call, Features]]:
    """Where the source's own lines and columns are all that sets a value apart."""
    lines = node.data.strip().count("\n") + 1
    if 1 < lines < 8:
        for number in (*range(1, lines), -1):
            yield node, Call("source_line", (number,)), {}
    if any(element.tag == "pre" for element in islice(ancestors(node), 4)):
        yield node, Call("columns"), {}


def matches_in(
    document: IndexedDocument, node: Node, source: Call, value: Value, features: Features, json: str
) -> Iterator[Match]:
    if source.name == "columns" and type(node) is Text:
        yield from column_matches(document, node, value)
        return
    shown = source_text(source, node)
    if type(node) is Element and node.tag in HIDDEN and source == TEXT:
        return
    found: list[tuple[int, int, tuple[Call, ...]]]
    if isinstance(value, Passage):
        found = [(0, len(shown), (value.type,))]
    elif isinstance(value, Link):
        whole = [(0, len(shown))] if to_url(shown, document) == value else spans(shown, value)
        found = [(start, end, (Call("to_url"),)) for start, end in whole]
    elif isinstance(value, str):
        found = [(start, end, ()) for start, end in spans(shown, value)]
    else:
        found = typed_spans_in(document, shown, value)
    for start, end, types in found:
        rest = len(shown) - (end - start)
        if rest and has(source.name, Trait.UNCUT):
            continue
        yield Match(node, source, shown, start, end, types, features, json)


def column_matches(document: IndexedDocument, node: Text, value: Value) -> Iterator[Match]:
    """The column runs from the value's start to where the next one starts."""
    raw = node.data.expandtabs().rstrip()
    if isinstance(value, str):
        found = list(spans(raw, value))
    else:
        found = [(start, end) for start, end, _ in typed_spans_in(document, raw, value)]
    for start, end in found:
        after = len(raw) - len(raw[end:].lstrip())
        before = len(raw[:start].rstrip())
        for first, last, features in (
            (start, after, {}),
            (before + bool(before), end, {"right-aligned columns": 1.0}),
        ):
            source = Call("columns", (first + 1, 0 if last == len(raw) else last))
            for match in whole_matches(document, node, source, value):
                yield replace(match, features=features)


def whole_matches(
    document: IndexedDocument, node: Node, source: Call, value: Value
) -> Iterator[Match]:
    shown = source_text(source, node)
    if isinstance(value, str):
        yield Match(node, source, shown, 0, len(shown), (), {})
    else:
        for start, end, types in typed_spans_in(document, shown, value):
            yield Match(node, source, shown, start, end, types, {})
