"""The places in a page where a value can be: a node, and a way to read it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

from turbohtml import Element, Text

from ilpwrap.page.document import Document
from ilpwrap.page.embedded import json_below, json_html, json_pieces
from ilpwrap.page.nodes import Json, Node, Scope, is_shown_text, parent, parts
from ilpwrap.page.texts import attribute, is_tag, line_text, own_text, text
from ilpwrap.page.tree import inside, text_inside

Constants = tuple[Any, ...]  # of a literal: strings and whole numbers


class Call(NamedTuple):
    """A generator, or one literal of a reading, with its constants."""

    name: str
    constants: Constants = ()


Medium = Literal["shown", "title", "attribute", "json"]
TEXT = Call("text")
TITLE = frozenset({"title"})
VALUE_ATTRIBUTES = ("content", "datetime", "href", "src", "data-src", "alt", "title", "value")
LONGEST_TEXT = 20_000
MOST_JSON = 5000  # values in a record


@dataclass(eq=False, slots=True)
class Place:
    node: Node
    source: Call  # the predicate that reads the text
    text: str

    @property
    def attribute(self) -> str:
        """The name of the attribute that it is in, if any."""
        return self.source.constants[0] if self.source.name == "attribute" else ""

    @property
    def medium(self) -> Medium:
        if self.source.name == "attribute":
            return "attribute"
        if isinstance(self.node, Json):
            return "json"
        is_title = is_tag(self.node, TITLE) and self.node.closest("svg") is None
        return "title" if is_title else "shown"


def places_in(scope: Scope, document: Document) -> list[Place]:
    """Every text in the scope that could be a value, whole."""
    if isinstance(top := parts(scope)[0], Json):
        return list(islice(json_places(top), MOST_JSON))
    found, scripts = list[Place](), []
    for element in inside(scope):
        if element.tag == "script":
            scripts.append(element)
        elif element.tag not in ("html", "head", "body", "link"):
            found += element_places(element)
            found += attribute_places(element, element.attrs)
    found += [place for node in text_inside(scope) for place in text_places(node)]
    scripts.sort(key=lambda script: "ld+json" not in attribute(script, "type"))
    tops = (top for script in scripts for _, top in json_pieces(script, "", document))
    found += islice((place for top in tops for place in json_places(top)), MOST_JSON)
    return [place for place in found if place.text]


def element_places(element: Element) -> Iterator[Place]:
    if len(element.text) < LONGEST_TEXT:
        yield Place(element, TEXT, shown := text(element))
        if sum(map(is_shown_text, element)) > 1 and (own := own_text(element)) != shown:
            yield Place(element, Call("own_text"), own)


def attribute_places(element: Element, names: Iterable[str]) -> Iterator[Place]:
    for name in filter(VALUE_ATTRIBUTES.__contains__, names):
        yield Place(element, Call("attribute", (name,)), attribute(element, name))


def text_places(node: Text) -> Iterator[Place]:
    """A text that shares its element with others."""
    if (above := parent(node)) is not None and len(above) > 1:
        yield Place(node, TEXT, own := text(node))
        if len(above) < 200 and own != (line := line_text(node)):
            yield Place(node, Call("line_text"), line)


def json_places(top: Json) -> Iterator[Place]:
    for node in json_below(top):
        if (shown := json_html(node)) and len(shown) < LONGEST_TEXT:
            yield Place(node, Call("json_html"), shown)
