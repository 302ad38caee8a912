"""Naming a column by what the page calls it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from turbohtml import Element

from ilpwrap.discovery.slots import Slot
from ilpwrap.page.cues import as_cue
from ilpwrap.page.names import is_steady, name_words
from ilpwrap.page.nodes import Dom, Json
from ilpwrap.page.paths import tag_of
from ilpwrap.page.shapes import shape
from ilpwrap.page.survey import Part, SurveyScope
from ilpwrap.page.tables import column as headers_of
from ilpwrap.page.tree import classes, text_inside

MOST_WORDS = 4
LEVELS = 3
# Words of a class that say how a thing looks, and not what it is.
STYLING = re.compile(
    r"col|row|cell|text|txt|left|right|cent(?:er|re)|top|bottom|bold|small|large|big|medium|span"
    r"|inner|outer|wrap(?:per)?|container|content|block|inline|box|item|value|field|views?|link"
    r"|list|main|normal|font|btn|pull|float|flex|grid|hidden|nowrap|data|info|css|js|div|.{1,2}"
)
SUFFIXES = {"href": "url", "src": "image", "data-src": "image", "datetime": "time"}
BY_TAG = {"title": "page_title", "time": "date", **{f"h{n}": "title" for n in range(1, 5)}}


def as_name(raw: str) -> str:
    return "_".join(name_words(raw.replace("(s)", "s").replace("%", " percent"))[:MOST_WORDS])


def class_name(part: Part) -> str:
    element = part.element
    for raw in filter(is_steady, (*classes(element), element.attr("id") or "")):
        words = re.sub(r"\d", "", as_name(raw.rpartition("__")[2])).split("_")
        if telling := [word for word in words if word and not STYLING.fullmatch(word)]:
            return "_".join(telling[-2:])
    return ""


def holders(column: Slot, record: SurveyScope) -> Iterator[Part]:
    part: Part | None = column.first.piece.holder
    for _ in range(LEVELS):
        if part is None or len(part.path) < len(record.parts[0].path):
            return
        yield part
        part = part.parent


def stated_name(column: Slot, record: SurveyScope) -> str:
    """The name that the page gives the value for people or programs to read, if it does."""
    entry, top = column.first, record.parts[0]
    if isinstance(node := entry.piece.node, Json):
        return as_name(" ".join(entry.path[2:][-2:]))
    if entry.path[:1] == ("meta",) and entry.piece.path == entry.path:
        return as_name(entry.path[1].rpartition(":")[2].rpartition(".")[2])
    near = list(holders(column, record))
    stated = [entry.cue, *(p.element.attr("itemprop") or "" for p in near[:2] if p is not top)]
    if record.survey.document.root.tag != "html":  # in a feed, tags are names
        stated.append(entry.piece.holder.element.tag)
    if tag_of(top.path[-1]) == "tr":
        stated.append(header_of(node, record))
    return next(filter(None, map(as_name, (*stated, column.hint))), "")


def header_of(node: Dom, row: SurveyScope) -> str:
    """As the page spells it. A table with no <th> may start with a row of data."""
    document, table = row.survey.document, row.parts[0].element.closest("table")
    names = headers_of(node, document)
    if table is None or not names or (first := table.select_one("tr")) is None:
        return ""
    if table.select_one("th,thead") is None and re.search(r"\d", first.text):
        return ""
    spelled = (each.data for each in text_inside(table) if as_cue(each.data) == names[-1])
    return next(spelled, names[-1])


def name_of(column: Slot, record: SurveyScope, known_as: str = "") -> str:
    """`known_as` is the JSON key of the same values."""
    entry, near = column.first, list(holders(column, record))
    inner = [part for part in near if part is not record.parts[0]]
    guesses = (
        stated_name(column, record),
        known_as,
        *map(class_name, inner[:1]),
        *(BY_TAG.get(part.element.tag, "") for part in near),
        *map(class_name, inner[1:]),
        as_name(entry.after) if entry.follows_cue else "",
    )
    name = next(filter(None, guesses), "")
    if suffix := SUFFIXES.get(entry.piece.kind, column.suffix):
        return name if name.endswith(suffix) else f"{name}_{suffix}".lstrip("_")
    form = None if name else shape(entry.piece.node)
    return name or {"price": "price", "date": "date", "digits": "number"}.get(form or "", "text")


def list_name(records: Sequence[SurveyScope]) -> str:
    anchor = records[0].parts[0]
    around = (anchor.parent, anchor)
    names = (class_name(part) for part in around if part and isinstance(part.node, Element))
    return next(filter(None, names), "items")
