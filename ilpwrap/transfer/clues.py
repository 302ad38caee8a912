"""The clues that say what a place holds."""

from __future__ import annotations

from itertools import islice

from turbohtml import Element, Text

from ilpwrap.page import cues as cues
from ilpwrap.page import tables
from ilpwrap.page.document import Cache, Document, Once
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.nodes import Json, Node, ancestors, first_text_node, holder, parent
from ilpwrap.page.places import Place
from ilpwrap.page.texts import attribute
from ilpwrap.page.tree import classes, markers, text_inside
from ilpwrap.transfer.likeness import name_of
from ilpwrap.transfer.properties import HEADLINE

NAMING_ATTRIBUTES = ("itemprop", "property", "aria-label", "data-label", "data-title", "data-th")
# Keys that only say how an object's value is written, so that the object's own key names it.
PLAIN_KEYS = ("name", "url", "text", "value", "contentUrl")
TOPS = ("", "@graph", "mainEntity")
FADING = 0.7  # of an element's words, with each larger element around it
CUE_SURENESS = (1.0, 0.935, 0.805, 0.74, 0.35)  # by CueStyle
FAINTEST = 0.2
MAIN_HEADING = 'h1,[role=heading][aria-level="1"]'

Clues = dict[str, float]  # each with how sure it is

_MARKUP: Cache[Element, Clues] = Cache()


def names_of(place: Place, document: IndexedDocument, many: bool) -> Clues:
    """What the page calls it: a label, a header, a key, an itemprop."""
    node = place.node
    if isinstance(node, Json):
        return {json_name(node): 1.0}
    if place.medium == "title":
        return {"title": 0.7}
    element = holder(place.node)
    if element.tag == "meta":
        return {attribute(element, name): 1.0 for name in ("name", *NAMING_ATTRIBUTES[:2])}
    names: Clues = {}
    if element.closest(MAIN_HEADING) is not None:
        names[HEADLINE] = 0.9
    if place.attribute == "datetime" or element.tag == "time":
        names["date"] = 0.7
    if many:
        names[cues.heading(node, document) or ""] = 0.8
    label = cues.label(node, document)
    names[label] = max(names.get(label, 0), CUE_SURENESS[document.cue_style[label]])
    names |= dict.fromkeys(tables.column(node, document), 1.0)
    for level, each in enumerate((element, *islice(ancestors(element), 2))):
        if not level or many or len(each.text) < 2 * len(element.text) + 20:
            names |= {attribute(each, name): 0.9 for name in NAMING_ATTRIBUTES if each.attr(name)}
    return names


def json_name(node: Json) -> str:
    above = node.parent.key if node.parent else ""
    return above if node.key in PLAIN_KEYS and above not in TOPS else node.key


def json_standing(node: Json) -> tuple[int, int]:
    """How many keys the outermost thing that holds it has, and how deep inside that it is."""
    line = [node, *ancestors(node)]
    depth = next((at for at, each in enumerate(line) if at and each.key in TOPS), len(line) - 1)
    thing = line[depth].value
    return len(thing) if type(thing) is dict else 0, depth - 1


def markup_of(place: Place, document: IndexedDocument) -> Clues:
    """The words in the classes, ids and keys around it. Nearer ones count for more."""
    if isinstance(place.node, Json):
        keys = (each.key for each in islice(ancestors(place.node), 1, 3))
        return {word: FADING for key in keys for word in name_of(key)}
    known = _MARKUP.of(document)
    element = holder(place.node)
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


@Once
def text_numbers(document: Document) -> dict[Text | None, int]:
    return {node: at for at, node in enumerate(text_inside(document.root))}


@Once
def main_headings(document: Document) -> list[Element]:
    return document.root.select(MAIN_HEADING)[:3]


def texts_between(start: Node | None, place: Place, document: IndexedDocument) -> int | None:
    """With no start, from the nearest main heading."""
    numbers, headings = text_numbers(document), main_headings(document)
    if place.medium != "shown" or (own := first_text_node(place.node)) not in numbers:
        return None
    firsts = map(first_text_node, headings if start is None else [start])
    return min((numbers[own] - numbers[n] for n in firsts if n in numbers), key=abs, default=None)
