"""Lining up two tables' columns, and weighing them, on the pairs of rows that clearly match."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ilpwrap.containers import pair_off, spread
from ilpwrap.mediate.join.vectors import Array, Matrix, both, dots
from ilpwrap.mediate.numbers import numbers_of
from ilpwrap.mediate.words import folded

_NUMBER = re.compile(r"\W{0,2}[A-Z]{0,3} ?\d[\d.,' ]{0,9}(?<!\d{6}) ?[^\W\d]{0,3}\W?")
_SERIAL = re.compile(r"(?:\d[ -]?){8,}\w?")  # such as an ISBN: two that are near mean nothing
_WORDS = re.compile(r"[^\W\d]\W* \W*[^\W\d]")
_SHARED = 0.15  # the likeness from which two texts have something in common
_NEARLY_ALL = 0.9
_LEAST_LIFT = 0.1  # of the cosine of two columns' cells, in matches over that in other pairs
_STEPS = 200


@dataclass(frozen=True, eq=False)
class Cells:
    """One column."""

    name: str
    texts: Sequence[str]
    words: Matrix
    trigrams: Matrix
    codes: Matrix

    @cached_property
    def vectors(self) -> Matrix:
        return both(self.words, self.trigrams)

    @cached_property
    def is_filled(self) -> Array:
        found: Array = np.diff(self.words.indptr) > 0
        return found

    @cached_property
    def is_key(self) -> bool:
        """Whether nearly every row has a value of its own, as of titles but not of publishers."""
        return len(set(filter(None, self.texts))) > _NEARLY_ALL * len(self.texts)

    @cached_property
    def sample(self) -> list[str]:
        return spread(list(filter(None, self.texts)), 50)

    @cached_property
    def is_worded(self) -> bool:
        return 2 * sum(bool(_WORDS.search(text)) for text in self.sample) > len(self.sample)

    def is_all(self, pattern: re.Pattern[str]) -> bool:
        count = sum(bool(pattern.fullmatch(text)) for text in self.sample)
        return count >= _NEARLY_ALL * len(self.sample) > 0

    @cached_property
    def amounts(self) -> Array | None:
        """If it holds such things as prices or years, which may be near without being equal."""
        if not self.is_all(_NUMBER):
            return None
        numbers = numbers_of(self.texts)
        return np.array([float(numbers.get(text, "nan")) for text in self.texts])


@dataclass(eq=False)
class ColumnPair:
    left: Cells
    right: Cells
    weight: float = 1.0

    def likeness(self, lefts: Array, rights: Array) -> Array:
        """From 0 to 1, and NaN where a cell is empty."""
        ours, theirs = self.left.amounts, self.right.amounts
        if ours is not None and theirs is not None:
            size = min(len(ours), len(theirs))
            apart = np.abs(ours[:size] - np.roll(theirs[:size], size // 2))
            usual = np.median(apart[apart > 0]) if (apart > 0).any() else 1.0
            near: Array = 1 / (1 + 10 * np.abs(ours[lefts] - theirs[rights]) / usual)
            return near
        found = np.full(len(lefts), np.nan, np.float32)
        filled = self.left.is_filled[lefts] & self.right.is_filled[rights]
        found[filled] = dots(self.left.vectors, self.right.vectors, lefts[filled], rights[filled])
        return found


def lined_up(
    ours: Sequence[Cells], theirs: Sequence[Cells], lefts: Array, rights: Array
) -> list[ColumnPair]:
    """By how much more alike their cells are in these pairs than in others, and by their names."""

    def cosines(rights: Array) -> Array:
        flat = (
            sparse.vstack([each.vectors[rows].reshape(1, -1) for each in columns], format="coo")
            for columns, rows in ((ours, lefts), (theirs, rights))
        )
        one, other = flat
        terms, places = np.unique(np.concatenate([one.col, other.col]), return_inverse=True)
        one, other = (
            sparse.csr_matrix((each.data, (each.row, at)), (each.shape[0], len(terms)))
            for each, at in ((one, places[: one.nnz]), (other, places[one.nnz :]))
        )
        filled = np.array([c.is_filled[lefts] for c in ours], float)
        counts = filled @ np.array([c.is_filled[rights] for c in theirs], float).T
        found: Array = (one @ other.T).toarray() / (counts + 1)
        return found

    lift = np.zeros((len(ours), len(theirs)))
    others = np.roll(rights, len(rights) // 2)
    if len(lefts):
        lift = cosines(rights) - cosines(others) * (len(lefts) > 1)
    for a, b in np.ndindex(lift.shape) if len(lefts) > 1 else ():
        if ours[a].amounts is not None and theirs[b].amounts is not None:
            pair = ColumnPair(ours[a], theirs[b])
            gains = pair.likeness(lefts, rights) - pair.likeness(lefts, others)
            lift[a, b] = np.nansum(gains) / (np.isfinite(gains).sum() + 1)
    names = [[folded(each.name).rpartition(".")[2] for each in side] for side in (ours, theirs)]
    lift += np.equal.outer(*map(np.array, names)) * 2 * _LEAST_LIFT
    order = np.argsort(-lift, axis=None, kind="stable")
    offers = [divmod(int(at), len(theirs)) for at in order if lift.flat[at] >= _LEAST_LIFT]
    offers = offers or [divmod(int(order[0]), len(theirs))]
    return [ColumnPair(ours[a], theirs[b]) for a, b in pair_off(offers)]


def fitted_weights(better: Array, worse: Array) -> Array:
    """Those under which each row of likenesses beats its rival's. None is negative."""
    gains = np.nan_to_num(better - worse)
    weights = np.ones(gains.shape[1])
    for _ in range(_STEPS if len(gains) else 0):
        slope = (1 / (1 + np.exp(gains @ weights))) @ gains - (weights - 1)
        weights = np.maximum(0, weights + 4 * slope / (len(gains) + 4))
    return weights + 1e-6


def naming(ours: Sequence[Cells], columns: Sequence[ColumnPair]) -> ColumnPair | None:
    """The first column of words, if it gives nearly every row a name of its own."""
    worded = (each for each in columns if each.left.is_worded)
    first = min(worded, key=lambda each: ours.index(each.left), default=None)
    return first if first and first.left.is_key and first.right.is_key else None


def same_serial(columns: Sequence[ColumnPair], alike: Array) -> Array:
    """For each pair, whether it has one ISBN, or another such number that is a row's own."""
    keys = np.array([each.left.is_key and each.left.is_all(_SERIAL) for each in columns])
    return np.asarray((alike[:, keys] > _NEARLY_ALL).any(axis=1))


def agree_in_a_key(columns: Sequence[ColumnPair], name: ColumnPair | None, alike: Array) -> Array:
    """False for each pair of named rows that has nothing in common in any key of words.

    Two books of one author and publisher may be each other's nearest, but differ in title and ISBN.
    """
    if name is None:
        return np.ones(len(alike), bool)
    cells = (each.left for each in columns)
    keys = np.array([c.is_key and c.amounts is None and not c.is_all(_SERIAL) for c in cells])
    agrees = (alike[:, keys] > _SHARED).any(axis=1)
    return np.asarray(agrees | np.isnan(alike[:, columns.index(name)]))
