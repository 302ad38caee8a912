"""A page reduced to its headings, texts, lists, tables and figures.

`outline` prints this model and `label` draws it. Each piece of text keeps its node.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from turbohtml import Element, Text

from ilpwrap.page.boilerplate import NAVIGATION_TAGS
from ilpwrap.page.nodes import Node
from ilpwrap.page.tables import grid_rows
from ilpwrap.page.texts import BLOCKS, attribute, collapse

LEVELS = {f"h{level}": level for level in range(1, 7)}
CONTAINERS = {
    **dict.fromkeys(("ul", "ol", "menu", "dir", "dl", "select"), "list"),
    **dict.fromkeys(("li", "dt", "dd", "option"), "item"),
    **dict.fromkeys(NAVIGATION_TAGS, "region"),
    "figure": "figure",
}
NOT_SHOWN = frozenset({"script", "style", "svg", "noscript", "iframe", "noembed", "noframes"})
LONGEST_CELL = 600  # characters; a table with a longer cell only lays the page out
DEEPEST = 40  # parts inside parts; deeper ones are shown at this depth


class Inline(NamedTuple):
    """A text node, or an image."""

    node: Node
    text: str  # of an image, its alt
    spaced: bool  # from the piece before
    link: Element | None = None


@dataclass(slots=True)
class Block:
    kind: (
        str  # page, section, text, line (of a <pre>), list, item, table, row, cell, figure, region
    )
    element: Element | None = None
    pieces: list[Inline] = field(default_factory=list)  # of a section, its heading
    parts: list[Block] = field(default_factory=list)
    level: int = 0  # of a heading
    column: int = 0  # of a cell, from 1
    span: int = 1

    @property
    def text(self) -> str:
        texts = (p for p in self.pieces if type(p.node) is Text or self.kind == "section")
        return "".join(" " * piece.spaced + piece.text for piece in texts).strip()

    def walk(self) -> Iterator[Block]:
        yield self
        for part in self.parts:
            yield from part.walk()


def outline_of(root: Element) -> Block:
    page = Block("page", root)
    Reducer(page).read(root)
    return page


def image_attribute(image: Element) -> str:
    """The one with its address. A lazily loaded image has only a stand-in as its src."""
    names = ("data-src", "data-original", "data-lazy-src", "src")
    usable = (n for n in names if attribute(image, n) and attribute(image, n)[:5] != "data:")
    return next(usable, "")


def holds_data(table: Element) -> bool:
    if table.select_one("table, pre, h1, h2, :is(td, th) + :is(td, th) ul") is not None:
        return False
    if table.select_one(":is(td, th) + :is(td, th)") is None:
        return False
    cells = table.select("td, th")
    return all(len(c.text) < LONGEST_CELL or len(collapse(c.text)) < LONGEST_CELL for c in cells)


class Reducer:
    """One pass over the tree, without recursion, since pages nest to any depth."""

    def __init__(self, top: Block, inline: bool = False) -> None:
        self.open = [top]
        self.holder = top if inline else None  # a heading or a cell, which keeps all its pieces
        self.current: Block | None = None
        self.spaced = False
        self.link: Element | None = None
        self.in_pre = 0

    def read(self, top: Element) -> None:
        pending: list[Any] = list(reversed(top.children))
        while pending:
            node = pending.pop()
            if type(node) is Text:
                self.text(node)
            elif type(node) is tuple:
                self.leave(*node)
            elif type(node) is Element and (tag := node.tag) not in NOT_SHOWN:
                if tag == "img":
                    self.image(node)
                elif tag == "table" and self.holder is None and holds_data(node):
                    self.table(node)
                else:
                    pending.append((node, tag, self.enter(node, tag)))
                    pending += reversed(node.children)

    def text(self, node: Text) -> None:
        raw = node.data
        if self.in_pre and self.holder is None:
            if shown := raw.rstrip("\r\n").expandtabs():
                self.add(Inline(node, shown, False, self.link), "line")
            if raw.endswith("\n"):
                self.current = None
        elif shown := collapse(raw):
            self.add(Inline(node, shown, self.spaced or raw[0].isspace(), self.link))
            self.spaced = raw[-1].isspace()
        else:
            self.spaced = True

    def image(self, node: Element) -> None:
        is_spacer = any(re.fullmatch("[0-5]", node.attr(n) or "") for n in ("width", "height"))
        if image_attribute(node) and not is_spacer:
            self.add(Inline(node, attribute(node, "alt"), True, self.link))
            self.spaced = True

    def add(self, piece: Inline, kind: str = "text") -> None:
        if self.holder is None and self.current is None:
            self.current = Block(kind)
            self.open[-1].parts.append(self.current)
        part = self.holder or self.current
        assert part is not None
        part.pieces.append(piece)

    def enter(self, element: Element, tag: str) -> Block | None:
        if tag == "a" and element.attr("href"):
            self.link = element
        self.in_pre += tag == "pre"
        self.edge(tag)
        if self.holder is not None or len(self.open) > DEEPEST:
            return None
        if level := LEVELS.get(tag):
            while self.open[-1].kind == "section" and self.open[-1].level >= level:
                self.close()
            self.holder = part = Block("section", element, level=level)
        elif kind := CONTAINERS.get(tag):
            self.current, part = None, Block(kind, element)
        else:
            return None
        self.open[-1].parts.append(part)
        self.open.append(part)
        return part

    def leave(self, element: Element, tag: str, part: Block | None) -> None:
        if tag == "a":
            self.link = None
        self.in_pre -= tag == "pre"
        self.edge(tag)
        if part is None:
            return
        if part is self.holder:
            self.holder = None  # its section stays open, up to the next heading
            if not part.pieces:
                self.close()
            return
        while self.close() is not part:
            pass

    def edge(self, tag: str) -> None:
        if tag in BLOCKS:
            self.spaced, self.current = True, None

    def close(self) -> Block:
        part, self.current = self.open.pop(), None
        if not part.pieces and not part.parts:
            self.open[-1].parts.pop()
        return part

    def table(self, element: Element) -> None:
        self.current = None
        if (caption := element.select_one("caption")) is not None:
            Reducer(self.open[-1]).read(caption)
        table, seen = Block("table", element), set()
        for cells in grid_rows(element):
            row = Block("row")
            for cell, column, span in cells:
                if cell not in seen:
                    seen.add(cell)
                    row.parts.append(Block("cell", cell, column=column, span=span))
                    Reducer(row.parts[-1], inline=True).read(cell)
            if any(cell.pieces for cell in row.parts):
                table.parts.append(row)
        if table.parts:
            self.open[-1].parts.append(table)
