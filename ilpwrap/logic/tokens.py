"""Prolog's tokens and brackets, and what a quoted text or a number stands for."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from lark import Token
from lark.common import LexerConf, ParserConf
from lark.grammar import NonTerminal, Rule, Terminal
from lark.lexer import PatternRE, TerminalDef
from lark.parser_frontends import ParsingFrontend

Item: TypeAlias = "Token | Brackets"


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
}
_CHARACTERS = dict(zip("abefnrstv\\'\"`", "\a\b\x1b\f\n\r \t\v\\'\"`", strict=True)) | {"\n": ""}


def _append(parts: list[Any]) -> Any:
    parts[0].append(parts[1])
    return parts[0]


# Whether a name is an operator depends on its neighbours, which no LALR grammar can say.
# So the grammar finds the brackets, and the reader applies the operators' priorities.
_GRAMMAR: dict[str, Callable[[list[Any]], Any]] = {
    "start:": list,
    "start: start clause": _append,
    "clause: items END": tuple,
    "items: TOKEN": list,
    "items: brackets": list,
    "items: items TOKEN": _append,
    "items: items brackets": _append,
    "brackets: OPEN CLOSE": lambda parts: Brackets(parts[0], [], parts[1]),
    "brackets: OPEN items CLOSE": Brackets._make,
}


def clause_items(text: str) -> list[tuple[list[Item], Token]]:
    """Each clause's tokens and brackets, and its full stop. Raises lark's errors."""
    return _parser().parse(text)  # type: ignore[no-any-return]


@cache
def _parser() -> Any:
    """Built from objects: to read a grammar's text, lark first builds a far larger parser."""
    actions: dict[Any, Any] = {}
    for line, action in _GRAMMAR.items():
        name, *symbols = line.replace(":", "").split()
        expansion = [Terminal(s) if s in _TERMINALS else NonTerminal(s) for s in symbols]
        actions[Rule(NonTerminal(name), expansion)] = action
    terminals = [
        TerminalDef(name, PatternRE(pattern), priority=-place)
        for place, (name, pattern) in enumerate(_TERMINALS.items())
    ]
    lexing = LexerConf(terminals, re, ignore=["LAYOUT"], skip_validation=True)
    parsing = ParserConf(list(actions), actions, ["start"])
    lexing.lexer_type, parsing.parser_type = "basic", "lalr"
    return ParsingFrontend(lexing, parsing, None)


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
