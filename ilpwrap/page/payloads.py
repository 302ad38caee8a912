"""The data that Next.js and Nuxt send with a page, decoded to plain values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ilpwrap.page.literals import STRING, end_of, literal
from ilpwrap.sources.json_pages import DECODER

FLIGHT = "__next_f"
FLIGHT_CHUNK = re.compile(rf'{FLIGHT}\.push\(\[\s*+1\s*+,\s*+(?=")')
FLIGHT_ROW = re.compile(rb"([\da-f]*+):(?:T([\da-f]++),|([^\n]*+)\n?)")
NUXT_CALL = re.compile(r"__NUXT__\s*+=\s*+\(function\s*+\(([\w$,\s]*+)\)\s*+(?=\{)")
NUXT_RETURN = re.compile(rf"{STRING}|\breturn\s*+(?=\{{)", re.S)
MOST_REPEATS = 20  # a shared value is written once, and may come to this many times the payload


def flight_rows(scripts: Sequence[str]) -> Iterator[object]:
    """React's stream of rows, which Next.js cuts anywhere and spreads over scripts."""
    chunks = []
    for code in scripts:
        for found in FLIGHT_CHUNK.finditer(code):
            with suppress(ValueError):
                chunks.append(DECODER.raw_decode(code, found.end())[0])
    stream, at = "".join(chunks).encode("utf-8", "replace"), 0
    texts, rows = {}, []
    while row := FLIGHT_ROW.search(stream, at):
        at = row.end()
        if row[2]:  # a long text, after its length in bytes
            at += int(row[2], 16)
            texts["$" + row[1].decode()] = stream[row.end() : at].decode("utf-8", "replace")
        elif row[3].startswith((b"{", b"[")):
            rows.append(row[3].decode("utf-8", "replace"))

    def resolved(value: Any) -> object:
        if type(value) is list:
            return list(map(resolved, value))
        if type(value) is dict:
            return {key: resolved(inner) for key, inner in value.items()}
        if type(value) is not str or not value.startswith("$"):
            return value
        # "$$" is a dollar, "$D" a date and "$n" a big number. The rest refer to other rows.
        return {"$": value[1:], "D": value[2:], "n": value[2:]}.get(value[1:2], texts.get(value))

    for text in rows:
        with suppress(ValueError, RecursionError):
            yield resolved(DECODER.decode(text))


def nuxt_state(code: str) -> object:
    """Nuxt 2 returns its state from a function, whose arguments are the values that repeat.

    Raises ValueError.
    """
    call = NUXT_CALL.search(code)
    if call is None or (body_end := end_of(code, call.end())) is None:
        raise ValueError
    returns = (m.end() for m in NUXT_RETURN.finditer(code, call.end()) if m[0][0] == "r")
    start, given = next(returns, body_end), code.index("(", body_end)
    values = literal(f"[{code[given + 1 : (end_of(code, given) or 0) - 1]}]")
    assert isinstance(values, list)
    names = dict(zip(re.findall(r"[\w$]+", call[1]), values, strict=False))
    return literal(code[start : end_of(code, start)], names)


def unflattened(table: Any) -> object:
    """Nuxt 3 uses devalue: one list of values, in which objects and lists hold places in it.

    Raises ValueError.
    """
    left = MOST_REPEATS * sum(len(e) if type(e) in (dict, list) else 1 for e in table) + 1000
    above: set[int] = set()

    def value_at(place: str) -> object:
        nonlocal left
        if (left := left - 1) < 0:
            raise ValueError
        if (at := int(place)) < 0 or at in above:  # undefined, NaN and the like; or a cycle
            return None
        above.add(at)
        found = built(table[at])
        above.remove(at)
        return found

    def built(entry: Any) -> object:
        if type(entry) is dict:
            return {key: value_at(place) for key, place in entry.items()}
        if type(entry) is not list:
            return entry
        if not entry or entry[0].lstrip("-").isdecimal():
            return list(map(value_at, entry))
        kind, *rest = entry
        if kind in ("Date", "BigInt", "RegExp", "Object", "URL"):
            return rest[0]
        if kind in ("Map", "null"):
            keys = (str(value_at(key)) if kind == "Map" else key for key in rest[::2])
            return dict(zip(keys, map(value_at, rest[1::2]), strict=True))
        return list(map(value_at, rest)) if kind == "Set" else value_at(rest[0])

    try:
        return value_at("0")
    except (LookupError, TypeError, AttributeError):
        raise ValueError from None
