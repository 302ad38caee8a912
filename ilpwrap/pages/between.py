"""What the markup before a slice can do to it, told without parsing that markup."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise

from ilpwrap.pages.scanning import Hiders, Unsure
from ilpwrap.pages.slices import START_TAG, element_end, is_in_table

# Left open, one of these is opened again inside each later block.
FORMATTING = frozenset("a b big code em font i nobr s small strike strong tt u".split())
LINKS = frozenset({"a"})
# The parser opens such an element again before these, and never inside a cell.
SHIELDS = frozenset(
    "span label time img input meta link script title table tbody tr td th".split()
).union(FORMATTING)
LINK = re.compile(rb"<a[\s/>]", re.I).search
LINK_TAG = re.compile(rb"</?a[\s/>]", re.I).search
TABLE_TAG = re.compile(rb"<(/?)(?:(table)|t[dhr])[\s/>]", re.I)
TABLE_END = re.compile(rb"</t(?:able|[dhr])", re.I).search
MOST_SUSPECTS = 60
FURTHEST_CELL = 3000  # bytes back to its start
SHORT_WAY = 4000  # bytes
EQUALS = ord("=")


@cache
def suspects(tags: frozenset[str]) -> Callable[[bytes, int, int], re.Match[bytes] | None]:
    """Finds a start tag whose end tag does not plainly follow."""
    names, initials = "|".join(sorted(tags)), "".join(sorted({tag[0] for tag in tags}))
    plain = r"[^<]*+(?:<(?!/?(?:\1|t[dhr]|table)[\s/>]|!--|script)[^<]*+)*+"
    start = rf"<(?=[{initials}{initials.upper()}])"
    return re.compile(rf"{start}(?i:({names})(?=[\s/>])(?!{plain}</\1[\s>]))".encode()).search


def check_closed(data: bytes, tags: frozenset[str], starts: list[int], hiders: Hiders) -> None:
    """Unsure if an element with one of the tags may be left open at one of the rising offsets."""
    checked, looked_at, search = 0, 0, suspects(tags)
    fresh, ahead = 0, hiders.fork()
    for previous, start in pairwise([0, *starts]):
        if fresh and not TABLE_TAG.search(data, previous, start):
            fresh = previous
        else:
            fresh = fresh_start(data, tags, previous, start, ahead)
        at, passing = (fresh, ahead.fork()) if fresh else (checked, hiders)
        while found := search(data, at, start):
            if (looked_at := looked_at + 1) > MOST_SUSPECTS:
                raise Unsure
            if hider := passing.at(found.start()):
                at = hider.end
            elif ends_before(data, found.start(), start, passing):
                at = found.end()
            else:
                raise Unsure
        if not fresh:
            checked = max(at, start)


def fresh_start(data: bytes, tags: frozenset[str], least: int, at: int, hiders: Hiders) -> int:
    """An offset past `least` from before which no open element can reach `at`, or else 0."""
    if at - least < SHORT_WAY:
        return 0
    # A link ends those before it, unless it stands in a table of its own.
    link = data.rfind(b"<a ", least, at) if tags == LINKS else -1
    if link >= 0 and not TABLE_END(data, link, at):
        return 0 if hiders.at(link) else link
    cell = data.rfind(b"<td", at - SHORT_WAY, at)
    if cell >= 0 and len(TABLE_TAG.findall(data, cell, at)) == 1 and TABLE_TAG.match(data, cell):
        return cell if is_in_table(data, cell, False) and not hiders.at(cell) else 0
    return 0


def ends_before(data: bytes, at: int, limit: int, hiders: Hiders) -> bool:
    """Whether the element is ended by the end of its cell, by a later link or by its end tag."""
    if not (tag := START_TAG.match(data, at)):
        return False
    hiders = hiders.fork()
    edge = TABLE_TAG.search(data, at, limit)
    link = tag[1] in b"aA" and LINK(data, tag.end(), edge.start() if edge else limit)
    if link:
        return not hiders.at(link.start())
    if edge and (edge[1] or not edge[2]) and is_in_cell(data, at):
        return not hiders.at(edge.start())
    end = element_end(data, tag)
    if end > limit or hiders.at(end - 1):
        return False
    # An end tag in a cell ends nothing outside the table.
    return not sum(-1 if slash else 1 for slash, table in TABLE_TAG.findall(data, at, end) if table)


def is_in_cell(data: bytes, at: int) -> bool:
    tags = list(TABLE_TAG.finditer(data, max(0, at - FURTHEST_CELL), at))
    if not tags or tags[-1][0][:-1].lower() not in (b"<td", b"<th", b"</table"):
        return False
    return is_in_table(data, at, tags[-1][0].isupper())


def is_in_attribute(data: bytes, at: int) -> bool:
    """Whether the last quote of either kind opens a value. A value may also end in "="."""
    for quote in b"\"'":
        last = data.rfind(quote, 0, at)
        if last > 0 and data[last - 1] == EQUALS:
            tag = START_TAG.match(data, data.rfind(b"<", 0, last))
            if not tag or not last < tag.end() <= at or tag[0].count(quote) % 2:
                return True
    return False
