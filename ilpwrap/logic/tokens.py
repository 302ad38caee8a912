"""Prolog's tokens and brackets, and what a quoted text or a number stands for."""

from __future__ import annotations

import re
from typing import NamedTuple, TypeAlias

Item: TypeAlias = "Token | Brackets"


class Token(str):
    value: str
    line: int
    start_pos: int
    end_pos: int


class Misplaced(Exception):
    def __init__(self, token: Token, message: str) -> None:
        super().__init__(message)
        self.line = token.line


class Stray(Exception):
    """Its arguments are the line and the offset of a character that starts no token."""


class Brackets(NamedTuple):
    opening: Token
    items: list[Item]
    closing: Token


_ESCAPE = r"\\(?:x[0-9a-fA-F]++\\?+|[0-7]++\\?+|[\s\S])"
_SYMBOL = r"[-+*/\\^<>=~:.?@#&$]"
_NUMBER = (
    rf"0'(?:{_ESCAPE}|''|[^'\n])|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+"
    r"|[0-9]++(?:_[0-9]++)*+(?:\.[0-9]++(?:Inf|NaN)?)?(?:[eE][-+]?[0-9]++)?"
)


def _quoted(quote: str) -> str:
    return rf"{quote}(?:[^{quote}\\\n]++|{quote}{quote}|{_ESCAPE})*+{quote}"


_TERMINALS = {  # the first that matches wins
    "LAYOUT": r"(?:\s+|%.*|/\*[\s\S]*?\*/)++",
    "OPEN": r"[(\[{]",
    "CLOSE": r"[)\]}]",
    "END": r"\.(?=\s|%|\Z)",
    "TOKEN": "|".join(
        (r"[^\W\d]\w*", "[,|!;]", _quoted('"'), _NUMBER, _quoted("'"), rf"(?!/\*){_SYMBOL}+")
    ),
    "STRAY": r"[\s\S]",
}
_TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _TERMINALS.items()))
_UNCLOSED = "a bracket is not closed"
_CHARACTERS = dict(zip("abefnrstv\\'\"`", "\a\b\x1b\f\n\r \t\v\\'\"`", strict=True)) | {"\n": ""}


def clause_items(text: str) -> list[tuple[list[Item], Token]]:
    """Each clause's tokens and brackets, and its full stop. Raises Stray or Misplaced.

    Whether a name is an operator depends on its neighbours, so that is left to the reader.
    """
    clauses = []
    items: list[Item] = []
    around: list[tuple[Token, list[Item]]] = []  # each open bracket, and the items before it
    line = 1
    for found in _TOKEN.finditer(text):
        kind, value = found.lastgroup, found[0]
        if kind == "STRAY":
            raise Stray(line, found.start())
        if kind != "LAYOUT":
            token = Token(value)
            token.value, token.line, (token.start_pos, token.end_pos) = value, line, found.span()
        line += value.count("\n")
        if kind == "TOKEN":
            items.append(token)
        elif kind == "OPEN":
            around.append((token, items))
            items = []
        elif kind == "CLOSE":
            if not around:
                raise Misplaced(token, f"the bracket {token} closes nothing")
            inside, (opening, items) = items, around.pop()
            items.append(Brackets(opening, inside, token))
        elif kind == "END":
            if around or not items:
                raise Misplaced(token, _UNCLOSED if around else "a full stop ends nothing")
            clauses.append((items, token))
            items = []
    if around or items:
        raise Misplaced(token, _UNCLOSED if around else "a full stop is missing")
    return clauses


def unquote(token: str) -> str:
    """The text between the quotes. Raises ValueError for an unknown escape."""
    quote, text = token[0], token[1:-1]
    if "\\" not in text:
        return text.replace(quote * 2, quote)
    unicode = r"\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}"
    return re.sub(f"{quote}{quote}|{unicode}|{_ESCAPE}", _unescape, text)


def _unescape(match: re.Match[str]) -> str:
    code = match[0][1:]
    if code in _CHARACTERS:
        return _CHARACTERS[code]
    try:
        digits = code.removesuffix("\\")
        return chr(int(digits[1:], 16) if code[0] in "xuU" else int(digits, 8))
    except (ValueError, OverflowError):
        raise ValueError(
            f"a backslash before {code[:12]!r} is no escape. Write a backslash itself as \\\\"
        ) from None


def number(token: str) -> int | float:
    """Raises ValueError for a number that Prolog would refuse, or that is too long."""
    if token.startswith("0'"):
        character = unquote(f"{token[1:]}'")
        if len(character) != 1:
            raise ValueError("0' needs one character after it")
        return ord(character)
    if token.endswith(("Inf", "NaN")):
        return float(token[-3:])
    try:
        if token[1:2] in ("x", "o", "b"):
            return int(token, 0)
        if token.replace("_", "").isdigit():
            return int(token)
        if float(token) != float("inf"):
            return float(token)
    except ValueError:
        pass
    raise ValueError(f"the number {token[:20]} is too large")
