"""The template inside a text: the words and separators that all of a column's values share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from ilpwrap.discovery.slots import Slot
from ilpwrap.page.cues import LETTER
from ilpwrap.page.shapes import CURRENCY, SHAPES
from ilpwrap.page.survey import fixed_columns, is_preformatted
from ilpwrap.page.texts import collapse

SHARED = 0.9
LONGEST_SPLIT = 150
MOST_PARTS = 4
EDGES = " :：|,;•·–—"
DIVIDERS = (" | ", " · ", " • ")  # never inside a value
JOINTS = (" - ", " – ", " — ", "; ", ", ", " / ", " (")  # may be
AMOUNT = re.compile(r"(?P<before>[^\d/]{0,12})(?P<amount>\d(?:[\d.,]*\d)?)(?P<after>\D{0,20})")
MOMENT = re.compile(
    r"(?P<before>)(?P<date>\d{1,4}[-/.]\d\d?[-/.]\d{1,4}),? (?P<time>\d\d?:\d\d.{0,12})(?P<after>)"
)
SIGN = re.compile(f"[{CURRENCY}]")
BRACKETED = re.compile(r"\(([^()]+)\)|\[([^\[\]]+)\]")


def trimmed(column: Slot) -> Iterator[Slot]:
    """The column without its template, and the parts that a separator sets apart in it."""
    if column.first.piece.kind not in ("text", "whole"):
        yield column
        return
    parts = list(spaced_parts(column))
    for part in parts:
        yield from without_template(part)
    if all(part.is_part for part in parts):
        yield from without_template(column)


def spaced_parts(column: Slot) -> Iterator[Slot]:
    """The fixed columns of a line in a <pre>, or the lines that the source sets a text in."""
    if column.many or column.first.cue or column.first.piece.kind != "text":
        return
    is_table = is_preformatted(column.first.piece.holder)
    rows = [
        (entry, fixed_columns(node) if is_table else re.split(r"\s*\n\s*", node.text.strip()))
        for entry in column.entries
        for node in (entry.piece.node,)
    ]
    size, times = Counter(len(row) for _, row in rows).most_common(1)[0]
    if 1 < size <= (20 if is_table else 3) and times >= 0.6 * len(rows) and len(rows) > 4:
        for at in range(size):
            found = [e._replace(value=collapse(row[at])) for e, row in rows if len(row) == size]
            yield replace(column, entries=found, is_part=not is_table)


def without_template(column: Slot) -> Iterator[Slot]:
    column = without_shared_words(rewritten(column, bare))
    if not column.entries:
        return
    values = [entry.value for entry in column.entries]
    if column.many or column.variety < 3 or max(map(len, values)) > LONGEST_SPLIT:
        yield column
        if not column.many and all(map(SHAPES["price"].fullmatch, values)):
            yield from amounts(column)
        return
    separator, size = shared_separator(values)
    if separator not in DIVIDERS:
        yield column
        yield from amounts(column)
    for at in range(size):
        part = rewritten(column, lambda value, at=at: part_of(value, separator, at, size))  # type: ignore[misc]
        part = without_shared_words(
            replace(part, is_part=column.is_part or separator not in DIVIDERS)
        )
        if part.entries:
            yield part
            yield from amounts(part)


def amounts(column: Slot) -> Iterator[Slot]:
    """The number, where all values have the same unit; the two halves of a date with a time."""
    for form in (AMOUNT, MOMENT):
        found = [form.fullmatch(entry.value) for entry in column.entries]
        units = Counter(form.sub(r"\g<before>\g<after>", each[0]) for each in found if each)
        is_shared = max(units.values(), default=0) >= SHARED * len(found)
        if is_shared and (form is MOMENT or "" not in units):
            is_price = SIGN.search(units.most_common(1)[0][0]) is not None
            for name in ("amount",) if form is AMOUNT else ("date", "time"):
                entries = [
                    entry._replace(value=each[name])
                    for entry, each in zip(column.entries, found, strict=True)
                    if each
                ]
                yield replace(column, entries=entries, is_part=True, suffix=name, is_price=is_price)
            if is_price:
                signs = [
                    entry._replace(value=sign[0])
                    for entry in column.entries
                    if (sign := SIGN.search(entry.value))
                ]
                yield replace(column, entries=signs, is_part=True, suffix="currency", is_price=True)


def rewritten(column: Slot, change: Callable[[str], str]) -> Slot:
    changed = (entry._replace(value=change(entry.value)) for entry in column.entries)
    return replace(column, entries=[entry for entry in changed if LETTER.search(entry.value)])


def bare(value: str) -> str:
    value = value.strip(EDGES).removeprefix("- ").removesuffix(" -")
    found = BRACKETED.fullmatch(value)
    return (found[1] or found[2]).strip() if found else value


def shared_separator(values: list[str]) -> tuple[str, int]:
    """The first that cuts nearly all values into as many parts, and that number."""
    for separator in DIVIDERS + JOINTS:
        count, times = Counter(value.count(separator) for value in values).most_common(1)[0]
        if 0 < count < MOST_PARTS and times >= SHARED * len(values):
            is_date = separator == ", " and re.search(r"\d, \d{4}\b", values[0])
            if not is_date:
                return separator, count + 1
    return "", 0


def part_of(value: str, separator: str, at: int, size: int) -> str:
    parts = value.split(separator)
    if len(parts) != size:
        return ""
    return bare(parts[at].removesuffix(")") if separator == " (" and at else parts[at])


def without_shared_words(column: Slot) -> Slot:
    """Units and short words may belong to the value, so only what reads as a phrase is cut."""
    values = list({entry.value for entry in column.entries})
    if len(values) < 3:
        return column
    lead = shared_words([value.split() for value in values])
    tail = shared_words([value.split()[::-1] for value in values])[::-1]
    left, right = " ".join(lead), " ".join(tail)
    rests = [value.removeprefix(left).strip() for value in values]
    is_lead = (
        left.endswith((":", ".", "#", "-", "|"))
        or left.islower()
        or left.lower() == "by"
        or all(re.search(r"^\W*\d|\d{4}$", rest) for rest in rests)
    )
    left = left + " " if left and is_lead and not re.search(r"\d", left) else ""
    right = " " + right if tail and not LETTER.search(tail[0]) else ""
    if not left and not right:
        return column
    cut = rewritten(column, lambda value: bare(value.removeprefix(left).removesuffix(right)))
    return replace(cut, hint=left or column.hint)


def shared_words(rows: list[list[str]]) -> list[str]:
    shared: list[str] = []
    least = SHARED * len(rows)
    while rows := [row for row in rows if len(row) > len(shared) + 1]:
        word, times = Counter(row[len(shared)] for row in rows).most_common(1)[0]
        if times < least:
            break
        rows = [row for row in rows if row[len(shared)] == word]
        shared.append(word)
    return shared
