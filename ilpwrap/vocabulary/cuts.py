"""Cutting a value out of a text. An empty result means that there is none."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from ilpwrap.page.shapes import CURRENCY

# Every repeat is possessive and every start is guarded, so no page can make these backtrack.
TOKENS = {
    "number": r"(?<!\d)\d++(?:[.,]\d++)*+",
    # With its sign and currency, and any suffix, so that `to_number` can judge the whole of it.
    "amount": r"(?<!\S)(?:[-−–][^\s\d]{0,5}+ )?[^\s\d]*+\d"
    r"(?:[^\s,;]|[,;](?=\S)|(?<=\d) (?=\d{3}(?!\d)))*+",
    "digits": r"(?<!\d)\d++",
    "year": r"(?<!\d)[12]\d{3}(?!\d)",
    "currency": rf"[{CURRENCY}]",
    "price": rf"[{CURRENCY}] ?\d++(?:[.,]\d++)*+|(?<![\d.,])\d++(?:[.,]\d++)*+ ?[{CURRENCY}](?!\d)",
    "code": r"(?<!\S)[^\s\d]*+\d\S*+",  # a word with a digit in it
    "word": r"\S++",
    "letters": r"[^\W\d_]++",
}


def delimited(text: str, left: str, right: str) -> str:
    """An empty delimiter stands for the start, or the end, of the text."""
    if left:
        text = text.partition(left)[2]
    if not right:
        return text.strip()
    value, found, _ = text.partition(right)
    return found and value.strip()


def until(text: str, right: str) -> str:
    return text.partition(right)[0].strip() if right else text


def after_last(text: str, left: str) -> str:
    return text.rpartition(left)[2].strip() if left and left in text else ""


def before_last(text: str, right: str) -> str:
    return text.rpartition(right)[0].strip() if right else ""


def split(text: str, separator: str) -> list[str]:
    pieces = text.split(separator) if separator else [text]
    return [value for piece in pieces if (value := piece.strip())]


@cache
def token_search(kind: str) -> re.Pattern[str]:
    return re.compile(TOKENS[kind])


def token(text: str, kind: str, number: int) -> str:
    """Tokens count from 1, and from -1 at the end."""
    if kind not in TOKENS:
        return ""
    if number == 1:
        return first[0] if (first := token_search(kind).search(text)) else ""
    found: list[str] = token_search(kind).findall(text)
    index = number - 1 if number > 0 else number
    return found[index] if number and -len(found) <= index < len(found) else ""


@lru_cache(maxsize=256)
def pattern_search(shape: str) -> re.Pattern[str]:
    pieces = {"9": r"(?<!\d)\d++", "A": r"(?<![^\W\d_])[^\W\d_]++"}
    return re.compile("".join(pieces.get(mark) or re.escape(mark) for mark in shape))


def pattern(text: str, shape: str) -> str:
    found = pattern_search(shape).search(text)
    return found[0].strip() if found else ""


def before_pattern(text: str, shape: str) -> str:
    found = pattern_search(shape).search(text)
    return text[: found.start()].strip() if found else ""


def contains(text: str, part: str) -> bool:
    return part in text
