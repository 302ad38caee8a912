"""Scanning a page's source for delimiters, as the `lr` learner's wrappers do.

A pattern is delimiters with a gap between each two: "<b>…</b>…<i>…</i>". Each delimiter is the
first one after the last. A span is an element outside the tree, whose text is a stretch of source.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from turbohtml import Element, Text

from ilpwrap.pages.parse import source_text
from ilpwrap.vocabulary.nodes import Memo, Scope
from ilpwrap.vocabulary.texts import BLOCKS, collapse

GAP = "…"
SPAN = "source-span"
MARKUP = (
    r"(?is:<!--.*?(?:-->|\Z)|<(?P<hidden>script|style)\b.*?(?:</(?P=hidden)\s*+>|\Z)"
    r"|</?(?P<tag>[a-z][\w:-]*+)[^<>]*+>)"
)
ENTITY = r"&(?:#\w++;?|\w++(?:;|(?!=)))"  # as in an attribute, "?a=1&copy=2" has none


def source_of(scope: Scope, memo: Memo) -> str:
    """A span's own source, or else the whole page's."""
    if type(scope) is Element and scope.parent is None and scope.tag == SPAN:
        return scope.text
    if source_of not in memo:
        memo[source_of] = source_text(memo["page"]).replace("\r\n", "\n")
    source: str = memo[source_of]
    return source


def find_in_order(source: str, delimiters: Sequence[str], at: int = 0) -> tuple[int, ...]:
    """Where each delimiter starts; nothing unless all are there."""
    starts = []
    for delimiter in delimiters:
        if (at := source.find(delimiter, at)) < 0:
            return ()
        starts.append(at)
        at += len(delimiter)
    return tuple(starts)


def passes(
    source: str, delimiters: Sequence[str], head: str = "", tail: str = ""
) -> Iterator[tuple[int, ...]]:
    """Kushmerick's execHLRT: skip the head, and scan for the delimiters until the tail is next."""
    if len(delimiters) < 2 or (at := source.find(head)) < 0:
        return
    at, end = at + len(head), -1
    while starts := find_in_order(source, delimiters, at):
        if end < at and (not tail or (end := source.find(tail, at)) < 0):
            end = len(source)
        if end <= starts[0]:
            return
        yield starts
        at = max(starts[-1], starts[0] + 1)  # the last delimiter may open the next record too


def span_within(scope: Scope, bounds: str, pattern: str, memo: Memo) -> list[Element]:
    """`bounds` is "head…tail", and either may be empty."""
    if (key := (span_within, scope, bounds, pattern)) not in memo:
        source, delimiters = source_of(scope, memo), pattern.split(GAP)
        head, _, tail = bounds.partition(GAP)
        found = passes(source, delimiters, head, tail)
        stretches = (source[each[0] : each[-1] + len(delimiters[-1])] for each in found)
        memo[key] = [Element(SPAN, children=[Text(stretch)]) for stretch in stretches]
    spans: list[Element] = memo[key]
    return spans


def span(scope: Scope, pattern: str, memo: Memo) -> list[Element]:
    return span_within(scope, GAP, pattern, memo)


def scan(scope: Scope, pattern: str, memo: Memo) -> str:
    """What the pattern's last gap holds, as text."""
    source, delimiters = source_of(scope, memo), pattern.split(GAP)
    if len(starts := find_in_order(source, delimiters)) < 2:
        return ""
    return plain(source[starts[-2] + len(delimiters[-2]) : starts[-1]])


def plain(source: str) -> str:
    """Without tags, and with entities decoded. A piece of source is no HTML for a parser."""
    if "<" in source:
        source = re.sub(MARKUP, lambda tag: " " * ((tag["tag"] or "").lower() in BLOCKS), source)
    if "&" in source:
        from html import unescape

        source = re.sub(ENTITY, lambda entity: unescape(entity[0]), source)
    return collapse(source)
