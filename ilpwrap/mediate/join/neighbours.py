"""Each row's nearest rows: in the other table, in other sites, or in its own."""

from __future__ import annotations

import numpy as np

from ilpwrap.mediate.join.vectors import Array, Matrix, dots, nearest

MOST_PAIRS = 300_000  # about the most that one side asks for
FEWEST, MOST = 3, 10  # neighbours of a row
MANY_ROWS = 20_000
OWN_EFFORT = 0.2  # of a search in the other table, as a rough neighbour serves as well

RowPairs = tuple[Array, Array]


def neighbours_wanted(rows: int) -> int:
    return max(FEWEST, min(MOST_PAIRS // rows, MOST))


def distinct_pairs(lefts: Array, rights: Array) -> RowPairs:
    size = int(rights.max(initial=0)) + 1
    lefts, rights = np.divmod(np.unique(lefts.astype(np.int64) * size + rights), size)
    return lefts, rights


def across_tables(ours: Matrix, theirs: Matrix, most: int, effort: float = 1) -> RowPairs:
    forth, back = nearest(ours, theirs, most, effort), nearest(theirs, ours, most, effort)
    return distinct_pairs(np.append(forth[0], back[1]), np.append(forth[1], back[0]))


def within_table(rows: Matrix, most: int) -> RowPairs:
    """Return each pair twice, once in each order."""
    lefts, rights = nearest(rows, rows, 2 * most + 1)
    lefts, rights = lefts[lefts != rights], rights[lefts != rights]
    return distinct_pairs(np.append(lefts, rights), np.append(rights, lefts))


def across_sites(rows: Matrix, sites: Array, most: int) -> RowPairs:
    """Return each pair once, with the row of the earlier site on the left.

    Any two sites' numbers differ in some bit, so one search for each bit serves for all of them.
    """
    found, bits = [], int(sites.max()).bit_length()
    for bit in range(bits):
        one, other = (np.flatnonzero(sites >> bit & 1 == half) for half in (0, 1))
        lefts, rights = across_tables(rows[one], rows[other], most, 1 / bits)
        found.append(np.stack([one[lefts], other[rights]]))
    lefts, rights = np.hstack(found)
    is_in_order = sites[lefts] < sites[rights]
    return distinct_pairs(
        np.where(is_in_order, lefts, rights), np.where(is_in_order, rights, lefts)
    )


def own_neighbours(rows: Matrix, words: Matrix, sites: Array, asking: Array) -> tuple[Array, Array]:
    """Return, for each `asking` row, the nearest other row of its site or -1, and their cosine.

    In a large table it is found by the `words` alone, which are few.
    """
    neighbours, cosines = np.full(len(sites), -1), np.zeros(len(sites), np.float32)
    wanted, terms = np.unique(asking), rows if len(sites) < MANY_ROWS else words
    for site in np.unique(sites[wanted]):
        some, members = wanted[sites[wanted] == site], np.flatnonzero(sites == site)
        effort = OWN_EFFORT * len(members) / len(sites)
        ours, theirs = nearest(terms[some], terms[members], FEWEST, effort, least_terms=0)
        ours, theirs = some[ours], members[theirs]
        ours, theirs = ours[ours != theirs], theirs[ours != theirs]
        alike = dots(rows, rows, ours, theirs)
        order, starts = ranked(ours, alike)
        best = order[starts]
        neighbours[ours[best]], cosines[ours[best]] = theirs[best], alike[best]
    return neighbours[asking], cosines[asking]


def ranked(rows: Array, values: Array) -> tuple[Array, Array]:
    """Return the pairs by row and then best first, and where each row's pairs start."""
    order = np.argsort(rows - np.clip(values, 0, 1).astype(float) / 2, kind="stable")
    return order, np.flatnonzero(np.diff(rows[order], prepend=-1))


def best_other(rows: Array, values: Array) -> Array:
    """Return, for each pair, the best value among the other pairs of its row."""
    order, starts = ranked(rows, values)
    sizes, ordered = np.diff(starts, append=len(order)), values[order]
    found = np.repeat(ordered[starts], sizes)
    found[starts] = np.where(sizes > 1, ordered[np.minimum(starts + 1, len(order) - 1)], 0)
    others: Array = np.empty_like(found)
    others[order] = found
    return others
