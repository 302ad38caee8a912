"""Sorting pages into groups of one layout."""

from __future__ import annotations

from collections.abc import Sequence

from ilpwrap.discovery.pieces import StepPath, Survey, is_worded

ALIKE = 0.5
COMPARED = 6  # pages of a group that a new page is compared with


def layouts(surveys: Sequence[Survey]) -> list[list[Survey]]:
    """The largest group first. A page that is like two groups joins them."""
    places = {each: {piece.path[-3:] for piece in each.pieces} for each in surveys}
    groups: list[list[Survey]] = []
    for page in surveys:
        alike = [
            group
            for group in groups
            if any(
                fit(page, other, places[other]) + fit(other, page, places[page]) >= 2 * ALIKE
                for other in group[:COMPARED]
            )
        ]
        groups = [group for group in groups if group not in alike]
        groups.append([*(member for group in alike for member in group), page])
    return sorted(groups, key=lambda g: (-len(g), -sum(len(each.pieces) for each in g)))


def fit(page: Survey, other: Survey, places: set[StepPath]) -> float:
    """The share of the page's own texts for which the other has a place.

    Texts that both have are left out, since all layouts of a site share its menus.
    """
    own = [p for p in page.pieces if p.text not in other.texts and is_worded(p)]
    return sum(piece.path[-3:] in places for piece in own) / len(own) if own else ALIKE
