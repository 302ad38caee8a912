"""The literals that hold more or less: `similar` and `matches`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import product, takewhile

from ilpwrap.mediate.search.index import index_in_memory
from ilpwrap.mediate.search.ranking import rank
from ilpwrap.mediate.tables import Table

LEAST_SIMILAR = 0.5

Scored = Iterator[tuple[str, str, float]]


def similar(ours: Sequence[str], theirs: Sequence[str], least: float) -> Scored:
    """Yield the pairs that `join` scores `least` or more, if the texts were two tables' rows.

    A text is like itself. One that is looked for, or sought among its own, may be like several.
    """
    from ilpwrap.mediate.join.matching import Matcher
    from ilpwrap.mediate.join.scoring import Partners

    same = set(ours).intersection(theirs)
    yield from ((text, text, 1.0) for text in ours if text in same)
    is_among_many = min(len(ours), len(theirs)) == 1 or len(same) == len(ours) == len(theirs)
    partners = Partners(True, True) if is_among_many else None
    matcher = Matcher({"text": ours}, {"text": theirs}, partners=partners)
    for left, right, score in takewhile(lambda pair: pair.score >= least, matcher.scored({})):
        for one, other in product(matcher.ours.numbers[left], matcher.theirs.numbers[right]):
            if ours[one] != theirs[other]:
                yield ours[one], theirs[other], score


def matches(texts: Sequence[str], words: str) -> Scored:
    """As `search` ranks them, with 1 for the best."""
    with closing(
        index_in_memory(Table("", [{"text": text} for text in texts]), "english")
    ) as index:
        hits = rank(index, words, len(texts)).hits
    for number, score in hits:
        yield texts[number], words, score / hits[0].score if hits[0].score else 1.0
