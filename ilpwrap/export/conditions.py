"""The vocabulary's tests as XPath 1.0 with EXSLT's regular expressions, as lxml and parsel run it.

The vocabulary has an XPath only where it is exact. These hold on ordinary markup, and that is
why an export is checked on pages.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from ilpwrap.page.cues import CUE_LEVELS, LETTER
from ilpwrap.page.texts import HEADINGS
from ilpwrap.vocabulary.selectors import xpath_string, xpath_tag

EDGE = r"[\s:：|,•·\-–]*"
HEADER_ROWS = 3  # at the top of a table


def matches(pattern: str, subject: str = ".") -> str:
    return f"re:test(string({subject}), {xpath_string(pattern)})"


def spaced(words: str) -> str:
    return r"\s+".join(map(re.escape, words.split(" ")))


def is_cue(name: str) -> str:
    """With or without its colon, and in the plural."""
    stem = spaced(name[:-1]) + "(?:y|ies)" if name.endswith("y") else spaced(name)
    is_named = matches(rf"^{EDGE}{stem}s?(?:\(s\))?{EDGE}$")
    # A regular expression is a call into Python, which `contains` spares for most nodes.
    return f"contains(., {xpath_string(name.removesuffix('y').partition(' ')[0])}) and {is_named}"


def attribute(name: str) -> str:
    return (
        f"@{name}" if re.fullmatch(r"[a-z][a-z\d-]*", name) else f"@*[name()={xpath_string(name)}]"
    )


def any_tag(tags: frozenset[str]) -> str:
    return " or ".join(f"self::{tag}" for tag in sorted(tags))


def collapsed_is(subject: str, value: str) -> str:
    return matches(rf"^\s*{spaced(value)}\s*$", subject)


def has_stem(name: str, start: str) -> str:
    return matches(rf"(?:^|\s){re.escape(start)}(?:\S*\d|(?<=__|--)\S{{4}})", f"@{name}")


def has_word(subject: str, word: str) -> str:
    return matches(rf"(?<![^\W\d_]){re.escape(word)}(?![^\W\d_])", subject)


# libxml2 stops at the first match only where [1] ends the step.
NEAREST = "[1]/self::node()"
VISIBLE = "not(parent::script or parent::style)"
SHOWN = f"text()[{VISIBLE}][" + matches(r"\S") + "]"
WORDED = f"text()[normalize-space() and {VISIBLE} and {matches(LETTER.pattern)}]"
EMPTY_CELL = (
    "self::*[self::td or self::dd][preceding-sibling::*][not(following-sibling::* or .//img)]"
    "[not(" + matches(r"\S") + ")]"
)
BEFORE = f"preceding::node()[self::{WORDED} or {EMPTY_CELL}]{NEAREST}"
AFTER = f"following::{WORDED}{NEAREST}"
FIRST = f"descendant-or-self::{WORDED}{NEAREST}"
CELL = "ancestor-or-self::*[self::td or self::th][1]"


def columns_before(cell: str) -> str:
    cells = f"{cell}/preceding-sibling::*"
    return f"count({cells}[not(@colspan)]) + sum({cells}/@colspan)"


def column(name: str) -> str:
    top = f"tr[position() <= {HEADER_ROWS}]"
    rows = f"(ancestor::table[1]/{top} | ancestor::table[1]/*[self::thead or self::tbody]/{top})"
    header = f"({rows}/*[{is_cue(name)}])[1]"
    is_below = f"count(.. | {header}/..) = 2"
    return f"{CELL}[{columns_before('.')} = {columns_before(header)}][{is_below}]"


def caption(name: str) -> str:
    is_caption = matches(r"[:：]\s*$|^\s*[:：]")
    is_colon = matches(r"^\s*[:：]")
    named = f"{is_cue(name)} or ({is_colon} and {BEFORE}[{is_cue(name)}])"
    has_colon = "(contains(., ':') or contains(., '：'))"
    nearest = f"preceding::text()[{has_colon} and {VISIBLE} and {is_caption}]{NEAREST}[{named}]"
    # It reaches no further than the element that holds both it and the text after it.
    ending = f"descendant-or-self::{WORDED}[last()][{is_cue(name)} or {is_colon}]"
    return f"{nearest} and ancestor-or-self::node()/preceding-sibling::node()[{ending}]"


def heading(name: str) -> str:
    headings = f"*[{any_tag(HEADINGS)}]"
    earlier = f"self::node()[not(ancestor::{headings})]/preceding::{headings}{NEAREST}"
    return f"(ancestor::{headings}[1] | {earlier})[{is_cue(name)}]"


def under_label(name: str) -> str:
    either = f"{BEFORE}[{is_cue(name)}] or {FIRST}[{is_cue(name)}]"
    return f"ancestor::*[position() <= {CUE_LEVELS}][{either}]"


def siblings(axis: str, number: int, tag: str) -> str:
    """`tag` is empty for a text."""
    return f"count({axis}-sibling::{xpath_tag(tag) if tag else SHOWN}) = {number - 1}"


def word_at(pattern: str, where: str) -> Callable[[str], str]:
    return lambda word: f"{where}[{matches(pattern.format(spaced(word)))}]"


# In order of their cost, since XPath tries a node's conditions from first to last.
CONDITIONS: dict[str, Callable[..., str]] = {
    "attribute": lambda name, value: collapsed_is(attribute(name), value),
    "id_stem": lambda start: has_stem("id", start),
    "class_stem": lambda start: has_stem("class", start),
    "url_word": lambda word: has_word("(@href | @src)[1]", word),
    "under_marker": lambda name, value: f"ancestor::*[{collapsed_is(attribute(name), value)}]",
    "under_stem": lambda start: (
        f"ancestor::*[{has_stem('class', start)} or {has_stem('id', start)}]"
    ),
    "column_number": lambda number: f"{CELL}[{columns_before('.')} = {number - 1}]",
    "text": lambda value: collapsed_is(".", value),
    "has_word": lambda word: f"(self::text() | text())[{has_word('.', word)}]",
    "starts_with": lambda name: f"{FIRST}[{is_cue(name)}]",
    "first_words": word_at(r"^\s*{}(?!\S)", FIRST),
    "row_header": lambda name: f"{CELL}/preceding-sibling::*[last()][{is_cue(name)}]",
    "column": column,
    "label": lambda name: f"{BEFORE}[{is_cue(name)}]",
    "followed_by": lambda name: f"{AFTER}[{is_cue(name)}]",
    "word_before": word_at(r"(?<!\S){}\s*$", BEFORE),
    "word_after": word_at(r"^\s*{}(?!\S)", AFTER),
    "caption": caption,
    "heading": heading,
    "under_label": under_label,
}
