"""The pairs of rows that may match, and the features of each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ilpwrap.mediate.join.columns import (
    Cells,
    ColumnPair,
    agree_in_a_key,
    fitted_weights,
    lined_up,
    naming,
    same_serial,
)
from ilpwrap.mediate.join.vectors import (
    Array,
    Matrix,
    Space,
    both,
    dots,
    lengths,
    nearest,
    scaled,
    together,
)

Columns = Mapping[str, Sequence[str]]
Chosen = Sequence[tuple[str, str, float | None]]  # columns that the user pairs, perhaps weighted

_PAIRS = 300_000  # about the most that one side asks for
_FEWEST, _MOST = 3, 10  # neighbours of a row
_MOST_CLEAR = 1000
_LITTLE = 0.05


class Side:
    """A table's rows. The name of each is the first of the `compared` cells that it fills."""

    def __init__(self, cells: Sequence[Cells], compared: Sequence[Cells]) -> None:
        self.cells = cells
        self.trigrams, self.codes = (
            together(terms).sign()
            for terms in zip(*((c.trigrams, c.codes) for c in cells), strict=True)
        )
        worded = sorted(compared, key=lambda each: each.amounts is not None)
        first = np.argmax([each.is_filled for each in worded], axis=0)
        self.names = [worded[at].texts[row] for row, at in enumerate(first.tolist())]
        self.name_trigrams = together(
            [scaled(c.trigrams, first == n) for n, c in enumerate(worded)]
        )
        self.name_codes = together([scaled(c.codes, first == n) for n, c in enumerate(worded)])


def near_pairs(
    words: list[list[Matrix]], trigrams: list[list[Matrix]], most: int = _MOST
) -> tuple[Array, Array, Array]:
    """Each row of one or two tables with its nearest: left and right rows, and their cosines."""
    rows = [both(_capped(w), _capped(t)) for w, t in zip(words, trigrams, strict=True)]
    ours, theirs = rows[0], rows[-1]
    most = max(_FEWEST, min(_PAIRS // max(ours.shape[0], theirs.shape[0]), most))
    if ours is theirs:
        lefts, rights = nearest(ours, ours, 2 * most + 1)
        lefts, rights = lefts[lefts != rights], rights[lefts != rights]
        back = lefts, rights
    else:
        (lefts, rights), back = nearest(ours, theirs, most), nearest(theirs, ours, most)
    codes = np.append(lefts, back[1]).astype(np.int64) * theirs.shape[0]
    lefts, rights = np.divmod(np.unique(codes + np.append(rights, back[0])), theirs.shape[0])
    return lefts, rights, dots(ours, theirs, lefts, rights)


class Candidates:
    """With no `right`, of one table's rows with each other. Each such pair then stands twice."""

    def __init__(self, left: Columns, right: Columns | None, chosen: Chosen = ()) -> None:
        self.is_one_table = right is None
        tables = [left] if right is None else [left, right]
        space = Space([list(table.values()) for table in tables])
        words, trigrams = space.words(), space.trigrams()
        self.sizes = words[0][0].shape[0], words[-1][0].shape[0]
        self.lefts, self.rights, self.whole = near_pairs(words, trigrams)
        cells = [
            [Cells(name, table[name], *terms) for name, *terms in zip(table, *own, strict=True)]
            for table, *own in zip(tables, words, trigrams, space.codes(), strict=True)
        ]
        self._compare(cells[0], cells[-1], chosen)
        telling = sorted(self.columns, key=lambda pair: pair is not self.name)
        ours = Side(cells[0], [pair.left for pair in telling])
        theirs = ours if right is None else Side(cells[1], [pair.right for pair in telling])
        self.sides = ours, theirs

    def _compare(self, ours: list[Cells], theirs: list[Cells], chosen: Chosen) -> None:
        """Weighs the columns, and notes how alike each pair is in them."""
        clear, rivals = self._clear()
        if chosen:
            named = [{each.name: each for each in side} for side in (ours, theirs)]
            columns = [ColumnPair(named[0][a], named[1][b]) for a, b, _ in chosen]
        elif self.is_one_table:
            columns = [ColumnPair(each, each) for each in ours]
        else:
            columns = lined_up(ours, theirs, self.lefts[clear], self.rights[clear])
        alike = np.stack([pair.likeness(self.lefts, self.rights) for pair in columns], axis=1)
        self.name, self.same_serial = naming(ours, columns), same_serial(columns, alike)
        self.possible = agree_in_a_key(columns, self.name, alike) | self.same_serial
        kept = self.possible[clear]
        weights = fitted_weights(alike[clear[kept]], alike[rivals[kept]])
        if any(weight is not None for *_, weight in chosen):
            weights = np.array([1 if weight is None else weight for *_, weight in chosen])
        for pair, weight in zip(columns, weights := weights / weights.sum(), strict=True):
            pair.weight = float(weight)
        # The whole rows stand in where few columns are filled in both.
        total = np.nan_to_num(alike) @ weights + _LITTLE * self.whole
        self.weighted = total / (~np.isnan(alike) @ weights + _LITTLE)
        self.columns = sorted(columns, key=lambda pair: -pair.weight)

    def _clear(self) -> tuple[Array, Array]:
        """The pairs that stand out most, and for each another pair of its left row."""
        if not len(self.lefts):
            return self.lefts, self.lefts
        order, starts = ranked(self.lefts, self.whole)
        ends = np.append(starts[1:], len(order))
        best = order[starts]
        rival = order[ends - 1 if self.is_one_table else np.minimum(starts + 1, ends - 1)]
        others = best_other(self.rights, self.whole)[best]
        margin = self.whole[best] - self.whole[rival]
        if not self.is_one_table:
            margin = np.where(best == rival, self.whole[best], margin) + self.whole[best] - others
        merit = margin * self.whole[best]
        ahead = int((merit > 0).sum())
        most = min(_MOST_CLEAR, ahead, max(ahead // 2, 5))
        kept = np.argsort(-merit, kind="stable")[:most]
        return best[kept], rival[kept]


def _capped(columns: list[Matrix]) -> Matrix:
    """A row's cells together. None counts for more than a short name, so long texts drown none."""
    sizes = [lengths(each) for each in columns]
    cap = 2 * np.log1p(len(sizes[0]))
    cells = [
        scaled(each, np.minimum(1, cap / np.maximum(size, 1e-9)))
        for each, size in zip(columns, sizes, strict=True)
    ]
    return together(cells)


def ranked(rows: Array, values: Array) -> tuple[Array, Array]:
    """The pairs by row and then best first, and where each row's start."""
    order = np.argsort(rows - np.clip(values, 0, 1).astype(float) / 2, kind="stable")
    return order, np.flatnonzero(np.diff(rows[order], prepend=-1))


def best_other(rows: Array, values: Array) -> Array:
    """For each pair, the best value among the other pairs of its row."""
    order, starts = ranked(rows, values)
    sizes, ordered = np.diff(starts, append=len(order)), values[order]
    found = np.repeat(ordered[starts], sizes)
    found[starts] = np.where(sizes > 1, ordered[np.minimum(starts + 1, len(order) - 1)], 0)
    others: Array = np.empty_like(found)
    others[order] = found
    return others
