"""Making an LR wrapper safe for records that lack a field.

Kushmerick's scan would run on into the next record, and give its value. So a span ends where the
records part, and a field is read by delimiters of its own where it has any.
"""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from ilpwrap.containers import spread
from ilpwrap.learner.lr.search import DelimiterSearch
from ilpwrap.learner.lr.table import MOST_RECORDS, Hlrt
from ilpwrap.vocabulary.spans import find_in_order, plain

TAG = re.compile(r"</?\w+>?")


class FoundSpan(NamedTuple):
    source: str
    inside: str  # less its first and last delimiters
    gaps: list[str]  # the source of each field
    is_labelled: bool


class Spans:
    """What a wrapper finds on the pages at hand."""

    def __init__(self, search: DelimiterSearch, wrapper: Hlrt) -> None:
        self.table = table = search.table
        self.candidates, self.wrapper = search.candidates, wrapper
        self.spans: list[FoundSpan] = []
        delimiters = wrapper.delimiters
        for sheet in table.sheets:
            text = sheet.source.text
            for starts in table.run(sheet, wrapper):
                ends = [at + len(each) for at, each in zip(starts, delimiters, strict=True)]
                gaps = [text[a:b] for a, b in zip(ends[::2], starts[1::2], strict=True)]
                known = table.is_labelled(sheet, table.read(sheet, delimiters, starts)[0])
                whole, inside = text[starts[0] : ends[-1]], text[ends[0] : starts[-1]]
                self.spans.append(FoundSpan(whole, inside, gaps, known))
        self.stop = self.parting() if len(table.names) > 1 else ""

    def parting(self) -> str:
        """A string that stands between all records, and inside no labelled one."""
        seed, (first, *_, last) = self.table.seed, self.wrapper.delimiters
        pairs = spread(list(pairwise(self.table.run(seed, self.wrapper))), MOST_RECORDS)
        between = [seed.source.text[one[-1] : other[0] + len(first)] for one, other in pairs]
        shortest = min(between, key=len, default="")
        # The last delimiter may go missing with the last field, so its own tags come last.
        marks = [*TAG.findall(shortest[len(last) :]), first, *TAG.findall(last)[::-1]]
        parting = [
            mark
            for mark in marks
            if all(mark in each for each in between)
            and not any(mark in span.inside for span in self.spans if span.is_labelled)
        ]
        # All of these are in the spans that run on, and some are in sound spans too.
        return min(parting, key=lambda mark: sum(mark in s.inside for s in self.spans), default="")

    def own_delimiters(self, number: int) -> tuple[str, str] | None:
        """The strings closest around a field, if no other field has them and they read the same."""
        text, place = self.table.seed.source.text, self.table.places[number]
        lefts, rights = self.candidates[2 * number : 2 * number + 2]
        left = next((e for e in lefts if e and text.endswith(e, 0, place.start)), "")
        right = next((e for e in rights if text.startswith(e, place.end)), "")
        if not (left and right and self.stop):
            return None
        for span in self.spans:
            if self.stop not in span.inside:
                starts = find_in_order(span.source, (left, right))
                read = starts and plain(span.source[starts[0] + len(left) : starts[1]])
                if span.source.count(left) != 1 or read != plain(span.gaps[number]):
                    return None
        return left, right
