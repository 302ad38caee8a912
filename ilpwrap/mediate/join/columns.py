"""Lining up two tables' columns, and weighing them, on the pairs of rows that clearly match."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ilpwrap.containers import pair_off, spread
from ilpwrap.mediate.join.kinds import NEARLY_ALL, SAMPLE, Column, Kind
from ilpwrap.mediate.join.vectors import Array, Matrix, both, dots
from ilpwrap.mediate.words import folded

_WORDS = re.compile(r"[^\W\d]\W* \W*[^\W\d]")
_NAMING = re.compile(
    r"(?:first|given|fore|full|product|item|f)?name|first|given|title|vorname|prenom|nombre"
    r"|model(?:name|number|no)?|mpn|part(?:number|no)"
)
_FEW_VALUES = 20
_SHARED = 0.15  # the likeness from which two texts have something in common
_SAME_ENDING = 8  # digits, which a telephone's number keeps whatever prefix it is written with
_LEAST_LIFT = 0.1  # of the cosine of two columns' cells, in matches over that in other pairs
_STEPS = 200


@dataclass(frozen=True, eq=False)
class Cells:
    """A column with the terms of its cells."""

    sites: Array  # of its rows
    column: Column
    words: Matrix
    trigrams: Matrix
    codes: Matrix

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def texts(self) -> Sequence[str]:
        return self.column.texts

    @cached_property
    def vectors(self) -> Matrix:
        return both(self.words, self.trigrams)

    @cached_property
    def is_filled(self) -> Array:
        found: Array = np.diff(self.words.indptr) > 0
        return found

    @cached_property
    def distinct(self) -> int:
        """The number of its different values. Those of each site count by themselves."""
        if not self.sites.any():
            return len(set(self.texts) - {""})
        return len({cell for cell in zip(self.texts, self.sites.tolist(), strict=True) if cell[0]})

    @property
    def variety(self) -> float:
        """The share of its filled cells that are distinct."""
        return self.distinct / max(1, int(self.is_filled.sum()))

    @property
    def is_key(self) -> bool:
        """Whether nearly every row has a value of its own, as of titles but not of publishers."""
        return self.distinct > NEARLY_ALL * len(self.texts)

    @cached_property
    def is_worded(self) -> bool:
        sample = spread(list(filter(None, self.texts)), SAMPLE)
        return 2 * sum(bool(_WORDS.search(text)) for text in sample) > len(sample)


@dataclass(eq=False)
class ColumnPair:
    left: Cells
    right: Cells
    weight: float = 1.0

    @property
    def kind(self) -> Kind:
        """What its cells are compared as. Columns of two kinds are compared as text."""
        kind = self.left.column.kind
        return kind if kind == self.right.column.kind else "text"

    @property
    def is_naming(self) -> bool:
        """Whether a header says that it names its row's person or product."""
        names = (cells.name.rpartition(".")[2] for cells in (self.left, self.right))
        is_so_called = any(_NAMING.fullmatch(re.sub(r"[\W_]", "", folded(name))) for name in names)
        # A title may be "Mr" or "Dr".
        varies = self.left.distinct > min(_FEW_VALUES, len(self.left.texts) / 3)
        return self.kind in ("text", "code") and is_so_called and varies

    def likeness(self, lefts: Array, rights: Array) -> Array:
        """Return how alike each pair's cells are, from 0 to 1, and NaN where one is empty."""
        if self.kind not in ("text", "code"):
            return closeness(self.left.column, self.right.column, lefts, rights)
        found = np.full(len(lefts), np.nan, np.float32)
        filled = self.left.is_filled[lefts] & self.right.is_filled[rights]
        lefts, rights = lefts[filled], rights[filled]
        if self.kind == "text":
            found[filled] = dots(self.left.vectors, self.right.vectors, lefts, rights)
        else:
            rows = zip(lefts.tolist(), rights.tolist(), strict=True)
            found[filled] = [is_same_code(self.left.texts[a], self.right.texts[b]) for a, b in rows]
        return found


def is_same_code(one: str, other: str) -> bool:
    if len(one) == len(other):
        return one == other
    shorter, longer = sorted((one, other), key=len)
    return len(shorter) >= _SAME_ENDING and shorter.isdecimal() and longer.endswith(shorter)


def closeness(ours: Column, theirs: Column, lefts: Array, rights: Array) -> Array:
    """Return 1 for equal values, and less as their distance nears that between any two rows."""
    assert ours.points is not None and theirs.points is not None
    size = min(len(ours.points), len(theirs.points))
    strangers = np.random.default_rng(0).permutation(size)
    usual = np.linalg.norm(ours.points[:size] - theirs.points[strangers], axis=1)
    scale = np.median(usual[usual > 0]) if (usual > 0).any() else 1.0
    distances = np.linalg.norm(ours.points[lefts] - theirs.points[rights], axis=1)
    near: Array = 1 / (1 + 10 * distances / scale)
    if any(ours.currencies) and any(theirs.currencies):
        # Amounts in two currencies say nothing of each other.
        one, other = np.array(ours.currencies)[lefts], np.array(theirs.currencies)[rights]
        near[(one != other) & (one != "") & (other != "")] = np.nan
    return near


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
        if (pair := ColumnPair(ours[a], theirs[b])).kind not in ("text", "code"):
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
    is_code = [pair.kind == "code" and not pair.left.column.is_contact for pair in columns]
    keys = np.array([pair.left.is_key for pair in columns]) & is_code
    return np.asarray((alike[:, keys] > NEARLY_ALL).any(axis=1))


def agree_in_a_key(columns: Sequence[ColumnPair], name: ColumnPair | None, alike: Array) -> Array:
    """False for each pair of named rows that has nothing in common in any key of words.

    Two books of one author and publisher may be each other's nearest, but differ in title and ISBN.
    """
    if name is None:
        return np.ones(len(alike), bool)
    keys = np.array([pair.left.is_key and pair.left.column.points is None for pair in columns])
    agrees = (alike[:, keys] > _SHARED).any(axis=1)
    return np.asarray(agrees | np.isnan(alike[:, columns.index(name)]))
