"""The literals that hold more or less: `similar` and `matches`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing

from ilpwrap.mediate.search.index import index_in_memory
from ilpwrap.mediate.search.ranking import rank
from ilpwrap.mediate.tables import Table

LEAST_SIMILAR = 0.5

Scored = Iterator[tuple[str, str, float]]


def similar(ours: Sequence[str], theirs: Sequence[str], least: float) -> Scored:
    """By the cosine of their TF-IDF vectors, as in WHIRL, unless a model number differs."""
    from ilpwrap.mediate.join.candidates import near_pairs
    from ilpwrap.mediate.join.conflicts import has_other_number
    from ilpwrap.mediate.join.vectors import Space

    if ours and theirs:
        space = Space([[ours], [theirs]])
        lefts, rights, cosines = near_pairs(
            space.words(), space.trigrams(), max(len(ours), len(theirs))
        )
        is_near = cosines >= least - 1e-6
        pairs = (each[is_near].tolist() for each in (lefts, rights, cosines))
        for left, right, score in zip(*pairs, strict=True):
            if not has_other_number(ours[left], theirs[right]):
                yield ours[left], theirs[right], min(1.0, score)


def matches(texts: Sequence[str], words: str) -> Scored:
    """As `search` ranks them, with 1 for the best."""
    with closing(
        index_in_memory(Table("", [{"text": text} for text in texts]), "english")
    ) as index:
        hits = rank(index, words, len(texts)).hits
    for number, score in hits:
        yield texts[number], words, score / hits[0].score if hits[0].score else 1.0
