"""From the pairs of one table's rows to its groups."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple


class Pair(NamedTuple):
    left: int
    right: int
    score: float  # the probability that they match


def grouped_rows(
    scored: Sequence[Pair],
    marks: Sequence[Collection[object]],
    threshold: float,
) -> list[list[int]]:
    """Return the groups, given the pairs with the likeliest first, and some marks for each row.

    Two groups merge if their known pairs match on average, so one weak link makes no chain. They
    stay apart if they share a mark, such as a site.
    """
    links: list[dict[int, tuple[float, int]]] = [{} for _ in marks]
    for left, right, score in scored:
        links[left][right] = links[right][left] = score, 1
    group_of = list(range(len(marks)))
    groups, group_marks = {row: [row] for row in group_of}, list(map(set, marks))
    for left, right, score in scored:
        if score < threshold:
            break
        small, large = sorted((group_of[left], group_of[right]), key=lambda g: len(groups[g]))
        if small == large or not group_marks[small].isdisjoint(group_marks[large]):
            continue
        total, count = links[small][large]
        if total < threshold * count and score < 1:
            continue
        for other, (total, count) in links[small].items():
            del links[other][small]
            if other != large:
                known = links[large].get(other, (0.0, 0))
                links[large][other] = links[other][large] = total + known[0], count + known[1]
        for row in groups[small]:
            group_of[row] = large
        groups[large] += groups.pop(small)
        group_marks[large] |= group_marks[small]
    return list(groups.values())
