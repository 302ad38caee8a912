"""What a column holds, so that its cells are compared as that: text, numbers, dates or codes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from math import isnan
from typing import Literal, NamedTuple

import numpy as np

from ilpwrap.containers import LazyDict, spread
from ilpwrap.mediate.dates import dates_of
from ilpwrap.mediate.join.vectors import Array
from ilpwrap.mediate.numbers import currency_in, numbers_of
from ilpwrap.mediate.words import folded

Kind = Literal["text", "number", "date", "position", "code"]

NEARLY_ALL = 0.9
SPELLED_PLACES = 3  # of a degree, that is about 100 metres
SAMPLE = 50  # cells
LEAST_FILLER = 8  # rows that share a cell, in a column where most rows have one of their own
PLACEHOLDER = re.compile(
    r"(?i)\W*(?:n\W?/\W?a|n\.a|#?na|nan|none|null|nil|unknown|undefined|unspecified|missing|tb[acd]"
    r"|(?:not|no) (?:applicable|available|given|known|listed|provided|set|specified|stated|data)"
    r"|unbekannt|k\. ?a|keine angabe|inconnue?|desconocid[oa]|sconosciut[oa]|onbekend|不明|未知"
    r"|x{3,}|(?:0\W?){6,}|(?:9\W?){8,})?\W*"
)
LONGEST_PLACEHOLDER = 20  # characters
DEGREES = r"([-+]?\d{1,3}\.\d{2,})"
POSITION = re.compile(rf"\W?{DEGREES}(?:[,;] ?| ){DEGREES}\W?")
DATE = re.compile(r"(?=.*\d\D+\d)(?:.{0,25}\d{4}.{0,25}|\d\d?([-/.])\d\d?\1\d\d)")
DECIMAL = re.compile(r"-?\d+\.\d+(?:[eE][-+]?\d\d?)?")
AMOUNT = re.compile(r"\W{0,2}[A-Z]{0,3} ?\d[\d.,' \xa0]{0,11}(?<!\d{6}) ?[^\W\d]{0,3}\W?")
PHONE_HEADER = re.compile(r"(?i)phone|\btel|mobil|\bcell|\bfax")
POSTCODE = re.compile(r"0\d+|\d{5}")
CODE = re.compile(
    r"\+?(?:\d[ ()./-]{0,2}){6,}[xX]?|\(\d+\)[\d -]+"  # an ISBN, or a telephone's number
    r"|[^\s@]+@[^\s@]+\.\w+"
    r"|(?=[\w./-]*\d)(?=[\w./-]*[A-Za-z])[A-Za-z\d][\w./-]{3,}"
)


class Column(NamedTuple):
    name: str
    kind: Kind
    texts: Sequence[str]  # as they are compared, with one spelling for each date or code
    points: Array | None = None  # a row for each number, date or position, and NaN for any other
    currencies: Sequence[str] = ()
    is_contact: bool = False  # its codes reach a person, and a whole household may share one


def without_placeholders(texts: Sequence[str]) -> list[str]:
    """Return the cells with an empty one for each that only says that there is no value."""
    short = (text for text in set(texts) if len(text) <= LONGEST_PLACEHOLDER)
    placeholders = set(filter(PLACEHOLDER.fullmatch, short))
    return ["" if text in placeholders else text for text in texts]


def without_filler(texts: Sequence[str]) -> Sequence[str]:
    """Return the cells without those that many rows share, if the rest are each a row's own."""
    counts = Counter(filter(None, texts))
    least = max(LEAST_FILLER, len(texts) // 100)
    filler = {text for text, count in counts.items() if count >= least}
    others = [count for text, count in counts.items() if text not in filler]
    is_otherwise_key = others.count(1) > NEARLY_ALL * sum(others)
    if filler and is_otherwise_key and len(others) > least * len(filler):
        return ["" if text in filler else text for text in texts]
    return texts


def read_column(name: str, texts: Sequence[str]) -> Column:
    sample = spread(list(filter(None, texts)), SAMPLE)

    def are_all(*patterns: re.Pattern[str]) -> bool:
        count = sum(any(pattern.fullmatch(text) for pattern in patterns) for text in sample)
        return count >= NEARLY_ALL * len(sample) > 0

    if are_all(POSITION):
        return positions(name, texts)
    if are_all(DATE) and len(dates_of(sample)) >= NEARLY_ALL * len(set(sample)):
        return dates(name, without_filler(texts))
    if are_all(DECIMAL, AMOUNT) and not are_all(POSTCODE):
        return amounts(name, texts)
    if are_all(CODE, POSTCODE):
        spelled = LazyDict(bare_code)
        codes = without_filler([spelled[text] for text in texts])
        is_contact = bool(PHONE_HEADER.search(name)) or any("@" in text for text in sample)
        return Column(name, "code", codes, is_contact=is_contact)
    return Column(name, "text", without_filler(texts))


def positions(name: str, texts: Sequence[str]) -> Column:
    points = np.full((len(texts), 2), np.nan)
    for row, text in enumerate(texts):
        if position := POSITION.fullmatch(text):
            points[row] = float(position[1]), float(position[2])
    return Column(name, "position", [" ".join(map(rounded, p)) for p in points.tolist()], points)


def rounded(number: float) -> str:
    """Return a number as a word that those very near it share, by which their rows find it."""
    return "" if isnan(number) else f"{round(number, SPELLED_PLACES):.12g}"


def dates(name: str, texts: Sequence[str]) -> Column:
    in_iso, days = dates_of(texts), {}
    for text, iso in in_iso.items():
        with suppress(ValueError):  # it is a month alone
            days[text] = date.fromisoformat(iso[:10]).toordinal()
    points = np.array([[days.get(text, np.nan)] for text in texts], float)
    return Column(name, "date", [in_iso.get(text, text)[:10] for text in texts], points)


def amounts(name: str, texts: Sequence[str]) -> Column:
    numbers = {text: float(number) for text, number in numbers_of(texts).items()}
    points = np.array([numbers.get(text, np.nan) for text in texts]).reshape(-1, 1)
    spelled = {text: rounded(number) for text, number in numbers.items()}
    currencies = list(map(LazyDict(currency_in).__getitem__, texts))
    return Column(name, "number", [spelled.get(text, text) for text in texts], points, currencies)


def bare_code(text: str) -> str:
    """Return a code without its separators and leading zeros, and an ISBN in its long form."""
    code = re.sub(r"[\W_]", "", folded(text))
    if re.fullmatch(r"[0-9]{9}[0-9x]", code) and is_short_isbn(code):
        digits = "978" + code[:9]
        total = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(digits))
        return f"{digits}{-total % 10}"
    return code.lstrip("0")


def is_short_isbn(code: str) -> bool:
    values = (10 if digit == "x" else int(digit) for digit in code)
    return sum(place * value for place, value in enumerate(values, 1)) % 11 == 0
