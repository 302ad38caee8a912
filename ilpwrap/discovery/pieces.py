"""A page as a row of pieces: the texts, links and JSON values that could be data."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from turbohtml import Element, Text

from ilpwrap.page.cues import LETTER
from ilpwrap.page.embedded import json_below, json_html, json_pieces
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.nodes import HIDDEN, ancestors
from ilpwrap.page.tables import column, column_number
from ilpwrap.page.texts import BLOCKS, attribute, collapse, text
from ilpwrap.page.tree import classes, inside

DEEPEST = 120
LONGEST_WHOLE = 2000
MOST_JSON_VALUES = 400
CONTROLS = HIDDEN | {"noscript", "select", "textarea", "button", "svg", "template", "iframe"}
CELLS = ("td", "th")
HEADED = ":scope>*>tr>th+th+th, :scope>tr>th+th+th"
SPANNED = ":scope>*>tr>[rowspan], :scope>tr>[rowspan]"
STATE = re.compile(
    r".*\d{2}|.*(?:odd|even|first|last|active|selected|current|clear|alt(?:ernate|row)?$)", re.I
)
NAVIGATION = re.compile(
    r"(?:^|[\W_])(?:\w*nav(?:bar|igation)?|(?:main|top|sub|side)menu|\w*footer|(?:bread)?crumbs?"
    r"|pagination|pager|cookies?|sidebar|advert\w*|ads?|facets?|contentinfo)(?:$|[\W_])",
    re.I,
)
NAVIGATION_SHARE = 0.4  # an element with more of the page's text only wraps its navigation

StepPath = tuple[str, ...]


@dataclass(eq=False, slots=True)
class Piece:
    node: Any
    text: str
    path: StepPath  # the steps from the root down to its element
    kind: str  # "text", "whole" for an element of several texts, "json", or an attribute's name
    holder: Part
    line: int
    whole: Piece | None = None
    is_navigation: bool = False


@dataclass(eq=False, slots=True)
class Part:
    """An element or a text, with the range of the page's pieces that it holds."""

    node: Any
    path: StepPath
    parent: Part | None
    start: int
    end: int = 0
    children: list[Part] = field(default_factory=list)


class Survey:
    def __init__(self, document: IndexedDocument) -> None:
        self.document = document
        self.pieces: list[Piece] = []
        self.parts: list[Part] = []
        self.line = 0
        self.tables: dict[Element | None, list[bool]] = {}
        self.top = self.walk(document.root, (), None, "")
        self.texts = Counter(piece.text for piece in self.pieces if piece.kind == "text")
        for part in self.parts:
            if part.end - part.start < NAVIGATION_SHARE * len(self.pieces) and is_navigation(part):
                for piece in self.pieces[part.start : part.end]:
                    piece.is_navigation = True

    def walk(self, element: Element, above: StepPath, parent: Part | None, step: str) -> Part:
        part = Part(element, (*above, step or step_of(element)), parent, len(self.pieces))
        self.parts.append(part)
        is_block = element.tag in BLOCKS
        self.line += is_block
        line, cells = self.line, Counter[str]()
        for name in value_attributes(element):
            self.add(element, attribute(element, name), name, part)
        for child in element if len(above) < DEEPEST else ():
            if type(child) is Text:
                if shown := collapse(child.data):
                    at = len(self.pieces)
                    part.children.append(Part(child, (*part.path, "#text"), part, at, at + 1))
                    self.add(child, shown, "text", part)
            elif type(child) is Element and child.tag not in CONTROLS:
                cell = self.cell_step(child, cells) if child.tag in CELLS else ""
                part.children.append(self.walk(child, part.path, part, cell))
        if self.line == line and len(part.children) > 1:
            self.add_whole(part)
        self.line += is_block
        part.end = len(self.pieces)
        return part

    def cell_step(self, cell: Element, earlier: Counter[str]) -> str:
        """A cell is known by its header, since columns come and go, or else by its place."""
        document, table = self.document, cell.closest("table")
        if table not in self.tables:
            self.tables[table] = [has(table, css) for css in (HEADED, SPANNED)]
        is_headed, has_rowspans = self.tables[table]
        header = "".join(column(cell, document)[-1:]).replace(".", "") if is_headed else ""
        earlier[header] += 1
        if has_rowspans and not header:
            return f"td:{column_number(cell, document)}"
        return f"td:{header}{earlier[header]}"

    def add(self, node: Any, value: str, kind: str, holder: Part) -> None:
        if value and not value.startswith(("#", "javascript:", "data:") * (kind != "text")):
            self.pieces.append(Piece(node, value, holder.path, kind, holder, self.line))

    def add_whole(self, part: Part) -> None:
        """A line with markup in it may be one value."""
        inner = [p for p in self.pieces[part.start :] if p.kind in ("text", "whole")]
        if sum(p.kind == "text" for p in inner) < 2 or part.node.select_one("button,select"):
            return
        shown = text(part.node)
        if len(shown) < LONGEST_WHOLE and all(p.text != shown for p in inner):
            whole = Piece(part.node, shown, part.path, "whole", part, self.line)
            for piece in inner:
                piece.whole = piece.whole or whole
            self.pieces.append(whole)

    @cached_property
    def title_place(self) -> int:
        """Where the page shows the longest text that its <title> has too."""
        texts = [(at, p) for at, p in enumerate(self.pieces) if p.kind in ("text", "whole")]
        title = next((p.text for _, p in texts if p.path[-1] == "title"), "")
        shown = (
            (len(p.text) * (p.text in title) + 30 * ("h1" in map(tag_of, p.path[-2:])), -at)
            for at, p in texts
            if p.path[-1] != "title" and not p.is_navigation
        )
        return -max(shown, default=(0, 0))[1]

    def json_pieces(self) -> Iterator[Piece]:
        """What the page states about itself in JSON."""
        for script in inside(self.document.root, 'script[type*="json"]'):
            for source, top in json_pieces(script, "", self.document):
                for node, _ in zip(json_below(top), range(MOST_JSON_VALUES), strict=False):
                    if node.key[:1] not in "@_" and (value := json_html(node)):
                        keys = [each.key for each in (node, *ancestors(node)) if each.key]
                        yield Piece(node, value, (source, *keys[::-1]), "json", self.top, 0)


class SurveyScope(NamedTuple):
    """What may be one record: a part, or a run of siblings."""

    survey: Survey
    parts: tuple[Part, ...]

    @property
    def start(self) -> int:
        return self.parts[0].start

    @property
    def end(self) -> int:
        return self.parts[-1].end

    @property
    def pieces(self) -> list[Piece]:
        return self.survey.pieces[self.start : self.end]

    def holds(self, other: SurveyScope) -> bool:
        return self.survey is other.survey and self.start <= other.start and other.end <= self.end

    def path_to(self, piece: Piece) -> StepPath:
        """The class of a record's top, and its place in a row, may vary."""
        steps = piece.path[len(self.parts[0].path) - 1 :]
        is_top = steps and piece.holder.start < self.parts[0].end
        return (tag_of(steps[0]), *steps[1:]) if is_top else steps


def has(element: Element | None, css: str) -> bool:
    return element is not None and element.select_one(css) is not None


def step_of(element: Element) -> str:
    if element.tag in ("html", "body", "tr"):
        return element.tag
    name = element.attr("itemprop") or next(filter(is_steady, classes(element)), "")
    if not name and is_steady(own := element.attr("id") or ""):
        name = own
    return f"{element.tag}.{name}" if name else element.tag


def tag_of(step: str) -> str:
    return step.partition(".")[0].partition(":")[0]


@lru_cache(maxsize=4096)
def is_steady(name: str) -> bool:
    """Whether the name says what an element is, and not which one, or what state it is in."""
    return not STATE.match(name)


def value_attributes(element: Element) -> tuple[str, ...]:
    if element.attr("itemprop") and element.attr("content"):
        return ("content",)
    if element.tag == "img":
        return ("data-src",) if element.attr("data-src") else ("src",)
    return {"a": ("href",), "time": ("datetime",)}.get(element.tag, ())


def is_navigation(part: Part) -> bool:
    element = part.node
    if element.tag in ("nav", "aside", "footer"):
        return element.closest("article,li") is None
    names = " ".join(filter(None, map(element.attr, ("class", "id", "role"))))
    return is_navigation_name(names)


@lru_cache(maxsize=4096)
def is_navigation_name(names: str) -> bool:
    return NAVIGATION.search(names[:200]) is not None


def is_preformatted(part: Part) -> bool:
    return any(tag_of(step) == "pre" for step in part.path[-4:])


def fixed_columns(line: Text) -> list[str]:
    return re.split(r"\s{2,}|\t", line.data.strip())


def is_worded(piece: Piece) -> bool:
    return piece.kind == "text" and LETTER.search(piece.text) is not None
