"""Step 1, locate: every place in a page where a label can be read."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import islice, takewhile
from typing import NamedTuple

from turbohtml import Element, Text

from ilpwrap.learner.rule import has, source_text
from ilpwrap.learner.weights import Features
from ilpwrap.page.document import Cache
from ilpwrap.page.equality import fold
from ilpwrap.page.index import IndexedDocument, Stream
from ilpwrap.page.nodes import (
    HIDDEN,
    Json,
    Node,
    Position,
    Scope,
    ancestors,
    is_shown_text,
    lineage,
    parts,
)
from ilpwrap.page.payloads import FLIGHT
from ilpwrap.page.places import TEXT, Call, Place
from ilpwrap.page.rendering import has_asides, with_cents
from ilpwrap.page.texts import collapse, text
from ilpwrap.page.tree import inside
from ilpwrap.schema import Value, as_text
from ilpwrap.sources.parse import json_script
from ilpwrap.vocabulary.dates import find_dates
from ilpwrap.vocabulary.links import to_url
from ilpwrap.vocabulary.numbers import find_numbers
from ilpwrap.vocabulary.predicate import KINDS, Trait
from ilpwrap.vocabulary.table import PREDICATES

MOST_HITS = 60  # in one scope
LONGEST_CONTEXT = 600  # characters around a value that is cut out
SOURCES = [each for each in PREDICATES if each.role == "source"]
FOUND = Trait.INDEXED | Trait.ONWARD | Trait.OMITS | Trait.REFINES
VISIBLE = Call("visible_text")
UNSPACED = 0x2E80  # from here on, scripts put no space between words


class Link(str):
    """A label that is an absolute URL, whatever the page's link says."""

    __slots__ = ()


class Hit(NamedTuple):
    """Where a value's characters are, before it is known how to read them."""

    position: Position
    node: Node
    source: Call
    fills: bool
    last: Text | None = None  # the text node where it ends
    json: str = ""  # the source of a JSON node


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


_HITS: Cache[tuple[type, Value, bool], list[Hit]] = Cache()


def is_shown(document: IndexedDocument, value: Value) -> bool:
    return any(hit.fills and not hit.json for hit in hits(document, value))


def hits(document: IndexedDocument, value: Value, deep: bool = False) -> list[Hit]:
    """`deep` looks in all JSON, even for a value that is on show."""
    known, key = _HITS.of(document), (type(value), value, deep and is_shown(document, value))
    if key not in known:
        if isinstance(value, str):
            found = list(text_hits(document, value, deep))
            found += link_hits(document, value) if isinstance(value, Link) else ()
        else:
            found = list(typed_hits(document, value))
        known[key] = sorted(found, key=lambda hit: hit.position)
    return known[key]


def hits_in(document: IndexedDocument, scope: Scope, value: Value, deep: bool = False) -> list[Hit]:
    found = hits(document, value, deep)
    start, end = (bisect_left(found, (edge,)) for edge in document.extent(scope))
    return found[start:end]


def text_hits(document: IndexedDocument, value: str, deep: bool) -> Iterator[Hit]:
    needle, at = fold(value), document.position
    found = [Hit(at(a), a, TEXT, fills, b) for a, b, fills in document.texts.find(needle)]
    for (element, name), _, fills in document.attributes.find(needle):
        found.append(Hit(at(element), element, Call("attribute", (name,)), fills))
    yield from found
    in_json = list(json_hits(document, needle, not deep and any(hit.fills for hit in found)))
    yield from in_json
    if not any(hit.fills for hit in found + in_json):
        for script, _, _ in document.scripts.find(needle):
            yield Hit(at(script), script, Call("script_text"), False)
        yield from scattered_hits(document, needle)
        if cents := re.search(r"\d[.,](\d\d)(?!\d)", needle):
            yield from cents_hits(document, cents[1], lambda shown: needle in fold(shown))
        yield from tried_hits(document, needle)


def json_streams(
    document: IndexedDocument, needle: str, is_shown: bool
) -> Iterator[Stream[tuple[Json, str, str]]]:
    """A value that is on show needs no JSON, so only the standard kind is a rival for it."""
    # JSON may spell any other character as an escape.
    clue = max(re.findall(r"[A-Za-z\d]+", needle if needle.isascii() else ""), key=len, default="")
    scripts = [s for s, _, _ in document.scripts.find(clue)] if clue else document.scripts.owners
    # JavaScript may escape any character, and a stream's first script holds all of its rows.
    if "script_objects" in document.unfolds and (not scripts or FLIGHT in document.scripts.text):
        scripts = document.scripts.owners
    for script in scripts:
        if not is_shown or "ld+json" in (script.attr("type") or "").lower():
            yield document.json_in(script)
    if not is_shown:
        for (element, name), _, _ in document.attributes.find("':"):
            yield document.json_in(element, name)


def json_hits(document: IndexedDocument, needle: str, is_shown: bool) -> Iterator[Hit]:
    for stream in json_streams(document, needle, is_shown):
        for (node, source, reading), _, fills in stream.find(needle):
            yield Hit(document.position(node), node, Call(reading), fills, json=source)


def scattered_hits(document: IndexedDocument, needle: str) -> Iterator[Hit]:
    """A value whose element has other text in the middle of it."""
    starts = [
        node
        for node, _, _ in islice(document.texts.find(needle[:3]), 300)
        if needle.startswith(start := fold(node.data)) and start != needle
    ]
    for element in dict.fromkeys(e for node in starts for e in islice(ancestors(node), 3)):
        if len(element.text) > 20 * len(needle) + 10 * LONGEST_CONTEXT:
            continue
        for source in sources_on(element, Trait.OMITS):
            if fold(source_text(source, element)) == needle:
                yield Hit(document.position(element), element, source, True)


def tried_hits(document: IndexedDocument, needle: str) -> Iterator[Hit]:
    """By the sources that say nothing of where their text is."""
    if all(each.has(FOUND) for each in SOURCES):
        return
    nodes: list[Node] = [*inside(document.root), *document.texts.owners]
    for node in nodes:
        for source in sources_on(node, None):
            if needle in (folded := fold(source_text(source, node))):
                yield Hit(document.position(node), node, source, needle == folded)


def sources_on(node: Node, trait: Trait | None) -> Iterator[Call]:
    """Those that have the trait or, with None, no way to be found."""
    for each in SOURCES:
        if KINDS[type(node)] in each.on and (each.has(trait) if trait else not each.has(FOUND)):
            for constants in each.propose(node) if each.propose else [()]:
                yield Call(each.name, constants)


def link_hits(document: IndexedDocument, url: str) -> Iterator[Hit]:
    unescaped = re.sub(r"%\w\w", " ", url.split("/", 3)[-1])  # the page may have the letters
    clue = max(re.findall(r"[A-Za-z\d]+", unescaped)[-2:], key=len, default="/")
    for (element, name), _, _ in document.attributes.find(clue):
        link = collapse(element.attr(name) or "")
        if link != url and to_url(link, document) == url:
            yield Hit(document.position(element), element, Call("attribute", (name,)), True)
    for hit in json_hits(document, clue, is_shown=False) if json_script(document.root) else ():
        if (link := source_text(hit.source, hit.node)) != url and to_url(link, document) == url:
            yield hit._replace(fills=True)


def typed_hits(document: IndexedDocument, value: Decimal | date) -> Iterator[Hit]:
    digits = str(value.day) if isinstance(value, date) else re.sub(r"\D", "", as_text(value))
    clue, at = digits.strip("0")[:1] or "0", document.position
    cents = f"{value:.2f}"[-2:] if isinstance(value, Decimal) else ""
    yield from (
        raised := list(cents_hits(document, cents, lambda shown: typed_spans(shown, value)))
    )
    # The whole part alone would be right only where the cents are 00.
    amounts = {hit.node for hit in raised}
    clues = [clue, *sorted(each for each in document.foreign_digits if int(each) == int(clue))]
    for node in dict.fromkeys(node for each in clues for node, _, _ in document.texts.find(each)):
        # A number or a date may be spread over a few elements.
        near = [e for e in lineage(node)[1:3] if len(e.text) < LONGEST_CONTEXT]
        if amounts.isdisjoint(near) and any(typed_spans(text(e), value) for e in [node, *near]):
            yield Hit(at(node), node, TEXT, len(node.data.split()) < 4, node)
    for (element, name), _, _ in document.attributes.find(clue):
        if len(raw := element.attr(name) or "") < 40 and (found := typed_spans(raw, value)):
            fills = isinstance(value, date) or found[0][:2] == (0, len(raw))
            yield Hit(at(element), element, Call("attribute", (name,)), fills)
    for stream in json_streams(document, clue, is_shown=False):
        for (held, source, reading), _, _ in stream.find(clue):
            if len(raw := source_text(Call(reading), held)) < 40 and typed_spans(raw, value):
                yield Hit(at(held), held, Call(reading), True, json=source)


def cents_hits(
    document: IndexedDocument, cents: str, holds: Callable[[str], object]
) -> Iterator[Hit]:
    """An amount whose cents are raised, with no decimal mark."""
    nodes = (node for node, _, _ in document.texts.find(cents) if len(node.data.strip()) < 8)
    for element in dict.fromkeys(e for node in nodes for e in islice(ancestors(node), 3)):
        for mark in ".," if len(element.text) < LONGEST_CONTEXT else ():
            if (shown := with_cents(element, mark)) != text(element) and holds(shown):
                yield Hit(document.position(element), element, Call("with_cents", (mark,)), True)


def typed_spans(shown: str, value: Decimal | date) -> list[tuple[int, int, tuple[Call, ...]]]:
    if isinstance(value, Decimal):
        numbers = find_numbers(shown, value)
        return [(a, b, tuple(Call("to_number", (f,)) for f in ways)) for a, b, ways in numbers]
    dates = find_dates(shown, value)
    return [(a, b, tuple(Call("to_date", way) for way in ways[:4])) for a, b, ways in dates]


def spans(shown: str, value: str) -> Iterator[tuple[int, int]]:
    """Where a text holds the value, unless as a piece of a longer number."""
    needle, folded = fold(value), fold(shown)
    if folded == needle:
        yield 0, len(shown)
        return
    if needle not in folded:
        return
    if value in shown:
        found = [match.span() for match in islice(re.finditer(re.escape(value), shown), 20)]
    else:
        origin = [at for at, char in enumerate(shown) for _ in fold(char)]
        matches = islice(re.finditer(re.escape(needle), folded), 20)
        found = [(origin[match.start()], origin[match.end() - 1] + 1) for match in matches]
    for start, end in found:
        if not (joins_number(shown, start, -1) or joins_number(shown, end - 1, 1)):
            yield start, end


def joins_number(shown: str, at: int, direction: int) -> bool:
    beyond = shown[at + 1 : at + 3] if direction > 0 else shown[max(0, at - 2) : at][::-1]
    if shown[at] in ".,":
        return beyond[:1].isdigit() and shown[at - direction : at - direction + 1].isdigit()
    return shown[at].isdigit() and bool(re.match(r"[.,]?\d", beyond))


def breaks_word(shown: str, at: int) -> bool:
    pair = shown[max(0, at - 1) : at + 1]
    return len(pair) == 2 and pair.isalpha() and ord(max(pair)) < UNSPACED


def places(
    document: IndexedDocument, scope: Scope, value: Value, deep: bool = False
) -> list[Match]:
    found = places_at(document, hits_in(document, scope, value, deep), value, parts(scope))
    # Cutting a value out of a node is no way to read what a node inside it holds whole.
    around = {
        above for p in found if p.is_whole and p.source == TEXT for above in ancestors(p.node)
    }
    return [
        replace(p, features={**p.features, "cut around a whole value": 1})
        if p.node in around and not p.is_whole
        else p
        for p in found
    ]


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
            text_sources(hit, limit) if hit.source == TEXT else [(hit.node, hit.source, {})]
        )
    }
    return [
        place
        for (node, source), (features, json) in reversed(ways.items())
        for place in islice(places_in(document, node, source, value, features, json), 3)
    ]


def text_sources(hit: Hit, limit: object) -> Iterator[tuple[Node, Call, Features]]:
    """The nodes whose text holds the hit: the tightest, those that only wrap it, and one more."""
    line = list(takewhile(lambda each: each != limit, lineage(hit.node)))
    holds_end = set(lineage(hit.node if hit.last is None else hit.last))
    tightest = next((at for at, node in enumerate(line) if node in holds_end), len(line))
    if tightest:
        for source in sources_on(line[tightest - 1], Trait.ONWARD):
            yield line[tightest - 1], source, {}
    elif len(line) == 1 or sum(map(is_shown_text, line[1].descendants)) > 1:
        yield hit.node, TEXT, {}
        if len(line) > 1:
            yield line[1], Call("own_text"), {}
    if not tightest and not hit.fills and type(hit.node) is Text:
        yield from raw_sources(hit.node)
    size, wider = None, 0
    for level, element in enumerate(line[max(tightest, 1) :][:5]):
        if size is not None and len(element.text) > 40 * size + 20 * LONGEST_CONTEXT:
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


def places_in(
    document: IndexedDocument, node: Node, source: Call, value: Value, features: Features, json: str
) -> Iterator[Match]:
    if source.name == "columns" and type(node) is Text:
        yield from column_places(node, value)
        return
    shown = source_text(source, node)
    if type(node) is Element and node.tag in HIDDEN and source == TEXT:
        return
    found: list[tuple[int, int, tuple[Call, ...]]]
    if isinstance(value, Link):
        whole = [(0, len(shown))] if to_url(shown, document) == value else spans(shown, value)
        found = [(start, end, (Call("to_url"),)) for start, end in whole]
    elif isinstance(value, str):
        found = [(start, end, ()) for start, end in spans(shown, value)]
    else:
        found = typed_spans(shown, value)
    for start, end, types in found:
        rest = len(shown) - (end - start)
        if rest and has(source.name, Trait.UNCUT):
            continue
        yield Match(node, source, shown, start, end, types, features, json)


def column_places(node: Text, value: Value) -> Iterator[Match]:
    """The column runs from the value's start to where the next one starts."""
    raw = node.data.expandtabs().rstrip()
    found = (
        spans(raw, value) if isinstance(value, str) else (s[:2] for s in typed_spans(raw, value))
    )
    for start, end in found:
        after = len(raw) - len(raw[end:].lstrip())
        before = len(raw[:start].rstrip())
        for first, last, features in (
            (start, after, {}),
            (before + bool(before), end, {"right-aligned columns": 1.0}),
        ):
            source = Call("columns", (first + 1, 0 if last == len(raw) else last))
            yield from (replace(p, features=features) for p in whole_places(node, source, value))


def whole_places(node: Node, source: Call, value: Value) -> Iterator[Match]:
    shown = source_text(source, node)
    if isinstance(value, str):
        yield Match(node, source, shown, 0, len(shown), (), {})
    else:
        for start, end, types in typed_spans(shown, value):
            yield Match(node, source, shown, start, end, types, {})
