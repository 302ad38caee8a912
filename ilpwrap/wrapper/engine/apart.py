"""Which of a column's nodes may be set apart. Mostly none is, and a few searches show that."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import compress, repeat
from typing import Any

from turbohtml import Element, XPath

from ilpwrap.page.boilerplate import HIDING_CLASSES, NOT_DISPLAYED
from ilpwrap.page.document import Cache, Document
from ilpwrap.page.set_apart import STRUCK, STRUCK_TAGS, is_total_name, own_ways, ways_named
from ilpwrap.page.tree import IS_ELEMENT, any_holds
from ilpwrap.schema import Record
from ilpwrap.wording import TOTAL_CAPTION
from ilpwrap.wrapper.engine.columnar import RAW_TEXT, match, with_one_digit
from ilpwrap.wrapper.engine.verdicts import take_verdicts

LINEAGES = XPath("$nodes/ancestor-or-self::*")
NAMES = XPath("$nodes/@class | $nodes/@id")
ROWS = XPath("$nodes/self::tr")
STYLED = XPath(
    " | ".join(
        ["$nodes/@style/..", "$nodes/@hidden/..", *(f"$nodes/self::{t}" for t in STRUCK_TAGS)]
    )
)
STRUCK_OR_HIDDEN = f"{STRUCK}, {NOT_DISPLAYED}"
# A caption may have any whitespace between its words.
TOTAL_START = re.compile(TOTAL_CAPTION.pattern.replace(" ", r"\s+")).match

_TRUSTED: Cache[None, list[Any]] = Cache()  # the nodes that have been taken as not set apart


def read_on_trust(read: Callable[[Document], list[Record]], document: Document) -> list[Record]:
    """Read the page as if no value were set apart, and read it again if one turns out to be.

    The nodes of all the fields are then examined together, which is far quicker than in turn.
    """
    trusted = _TRUSTED.of(document).setdefault(None, [])
    try:
        records = read(document)
    finally:
        del document.caches[_TRUSTED]
    if not is_any_set_apart(trusted, document):
        return records
    take_verdicts(document)
    return read(document)


def may_be_set_apart(nodes: list[Any], document: Document) -> list[bool]:
    """Return False for each node only if `set_apart` has no answer for any, or on trust."""
    if (trusted := _TRUSTED.of(document).get(None)) is None:
        return [is_any_set_apart(nodes, document)] * len(nodes)
    trusted += nodes
    return [False] * len(nodes)


def is_any_set_apart(nodes: list[Any], document: Document) -> bool:
    """Return False only if `set_apart` has no answer for any of the nodes."""
    if not nodes:
        return False
    if any_holds(list(filter(IS_ELEMENT, nodes)), STRUCK):
        return True
    try:
        lineages: Any = LINEAGES(document.root, nodes=nodes)
    except ValueError:  # a span of the source is a tree of its own
        return True
    return any(map(own_ways, suspects(lineages, document.root)))


def suspects(elements: list[Element], root: Element) -> Iterator[Element]:
    """Yield some of the elements, among which are all that `own_ways` has an answer for."""
    styled: Any = STYLED(root, nodes=elements)
    yield from compress(styled, match(styled, STRUCK_OR_HIDDEN))
    every_name: Any = NAMES(root, nodes=elements)
    names = list(set(every_name))
    # A serial number says nothing, and would defeat the cache.
    if telling := set(compress(names, map(may_set_apart, with_one_digit(names)))):
        for attribute in ("class", "id"):
            values = map(Element.attr, elements, repeat(attribute))
            yield from compress(elements, map(telling.__contains__, values))
    rows: Any = ROWS(root, nodes=elements)
    if rows:
        yield from compress(rows, match(rows, ":last-child"))
        firsts = list(map(Element.select_one, rows, repeat("td,th")))
        captions = map(str.lstrip, map(RAW_TEXT, filter(None, firsts)))
        yield from compress(compress(rows, firsts), map(TOTAL_START, captions))


@lru_cache(maxsize=8192)
def may_set_apart(names: str) -> bool:
    """Return whether a class or an id can set an element apart, if the other says "price"."""
    is_hiding = not HIDING_CLASSES.isdisjoint(names.lower().split())
    return is_hiding or is_total_name(names) or bool(ways_named(names, "price"))
