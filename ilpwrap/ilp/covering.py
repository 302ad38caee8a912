"""The covering loop: learn a clause, set aside what it explains, and go on with the rest."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from collections.abc import Set as AbstractSet
from math import inf
from typing import TypeVar

E = TypeVar("E")
C = TypeVar("C")


def cover(
    examples: Iterable[E],
    best_clause: Callable[[list[E], list[C]], C | None],
    explained: Callable[[C], Container[E]],
    *,
    spare: int = 0,
    most: float = inf,
) -> tuple[list[C], list[E]]:
    """The clauses, and the examples that they leave.

    `best_clause` is given the examples that are left and the clauses so far. Once there is a
    clause, `spare` examples may be left as noise.
    """
    clauses: list[C] = []
    left = list(examples)
    while len(left) > (spare if clauses else 0) and len(clauses) < most:
        if (clause := best_clause(left, clauses)) is None:
            break
        done = explained(clause)
        rest = [example for example in left if example not in done]
        if len(rest) == len(left):
            break
        clauses.append(clause)
        left = rest
    return clauses, left


def without_redundant(clauses: Iterable[C], explained: Callable[[C], AbstractSet[E]]) -> list[C]:
    """Later clauses may also explain all that an earlier one was made for."""
    kept = dict(enumerate(clauses))
    for at, clause in list(kept.items()):
        others = (explained(other) for place, other in kept.items() if place != at)
        if explained(clause) <= set[E]().union(*others):
            del kept[at]
    return list(kept.values())
