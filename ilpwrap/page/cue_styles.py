"""How a page sets a text that names a value."""

from __future__ import annotations

import re
from enum import IntEnum
from itertools import islice, takewhile

from turbohtml import Element, Text

from ilpwrap.page.cues import COLONS, first_text
from ilpwrap.page.nodes import ancestors, is_shown_text, parent
from ilpwrap.page.texts import HEADINGS

LEADING_CUE = re.compile(r"([^\W\d_][^:：]{1,30})(?:: |：)(.+)")
CUE_CLASS = re.compile(r"label|(?<![a-z])(?:key|term|caption)(?![a-z])", re.I)


class CueStyle(IntEnum):
    """The surest first."""

    MARKED = 0  # by a colon, or by its element
    ALONE = 1  # in its cell or line
    HEADING = 2
    LINK = 3
    PROSE = 4


def is_set_as_cue(node: Text) -> bool:
    """Whether it has a colon, or stands in an element that is meant for names."""
    after = next_text(node)
    if node.data.rstrip().endswith(COLONS) or (after and after.data.lstrip().startswith(COLONS)):
        return True
    own = own_elements(node)
    names = " ".join(element.attr("class") or "" for element in own[:2])
    return any(each.tag in ("th", "dt", "label") for each in own) or bool(CUE_CLASS.search(names))


def ends_as_cue(text: str) -> bool:
    """Whether it is words and then a colon or an equals sign."""
    return re.search(r"^[^\W\d].*[:：=]\W?$", text) is not None


def own_elements(node: Text) -> list[Element]:
    """Those that hold the text and not the next one."""
    holders = set(ancestors(after)) if (after := next_text(node)) else set()
    return list(takewhile(lambda each: each not in holders, ancestors(node)))


def style_of(node: Text) -> CueStyle:
    if is_set_as_cue(node):
        return CueStyle.MARKED
    own = own_elements(node)
    tags = {element.tag for element in own}
    # A cue has its cell or line to itself, and opens the row that holds its value.
    top = own[-1] if own else node
    if top.text.strip() != node.data.strip():
        return CueStyle.PROSE
    if tags & HEADINGS:
        return CueStyle.HEADING
    row = parent(top)
    is_pair = (
        row is not None
        and first_text(row) == node.data
        and len(list(islice(filter(is_shown_text, row.descendants), 7))) < 7
    )
    if is_pair or tags & {"td", "b", "strong"}:
        return CueStyle.LINK if tags & {"a", "button"} else CueStyle.ALONE
    return CueStyle.PROSE


def next_text(node: Text) -> Text | None:
    return next(filter(is_shown_text, node.following), None)
