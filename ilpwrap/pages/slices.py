"""Elements found in a page's bytes, and parsed without the page around them.

Whatever is not as expected raises Unsure, and the caller then parses the whole page.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from turbohtml import Element

from ilpwrap.pages.page import Page
from ilpwrap.pages.parse import parse_html5, tidy
from ilpwrap.pages.scanning import Unsure

Span = tuple[int, int]

VOID = frozenset(b"area base br embed hr img input link meta param source track wbr".split())
START_TAG = re.compile(
    rb"""<([a-zA-Z][\w:-]*+)(?=[\s/>])(?:[^=>]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+>"""
)
DOCTYPE = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s++|<\?[^>]*+>|<!--.*?-->)*+(<!doctype[^>]*+>)", re.I | re.S
)
DECLARED = re.compile(rb"<meta\s[^<>]*?charset[^<>]*+>", re.I)
TABLE_ENDS = re.compile(rb"</table", re.I).findall
MOST_TRIES = 12  # earlier heads, when the nearest has closed

# An end tag that would close something around a slice closes one of these, and so is noticed.
SURROUNDINGS = (
    b"<table slice><tr><td><object><center><section><article><main><header><aside><blockquote>"
    b"<h6><dd><dl><li><ol><ul><font><b><i><em><strong><nobr><div><span>"
)
EDGE = b"<style slice-edge></style>"
# Between slices stands a text that is a label, a caption and a heading to any node that looks out.
OUTSIDE = "outside\ue000"
FENCE = b"<legend>outside&#xe000;:</legend>"
CONTEXTS = {
    **dict.fromkeys((b"td", b"th"), (b"<table slice><tr>", b"</table>")),
    **dict.fromkeys((b"tbody", b"thead", b"tfoot", b"caption"), (b"<table slice>", b"</table>")),
    **dict.fromkeys(b"a b em font i label small span strong time".split(), (b"<p>", b"</p>")),
    b"tr": (b"<table slice><tbody>", b"</table>"),
}


class Slices(NamedTuple):
    root: Element
    tops: list[Element]  # the element of each slice


@lru_cache(maxsize=128)
def own_tags(name: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"<(/)?%b(?=[\s/>])" % re.escape(name), re.I)


def element_end(data: bytes, tag: re.Match[bytes]) -> int:
    """Where its end tags balance. A guess, which `parse_slices` checks."""
    name, depth = tag[1].lower(), 1
    if name in VOID:
        return tag.end()
    for found in own_tags(name).finditer(data, tag.end()):
        if not found.lastindex:
            depth += 1
        elif not (depth := depth - 1):
            return data.find(b">", found.end()) + 1
    raise Unsure


def element_around(data: bytes, at: int, head: bytes) -> Span:
    """The nearest element that holds the offset, and whose start tag begins with `head`."""
    start = at + len(head)
    for _ in range(MOST_TRIES):
        if (start := data.rfind(head, 0, start)) < 0:
            break
        tag = START_TAG.match(data, start)
        is_named = tag and (head == b"<" or tag.end(1) <= start + len(head))
        if tag and is_named and (end := element_end(data, tag)) > at:
            if data.rfind(b"<", 0, start) > data.rfind(b">", 0, start):
                break  # it may stand in another tag's attribute
            return start, end
    raise Unsure


def region_around(data: bytes, at: int, head: bytes) -> Span:
    """Where the landmark turns up far from its usual head, any element around it will do."""
    try:
        return element_around(data, at, head)
    except Unsure:
        if head == b"<table":
            raise
        return element_around(data, at, b"<div")


def widened(data: bytes, span: Span) -> Span:
    """The row of a cell, or else the block around the element."""
    start, end = span
    is_cell = data[start : start + 3].lower() in (b"<td", b"<th")
    head = b"<tr" if is_cell else b"<div"
    before = start - len(head)
    wider = element_around(data, before, head.upper() if data[start + 1] < ord("a") else head)
    if wider[1] < end:
        raise Unsure
    return wider


def is_in_table(data: bytes, at: int, in_capitals: bool) -> bool:
    """Outside a table, the parser drops the tags of rows and cells."""
    start = b"<TABLE" if in_capitals else b"<table"
    closed = 0
    while (opened := data.rfind(start, 0, at)) >= 0:
        closed += len(TABLE_ENDS(data, opened, at)) - 1
        if closed < 0:
            return True
        at = opened
    return False


def outermost(spans: Sequence[Span]) -> list[Span]:
    kept: list[Span] = []
    for start, end in sorted(spans):
        if not kept or start >= kept[-1][1]:
            kept.append((start, end))
        elif end > kept[-1][1]:
            raise Unsure
    return kept


def whole_encoding(page: Page, data: bytes) -> str:
    """The encoding that the whole page would be read in. The parser says, from its start."""
    start = parse_html5(Page(page.name, data[:1024], encoding=page.encoding))
    if start.encoding_confidence != "certain":
        if declared := DECLARED.search(data):
            start = parse_html5(Page(page.name, data[: declared.end()]))
            if start.encoding_confidence != "certain":
                raise Unsure
        else:
            try:
                data.decode()
            except UnicodeDecodeError:
                raise Unsure from None
            return "utf-8"
    return start.encoding or "utf-8"


def parse_slices(page: Page, data: bytes, spans: Sequence[Span]) -> Slices:
    """Each span must be one whole element. `data` is the page's bytes, or its text in UTF-8."""
    doctype = DOCTYPE.match(data)  # in quirks mode, a table does not close a paragraph
    pieces = [doctype[1] if doctype else b"", SURROUNDINGS, FENCE]
    for start, end in spans:
        if not (tag := START_TAG.match(data, start)):
            raise Unsure
        before, after = CONTEXTS.get(tag[1].lower(), (b"", b""))
        if before.startswith(b"<table") and not is_in_table(data, start, tag[1].isupper()):
            raise Unsure
        pieces += before, EDGE, data[start:end], EDGE, after, FENCE
    markup = b"".join(pieces)
    is_plain = isinstance(page.content, str) or markup.isascii()
    encoding = "utf-8" if is_plain else whole_encoding(page, data)
    html = parse_html5(Page(page.name, markup, encoding=encoding)).root
    root = html and html.select_one("span")
    edges = root.select("[slice-edge]") if root else []
    if root is None or len(edges) != 2 * len(spans):
        raise Unsure
    tops = []
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        top = first.next_sibling
        if type(top) is not Element or top.next_sibling != last:
            raise Unsure
        tops.append(top)
    return Slices(tidy(root), tops)
