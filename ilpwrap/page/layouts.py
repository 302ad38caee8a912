"""Whether pages are of one site, and of one layout."""

from __future__ import annotations

from collections.abc import Sequence

from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.survey import Survey, is_worded
from ilpwrap.page.template import json_marks
from ilpwrap.page.tree import inner_tags
from ilpwrap.sources.parse import json_script

ALIKE = 0.5
COMPARED = 6  # pages of a group that a new page is compared with


def layouts(surveys: Sequence[Survey]) -> list[list[Survey]]:
    """The largest group first. A page that is like two groups joins them."""
    groups: list[list[Survey]] = []
    for page in surveys:
        alike = [
            group
            for group in groups
            if any(is_same_layout(page, other) for other in group[:COMPARED])
        ]
        groups = [group for group in groups if group not in alike]
        groups.append([*(member for group in alike for member in group), page])
    return sorted(groups, key=lambda g: (-len(g), -sum(len(each.pieces) for each in g)))


def is_same_layout(one: Survey, other: Survey) -> bool:
    return fit(one, other) + fit(other, one) >= 2 * ALIKE


def fit(page: Survey, other: Survey) -> float:
    """The share of the page's own texts for which the other has a place.

    Texts that both have are left out, since all layouts of a site share its menus.
    """
    own = [p for p in page.pieces if p.text not in other.texts and is_worded(p)]
    return sum(piece.path[-3:] in other.path_ends for piece in own) / len(own) if own else ALIKE


def is_same_site(one: IndexedDocument, other: IndexedDocument) -> bool:
    if json_script(one.root) or json_script(other.root):
        # Replies of one API share their outer keys, even where a list is empty.
        own, theirs = json_marks(one.root).keys(), json_marks(other.root).keys()
        return len(own & theirs) > ALIKE * min(len(own), len(theirs))
    if len(one.marks.keys() & other.marks.keys()) >= 0.05 * min(len(one.marks), 60):
        return True
    # A very plain page has nothing but its tags.
    tags, others = (set(inner_tags(each.root)) for each in (one, other))
    return len(tags & others) >= 0.8 * len(tags | others)
