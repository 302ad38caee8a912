"""Prolog's tokens and brackets, and what a quoted text or a number stands for."""

from __future__ import annotations

import re
from functools import cache

from lark import Lark

_ESCAPE = r"\\(?:x[0-9a-fA-F]++\\?+|[0-7]++\\?+|[\s\S])"
_SYMBOL = r"[-+*\/\\^<>=~:.?@#&$]"
_NUMBER = (
    rf"0'(?:{_ESCAPE}|''|[^'\n])|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+"
    r"|[0-9]++(?:_[0-9]++)*+(?:\.[0-9]++(?:Inf|NaN)?)?(?:[eE][-+]?[0-9]++)?"
)


def _quoted(quote: str) -> str:
    return rf"{quote}(?:[^{quote}\\\n]++|{quote}{quote}|{_ESCAPE})*+{quote}"


# Whether a name is an operator depends on its neighbours, which no LALR grammar can say.
# So the grammar finds the brackets, and the reader applies the operators' priorities.
_GRAMMAR = rf"""
start: clause*
clause: _items END
brackets: OPEN _items? CLOSE
_items: (TOKEN | brackets)+
END.2: /\.(?=\s|%|\Z)/
TOKEN: /[^\W\d]\w*|[,|!;]|{_quoted('"')}|{_NUMBER}|{_quoted("'")}|(?!\/\*){_SYMBOL}+/
OPEN: /[(\[{{]/
CLOSE: /[)\]}}]/
LAYOUT.3: /(?:\s+|%.*|\/\*[\s\S]*?\*\/)+/
%ignore LAYOUT
"""
_CHARACTERS = dict(zip("abefnrstv\\'\"`", "\a\b\x1b\f\n\r \t\v\\'\"`", strict=True)) | {"\n": ""}


@cache
def parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", maybe_placeholders=False)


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
