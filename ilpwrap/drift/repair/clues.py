"""Every text in a record that could be a value, and the clues that say what it is."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from turbohtml import Element, Text

from ilpwrap.drift.repair.likeness import name_of
from ilpwrap.page import cues as cues
from ilpwrap.page import tables
from ilpwrap.page.document import Cache, Document, Once
from ilpwrap.page.embedded import json_below, json_html, json_pieces, json_type
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.nodes import Json, Scope, ancestors, is_shown_text, parent, parts
from ilpwrap.page.texts import attribute, line_text, own_text, text
from ilpwrap.page.tree import classes, inside, markers, text_inside

PlaceKind = Literal["shown", "title", "attribute", "json"]
LONGEST_TEXT = 20_000
MOST_JSON = 5000  # values in a record
ATTRIBUTES = ("content", "datetime", "href", "src", "data-src", "alt", "title", "value")
NAMING_ATTRIBUTES = ("itemprop", "property", "aria-label", "data-label", "data-title", "data-th")
HEADLINE = "headline"  # the name of the main heading
FADING = 0.7  # of an element's words, with each larger element around it
FAINTEST = 0.2
ASIDE = "nav,footer,aside,[role=navigation],[role=contentinfo],[role=complementary]"
MAIN_HEADING = 'h1,[role=heading][aria-level="1"]'

Clues = dict[str, float]  # each with how sure it is

_MARKUP: Cache[Element, Clues] = Cache()


class Spot(NamedTuple):
    node: Any
    kind: PlaceKind
    source: str  # an attribute's name, or how the text was read
    text: str


def spots_in(scope: Scope, document: IndexedDocument) -> list[Spot]:
    if isinstance(top := parts(scope)[0], Json):
        return list(islice(json_spots(top), MOST_JSON))
    found, scripts = list[Spot](), []
    for element in inside(scope):
        if element.tag == "script":
            scripts.append(element)
        elif element.tag not in ("html", "head", "body", "link"):
            found += element_spots(element)
    found += [spot for node in text_inside(scope) for spot in text_spots(node)]
    scripts.sort(key=lambda script: "ld+json" not in attribute(script, "type"))
    tops = (top for script in scripts for _, top in json_pieces(script, "", document))
    found += islice((spot for top in tops for spot in json_spots(top)), MOST_JSON)
    return [spot for spot in found if spot.text]


def element_spots(element: Element) -> Iterator[Spot]:
    if len(element.text) < LONGEST_TEXT:
        is_title = element.tag == "title" and element.closest("svg") is None
        yield Spot(element, "title" if is_title else "shown", "text", shown := text(element))
        if sum(map(is_shown_text, element)) > 1 and (own := own_text(element)) != shown:
            yield Spot(element, "shown", "own_text", own)
    for name in element.attrs:
        if name in ATTRIBUTES:
            yield Spot(element, "attribute", name, attribute(element, name))


def text_spots(node: Text) -> Iterator[Spot]:
    """A text that shares its element with others."""
    if (above := parent(node)) is not None and len(above) > 1:
        yield Spot(node, "shown", "text", own := text(node))
        if len(above) < 200 and own != (line := line_text(node)):
            yield Spot(node, "shown", "line_text", line)


def json_spots(top: Json) -> Iterator[Spot]:
    for node in json_below(top):
        if type(node.value) is str and len(node.value) < LONGEST_TEXT:
            yield Spot(node, "json", "json", json_html(node))


def holder_of(spot: Spot) -> Element:
    element: Element = spot.node if type(spot.node) is Element else spot.node.parent
    return element


def names_of(spot: Spot, document: IndexedDocument, many: bool) -> Clues:
    """What the page calls it: a label, a header, a key, an itemprop."""
    node, document = spot.node, document
    if spot.kind == "json":
        return {json_name(node): 1.0}
    if spot.kind == "title":
        return {"title": 0.7}
    element = holder_of(spot)
    if element.tag == "meta":
        return {attribute(element, name): 1.0 for name in ("name", *NAMING_ATTRIBUTES[:2])}
    names: Clues = {}
    if element.closest(MAIN_HEADING) is not None:
        names[HEADLINE] = 0.9
    if many:
        names[cues.heading(node, document) or ""] = 0.8
    label = cues.label(node, document)
    names[label] = max(names.get(label, 0), 1 - 0.65 * document.looseness[label])
    names |= dict.fromkeys(tables.column(node, document), 1.0)
    for level, each in enumerate((element, *islice(ancestors(element), 2))):
        if not level or many or len(each.text) < 2 * len(element.text) + 20:
            names |= {attribute(each, name): 0.9 for name in NAMING_ATTRIBUTES if each.attr(name)}
    return names


def json_name(node: Json) -> str:
    """Its key, after that of its object or, at the top, after the object's type."""
    above = node.parent.key if node.parent else ""
    if not above or above in ("@graph", "mainEntity"):
        above = "".join(json_type(node)[:1])
    return f"{above}.{node.key}".lstrip(".")


def markup_of(spot: Spot, document: IndexedDocument) -> Clues:
    """The words in the classes, ids and keys around it. Nearer ones count for more."""
    if spot.kind == "json":
        keys = (each.key for each in islice(ancestors(spot.node), 1, 3))
        return {word: FADING for key in keys for word in name_of(key)}
    known = _MARKUP.of(document)
    element = holder_of(spot)
    unknown = []
    for each in (element, *ancestors(element)):
        if each in known:
            break
        unknown.append(each)
    for each in reversed(unknown):
        above = parent(each)
        outer = {} if above is None else known[above]
        is_wrapper = above is not None and len(above) < 4 and text_size(above) == text_size(each)
        fading = 1.0 if is_wrapper else FADING
        known[each] = {w: sure * fading for w, sure in outer.items() if sure * fading > FAINTEST}
        known[each] |= dict.fromkeys(own_words(each), 1.0)
    return known[element]


def text_size(element: Element) -> int:
    return len(element.text.strip())


def own_words(element: Element) -> list[str]:
    named = [*classes(element), attribute(element, "id"), *(v for _, v in markers(element))]
    words = [word for each in named[:12] for word in name_of(each) if len(word) > 2]
    return [*words, f"<{element.tag}>"]


def is_aside(spot: Spot) -> bool:
    return spot.kind in ("shown", "attribute") and holder_of(spot).closest(ASIDE) is not None


@Once
def text_numbers(document: Document) -> dict[Text | None, int]:
    return {node: at for at, node in enumerate(text_inside(document.root))}


@Once
def main_headings(document: Document) -> list[Element]:
    return document.root.select(MAIN_HEADING)[:3]


def texts_between(start: Any, spot: Spot, document: IndexedDocument) -> int | None:
    """With no start, from the nearest main heading."""
    numbers, headings = text_numbers(document), main_headings(document)
    if spot.kind != "shown" or (own := first_text(spot.node)) not in numbers:
        return None
    firsts = map(first_text, headings if start is None else [start])
    return min((numbers[own] - numbers[n] for n in firsts if n in numbers), key=abs, default=None)


def first_text(node: Any) -> Text | None:
    return node if type(node) is Text else next(filter(is_shown_text, node.descendants), None)


def stable_classes(element: Element) -> tuple[str, ...]:
    return tuple(name for name in classes(element) if not re.search(r"\d$", name) or "_" in name)
