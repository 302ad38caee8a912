"""Text with its digits and marks as ASCII has them."""

from __future__ import annotations

import re

DIGIT = re.compile(r"\d")
# Marks of writing direction, and the space of no width.
UNSEEN = r"[\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]"


def plain_digits(text: str) -> str:
    """The text with ASCII digits, spaces and marks, and each character still in its place."""
    if text.isascii() and text.isprintable():
        return text
    return re.sub(rf"[^\S ]|{UNSEEN}|(?![0-9])\d|[‐-–−－’ʼ，．／：٫٬،⹁]", _plain_character, text)


def _plain_character(match: re.Match[str]) -> str:
    character = match[0]
    if character.isdecimal():
        return str(int(character))
    if not character.isprintable():
        return " "
    return dict(zip("’ʼ，．／：٫٬،⹁", "'',./:.,,,", strict=True)).get(character, "-")
