"""Words, numbers and years that tell two things apart, however alike the rest is."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ilpwrap.mediate.join.vectors import MOST_CHARACTERS, Array
from ilpwrap.mediate.words import folded

_YEAR = re.compile(r"(?<![\w.,])(?:1[89]|20)\d\d(?![\w]|[.,]\d)")
_DIGITS = re.compile(r"\d+")
_START = re.compile(r"\d+|(?<![^\W\d_])[^\W\d_]{1,3}")  # a number, or a word's first letters
_MARKS = re.compile(r"[^\w\s]|_")
_LONGEST_DATED = 120  # characters; a description names years for many reasons


@lru_cache(maxsize=4096)
def _numbers(name: str) -> tuple[set[str], list[tuple[str, str]]]:
    """Its words, and those with digits by their slot: their letters, or the word beside them."""
    words = _MARKS.sub("", folded(name[:MOST_CHARACTERS])).split()
    slots = []
    for at, word in enumerate(words):
        if word.isdecimal():
            before, after = words[at - 1] if at else "", "".join(words[at + 1 : at + 2])
            slots += [(slot, word) for slot in (f"{before} #", f"# {after}") if len(slot) > 2]
            if at == 0:  # a house's number, however the street is shortened
                slots.append(("#", word))
        elif not word.isalpha():
            slots.append((_DIGITS.sub("#", word), word))
    return set(words), slots


def has_other_number(one: str, other: str) -> bool:
    """As "EOS 5D" and "EOS 6D" have, or "iPhone 12" and "iPhone 13"."""
    (our_words, ours), (their_words, theirs) = _numbers(one), _numbers(other)
    slots = {slot for slot, word in ours if word not in their_words}
    return any(slot in slots and word not in our_words for slot, word in theirs)


def own_words(one: str, other: str) -> tuple[bool, bool]:
    """Return whether each name has a word that the other lacks, and whether each has such a number.

    Words that start alike count as the same, as "Corp" and "Corporation" do.
    """
    ours, theirs = _starts(one), _starts(other)
    if ours <= theirs or theirs <= ours:
        return False, False
    return True, any(map(str.isdecimal, ours - theirs)) and any(map(str.isdecimal, theirs - ours))


def _starts(name: str) -> set[str]:
    return set(_START.findall(folded(name[:MOST_CHARACTERS])))


def year_spans(columns: Sequence[Sequence[str]]) -> Array:
    """Each row's first and last year, or NaN."""
    spans = np.full((len(columns[0]), 2), np.nan)
    for row, cells in enumerate(zip(*columns, strict=True)):
        if years := _YEAR.findall(" ".join([c for c in cells if len(c) < _LONGEST_DATED])):
            spans[row] = int(min(years)), int(max(years))
    return spans


def years_apart(ours: Array, theirs: Array) -> Array:
    apart: Array = np.nan_to_num(np.maximum(ours[:, 0] - theirs[:, 1], theirs[:, 0] - ours[:, 1]))
    return apart
