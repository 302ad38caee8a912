"""What the user points at: a node, an attribute, a run of siblings, or part of a text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from turbohtml import Element, Text

from ilpwrap.page import cues, tables, texts
from ilpwrap.page.document import Document
from ilpwrap.page.embedded import json_html
from ilpwrap.page.nodes import (
    Json,
    Node,
    address,
    ancestors,
    holder,
    is_dom,
    is_shown_text,
    parent,
)
from ilpwrap.vocabulary.links import to_url

# A number, a word, or any other character. Scripts without spaces go by the character.
TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d\u2e80-\U0010ffff]+|\S")
LINKS = re.compile(r"href|(data-(lazy-)?)?src|data-original")
WORDED_NAME = re.compile(r"[^\W\d]{3,20}(_[^\W\d_]+){0,2}")


class Selection(NamedTuple):
    node: Node
    attribute: str = ""
    span: tuple[int, int] | None = None  # of `whole`
    last: Node | None = None  # the sibling where a run ends

    @property
    def nodes(self) -> tuple[Node, ...]:
        if self.last is None:
            return (self.node,)
        between = takewhile(lambda each: each != self.last, filter(is_dom, self.node.next_siblings))
        return (self.node, *between, self.last)

    @property
    def whole(self) -> str:
        if isinstance(self.node, Json):
            return json_html(self.node)
        if type(self.node) is Element and self.attribute:
            return texts.attribute(self.node, self.attribute)
        if type(self.node) is Element and self.node.tag == "script":
            return texts.script_text(self.node)
        return texts.joined(self.nodes)

    @property
    def text(self) -> str:
        return self.whole[slice(*self.span)].strip() if self.span else self.whole

    def value(self, document: Document) -> str:
        """A whole link is made absolute, where the page's address is known."""
        is_link = self.span is None and LINKS.fullmatch(self.attribute)
        return (is_link and to_url(self.text, document)) or self.text

    @property
    def bounds(self) -> str | list[str]:
        return address(self.node) if self.last is None else [address(self.node), address(self.last)]

    @property
    def where(self) -> str:
        """Such as: li.card > span.price"""
        if isinstance(self.node, Json):
            return ".".join(n.key for n in reversed([self.node, *ancestors(self.node)]) if n.key)
        above = [n for n in (self.node, *islice(ancestors(self.node), 2)) if type(n) is Element]
        names = [".".join([e.tag, *(e.attrs.get("class") or ())[:1]])[:24] for e in above[1::-1]]
        return " > ".join(names) + f" @{self.attribute}" * bool(self.attribute)

    def wider(self) -> Selection:
        """The whole of the text, or else the nearest ancestor that holds more."""
        if self.span or self.attribute:
            return self._replace(span=None) if self.span else Selection(self.node)
        if isinstance(self.node, Json):
            return Selection(self.node.parent or self.node)
        whole = self.whole
        found = (each for each in ancestors(self.node) if texts.text(each) != whole)
        return Selection(next(found, self.node))

    def longer(self) -> Selection:
        """With the next sibling that shows anything."""
        if isinstance(self.node, Json):
            return self
        node = self.node
        end = node if self.last is None else self.last
        while (after := next(filter(shows_text, filter(is_dom, end.next_siblings)), None)) is None:
            if self.last is not None or (above := parent(node)) is None:
                return self
            node = end = above
        return Selection(node, last=after)

    def trimmed(self, at_start: bool) -> Selection:
        """Without its first or last word."""
        start, end = self.span or (0, len(self.whole))
        tokens = [found.span() for found in TOKEN.finditer(self.whole, start, end)]
        if len(tokens) < 2:
            return self
        return self._replace(span=(tokens[1][0], end) if at_start else (start, tokens[-2][1]))

    def part(self, wanted: str) -> Selection | None:
        wanted = texts.collapse(wanted)
        found = re.search(re.escape(wanted), self.whole)
        found = found or re.search(re.escape(wanted), self.whole, re.I)
        return self._replace(span=found.span()) if found and wanted else None

    def attributes(self) -> list[Selection]:
        """Those of the node and of what is close around it, with links first."""
        if isinstance(self.node, Json):
            return []
        own = holder(self.node)
        near = [own, own.closest("a[href]"), *islice(ancestors(own), 2), *own.select("a, img")[:2]]
        found = [
            Selection(element, name)
            for element in dict.fromkeys(each for each in near if each is not None)
            for name in element.attrs
            if name != "style" and texts.attribute(element, name)
        ]
        return sorted(
            found, key=lambda s: (not LINKS.fullmatch(s.attribute), s.attribute == "class")
        )

    def name(self, document: Document) -> str:
        """A name for its field, from what the page calls it."""
        names = (re.sub(r"\W+", "_", each).strip("_").lower() for each in self.clues(document))
        return next(filter(WORDED_NAME.fullmatch, names), "")

    def clues(self, document: Document) -> Iterator[str]:
        node = self.node
        if isinstance(node, Json):
            yield node.key
            return
        if LINKS.fullmatch(self.attribute):
            yield "link" if self.attribute == "href" else "image"
        yield self.attribute.removeprefix("data-").replace("content", "")
        near = [each for each in (node, *islice(ancestors(node), 2)) if type(each) is Element]
        yield from (each.attr("itemprop") or "" for each in near)
        before = self.whole[: self.span[0]] if self.span else cues.text_before(node, document)
        if before.rstrip().endswith((":", "：")):
            yield before
        cell = near[0].closest("td, dd") if near else None
        if cell is not None and (cell.tag == "dd" or cell.matches("th + td:last-child")):
            yield cues.text_before(cell, document)
        elif cell is not None and cell.matches("table:has(th) td"):
            headers = map(texts.text, cell.closest("table").select("th"))  # type: ignore[union-attr]
            column = tables.column(node, document)[-1:]
            yield from (each for each in headers if cues.as_cue(each) in column)
        yield from ("title" for each in near if each.tag in ("h1", "h2", "h3", "title"))
        yield from (name for each in near[:1] for name in each.attrs.get("class") or ())


def shows_text(node: Node) -> bool:
    return is_shown_text(node) if type(node) is Text else bool(texts.joined((node,)))
