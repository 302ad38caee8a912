"""The part of a text that shows why it was found."""

from __future__ import annotations

from collections.abc import Sequence

from ilpwrap.mediate.search.terms import WORD, Terms
from ilpwrap.mediate.words import folded

Span = tuple[int, int]


def matches_in(text: str, spellings: Sequence[str], terms: Terms) -> list[Span]:
    words = list(WORD.finditer(text))
    stems, spans = [terms.stems[folded(word[0])] for word in words], set()
    for *first, last in map(str.split, spellings):
        for at in range(len(first), len(stems)):
            fits = stems[at].startswith(last[:-1]) if last.endswith("*") else stems[at] == last
            if fits and stems[at - len(first) : at] == first:
                spans.add((words[at - len(first)].start(), words[at].end()))
    return sorted(spans)


def snippet(text: str, spans: Sequence[Span], width: int) -> tuple[str, list[Span]]:
    """The stretch with the most different matches, and where they are in it."""

    def variety(at: int) -> int:
        near = (span for span in spans[at : at + 20] if span[1] < spans[at][0] + width * 3 // 4)
        return len({text[start:end].lower() for start, end in near})

    start = 0
    if spans and len(text) > width:
        first = spans[max(range(len(spans)), key=variety)][0]
        start = max(0, min(first - width // 4, len(text) - width))
        start = text.find(" ", start, first) + 1 or start if start else 0
    end, shift = start + width, bool(start) - start
    inside = [(a + shift, b + shift) for a, b in spans if start <= a and b <= end]
    return "…" * bool(start) + text[start:end] + "…" * (end < len(text)), inside
