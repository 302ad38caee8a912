"""Which of a column's nodes may be set apart. Mostly none is, and a few searches show that."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import compress, repeat
from typing import Any

from turbohtml import Element, XPath

from ilpwrap.page.boilerplate import HIDING_CLASSES, NOT_DISPLAYED
from ilpwrap.page.document import Cache, Document, Once
from ilpwrap.page.set_apart import STRUCK, STRUCK_TAGS, is_total_name, own_ways, ways_named
from ilpwrap.page.tree import inside
from ilpwrap.wording import TOTAL_CAPTION
from ilpwrap.wrapper.engine.columnar import RAW_TEXT, with_one_digit

LINEAGES = XPath("$nodes/ancestor-or-self::*")
NAMES = {"class": XPath("//@class"), "id": XPath("//@id")}
FEW_ELEMENTS = 60  # are examined sooner than the page is searched for suspects
# A caption may have any whitespace between its words.
TOTAL_START = re.compile(TOTAL_CAPTION.pattern.replace(" ", r"\s+")).match

_EXAMINED: Cache[bool, set[Element]] = Cache()  # under True, those of them that are set apart


def may_be_set_apart(nodes: list[Any], document: Document) -> list[bool]:
    """Return False for each node only if `set_apart` has no answer for any of them."""
    if not nodes or (type(nodes[0]) is Element and holds_struck(nodes)):
        return [True] * len(nodes)
    try:
        lineages: Any = LINEAGES(document.root, nodes=nodes)
    except ValueError:  # a span of the source is a tree of its own
        return [True] * len(nodes)
    known = _EXAMINED.of(document)
    examined, apart = known.setdefault(False, set()), known.setdefault(True, set())
    new = set(lineages) - examined
    examined |= new
    if len(examined) > FEW_ELEMENTS:
        new &= suspects(document)
    apart.update(filter(own_ways, new))
    return [bool(apart) and not apart.isdisjoint(lineages)] * len(nodes)


def holds_struck(elements: list[Element]) -> bool:
    return any(map(Element.select_one, elements, repeat(STRUCK)))


@Once
def suspects(document: Document) -> set[Element]:
    """Return some of the page's elements, among which are all that `own_ways` has an answer for."""
    root = document.root
    styled = inside(root, "[style]")
    found = set(compress(styled, map(Element.matches, styled, repeat(f"{STRUCK},{NOT_DISPLAYED}"))))
    for css in (*STRUCK_TAGS, "[hidden]", "tr:last-of-type"):
        found.update(inside(root, css))
    for attribute, path in NAMES.items():
        values: Any = path(root)
        names = with_one_digit(values)
        if telling := set(filter(may_set_apart, set(names))):
            found.update(compress(inside(root, f"[{attribute}]"), map(telling.__contains__, names)))
    rows = inside(root, "tr")
    firsts = list(map(Element.select_one, rows, repeat("td,th")))
    captions = map(str.strip, map(RAW_TEXT, filter(None, firsts)))
    found.update(compress(compress(rows, firsts), map(TOTAL_START, captions)))
    return found


@lru_cache(maxsize=8192)
def may_set_apart(names: str) -> bool:
    """Return whether a class or an id can set an element apart, if the other says "price"."""
    is_hiding = not HIDING_CLASSES.isdisjoint(names.lower().split())
    return is_hiding or is_total_name(names) or bool(ways_named(names, "price"))
