"""A column's cells as numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal

from ilpwrap.containers import spread
from ilpwrap.vocabulary.numbers import NUMBER_FORMATS, read_number

_PLAIN = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
_SAMPLE = 300


def is_plain_number(text: str) -> bool:
    return _PLAIN.fullmatch(text) is not None


def numbers_of(texts: Iterable[str]) -> dict[str, Decimal]:
    """Each text that holds one number, such as "$1,299", in the format that fits most of them.

    So "1.299" is a thousand and more beside "2.499,50", and little more than one beside "2.5".
    """
    distinct = list(dict.fromkeys(texts))
    marked = spread(
        [text for text in distinct if re.search(r"\d[.,' \xa0\u202f]\d", text)], _SAMPLE
    )
    best = max(NUMBER_FORMATS, key=lambda f: sum(read_number(t, f) is not None for t in marked))
    is_plain = NUMBER_FORMATS[best][1] == "."
    read = (
        Decimal(text) if is_plain and is_plain_number(text) else read_number(text, best)
        for text in distinct
    )
    return {text: number for text, number in zip(distinct, read, strict=True) if number is not None}
