"""JavaScript's literals as data. Nothing is run: a name that is not known has no value."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from ilpwrap.sources.json_pages import DECODER

STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
COMMENT = r"//[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?"
BRACKET = re.compile(rf"{STRING}|{COMMENT}|(?P<opens>[\[{{(])|(?P<closes>[\]}})])", re.S)
# A string, with any that are added to it; a comment; or a value that is a name or a call.
PIECE = re.compile(
    rf"(?P<strings>(?:{STRING})(?:\s*+\+\s*+(?:{STRING}))*+)|{COMMENT}"
    r"|(?<=[:,\[])\s*+(?P<name>!\d|void 0|(?:new )?[A-Za-z_$][\w$.]*+"
    rf"(?:\((?:[^()'\"`]|{STRING}){{0,200}}+\))?)(?=\s*+(?:[,\]}}]|/[/*]))",
    re.S,
)
ESCAPE = re.compile(r"\\(?:x(\w\w)|u\{(\w{1,6})\}|u(\w{4})|(\r\n|.))", re.S)
CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "b": "", "f": "", "v": "", "\n": "", "\r\n": ""}
KNOWN = {"true": True, "!0": True, "false": False, "!1": False}


def end_of(code: str, start: int) -> int | None:
    """Just past the bracket that closes the one at `start`."""
    depth = 0
    for found in BRACKET.finditer(code, start):
        depth += bool(found["opens"]) - bool(found["closes"])
        if not depth:
            return found.end()
    return None


def literal(code: str, names: Mapping[str, object] | None = None) -> object:
    """An object or a list, where `names` have these values. Raises ValueError."""
    import chompjs

    def as_json(piece: re.Match[str]) -> str:
        if piece["strings"]:
            return json.dumps("".join(map(unquoted, re.findall(STRING, piece[0], re.S))))
        name = piece["name"]
        return json.dumps((names or {}).get(name, KNOWN.get(name))) if name else " "

    # chompjs would take a name for a string, and knows few of JavaScript's escapes.
    return chompjs.parse_js_object(PIECE.sub(as_json, code), loader=DECODER.decode)


def unquoted(string: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if digits := escape[1] or escape[2] or escape[3]:
            return chr(int(digits, 16))
        return CONTROLS.get(escape[4], escape[4])

    return ESCAPE.sub(character, string[1:-1])
