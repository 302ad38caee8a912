"""Kushmerick's learnLR and learnHLRT (Wrapper induction: efficiency and expressiveness, 2000).

The candidates for each delimiter are read off one example, and checked against the others. Where
this departs from the paper:

- Labels are values and not positions, so each has a bag of places, which the scan narrows.
- Tags inside a value are dropped, so a delimiter may stand a few tags away from its value.
- Candidates begin and end between words, and a left delimiter does not overlap the right one
  before it. Where one string serves as both, the left one is empty.
- Among the wrappers that fit the labels, the unlabelled records choose.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import NamedTuple

from ilpwrap.containers import LazyDict, spread
from ilpwrap.ilp.task import Settings
from ilpwrap.learner.lr.source import REACH, Occurrence, PageSource, cost
from ilpwrap.learner.rule import cut
from ilpwrap.page.equality import key_of
from ilpwrap.page.places import Call
from ilpwrap.page.shapes import Likeness
from ilpwrap.schema import Record, Value, as_text
from ilpwrap.vocabulary.spans import find_in_order, passes, plain

MOST_RECORDS = 40  # that the search checks at each step; every label checks what it finds
MOST_OPENINGS = 6  # first left delimiters for which a head and a tail are sought
MOST_LANDMARKS = 12
MOST_STEPS = 4000  # pairs of delimiters tried for one placement
MOST_JUDGED = 50  # records at each end of an unlabelled page
MOST_SCANNED = 200_000  # records, over all the wrappers tried, before the best so far will do
LANDMARK_REACH = 1500
LONGEST_VALUE = 20_000  # characters of source
TAG = re.compile(r"""<(/?\w+)(?:[^<>]*?\sclass=["']?([\w-]+))?""")

Bags = tuple[tuple[int, ...], ...]  # for each labelled record, where its scan may have got to
ScannedRow = tuple[tuple[Hashable, ...], float]  # a record's values, and how right they look


class Hlrt(NamedTuple):
    """With no head and no tail, it is an LR wrapper."""

    delimiters: tuple[str, ...]  # the left and the right one of each field in turn
    head: str = ""
    tail: str = ""


@dataclass(eq=False)
class LabelledSource:
    """A page, and what the labels say of the table that is being learned."""

    source: PageSource
    records: list[Record] = field(default_factory=list)  # a value is None where it is absent
    complete: bool = False
    rejected: frozenset[Hashable] = frozenset()


class Merit(NamedTuple):
    """The least is the best."""

    errors: int
    unlikeness: float
    cost: float


class DelimiterSearch:
    """For one placement of one labelled record, which gives the order of the fields."""

    def __init__(
        self,
        sheets: Sequence[LabelledSource],
        seed: LabelledSource,
        placed: dict[str, Occurrence],
        many: bool,
        settings: Settings,
    ) -> None:
        self.sheets, self.seed, self.many, self.settings = sheets, seed, many, settings
        self.names = sorted(placed, key=placed.__getitem__)
        self.places = [placed[name] for name in self.names]
        labelled = [(sheet, record) for sheet in sheets for record in sheet.records]
        self.examples = spread(labelled, MOST_RECORDS)
        self.types = [self.type_of(name, placed[name]) for name in self.names]
        self.likeness = [
            Likeness(as_text(r[name]) for _, r in labelled if r.get(name) is not None)
            for name in self.names
        ]
        self.optional = [any(r.get(name, "") is None for _, r in labelled) for name in self.names]
        source, edges = seed.source, [0, *(e for p in self.places for e in p[:2]), 2**62]
        self.candidates: list[list[str]] = []
        for at, place in enumerate(self.places):
            lefts = source.lefts(place.start, edges[2 * at])
            self.candidates += [
                lefts + [""] * bool(at),
                source.rights(place.end, edges[2 * at + 3]),
            ]
        self.tags = tags_in(source.text, edges[1], edges[-2])
        self.befores = self.neighbourhoods(self.names[0], after=False)
        self.afters = self.neighbourhoods(self.names[-1], after=True)
        self.wanted = LazyDict(self.labelled_rows)
        self.values: LazyDict[tuple[LabelledSource, int, int, int], Value | None] = LazyDict(
            lambda key: self.value(*key)
        )
        self.rows: LazyDict[tuple[LabelledSource, tuple[tuple[int, int], ...]], ScannedRow] = (
            LazyDict(lambda key: self.row(*key))
        )
        self.merits = LazyDict(self.merit)
        self.errors: LazyDict[tuple[LabelledSource, Hlrt], int] = LazyDict(
            lambda key: self.count_errors(*key)
        )
        self.steps = self.scanned = 0
        self.reached = 0  # how many of the fields have had delimiters that fit

    def best(self) -> Hlrt | None:
        """None if some field has no delimiters. Otherwise `merits` says if it fits the labels."""
        found = []
        for delimiters in islice(self.openings(), MOST_OPENINGS):
            found.append(self.bounded(Hlrt(delimiters)))
            if self.will_do(found[-1]):
                return found[-1]
        if not found:
            return None
        best = min(found, key=self.merits.__getitem__)
        while (better := self.bounded(self.varied(best))) != best:
            best = better
        return best

    @property
    def is_spent(self) -> bool:
        """Whether to stop looking for better, once a wrapper fits."""
        return not self.settings.rank or self.scanned > MOST_SCANNED

    def will_do(self, wrapper: Hlrt) -> bool:
        return self.is_spent and self.merits[wrapper].errors <= self.settings.noise

    def improved(self, wrapper: Hlrt, others: Iterable[Hlrt]) -> Hlrt:
        for other in others:
            if self.will_do(wrapper):
                break
            # One page is enough to rule out most.
            if self.errors[self.seed, other] <= self.merits[wrapper].errors:
                wrapper = min(wrapper, other, key=self.merits.__getitem__)
        return wrapper

    def openings(self) -> Iterator[tuple[str, ...]]:
        """Delimiters for all the fields, once for each first one that starts elsewhere."""
        seen = set()
        for left in self.candidates[0]:
            counts = tuple(sheet.source.text.count(left) for sheet in self.sheets)
            bags = tuple(self.starts(sheet, record, left) for sheet, record in self.examples)
            if counts not in seen and (rest := self.rights(0, bags)) is not None:
                seen.add(counts)
                yield (left, *rest)

    def starts(self, sheet: LabelledSource, record: Record, left: str) -> tuple[int, ...]:
        """Where the record's first value may begin: a little before its rarest one."""
        values = (record.get(name) for name in self.names)
        places = (sheet.source.occurrences[value] for value in values if value is not None)
        found: dict[int, None] = {}
        for place in min(places, key=len)[:MOST_RECORDS]:
            at, limit = place.start, max(0, place.start - LONGEST_VALUE)
            for _ in range(4 * len(self.names) - 3):
                if (at := sheet.source.text.rfind(left, limit, at)) < 0:
                    break
                found[at + len(left)] = None
        return tuple(found)

    def lefts(self, number: int, bags: Bags) -> tuple[str, ...] | None:
        """Delimiters for this field and the later ones."""
        self.reached = max(self.reached, number)
        if number == len(self.names):
            return ()
        for left in self.candidates[2 * number]:
            moved = tuple(
                tuple(at + len(left) for start in bag if (at := find(sheet, left, start)) >= 0)
                for (sheet, _), bag in zip(self.examples, bags, strict=True)
            )
            if (rest := self.rights(number, moved)) is not None:
                return (left, *rest)
        return None

    def rights(self, number: int, bags: Bags) -> tuple[str, ...] | None:
        for right in self.candidates[2 * number + 1] if self.steps < MOST_STEPS else ():
            self.steps += 1
            narrowed = self.narrowed(number, bags, right)
            if narrowed is not None and (rest := self.lefts(number + 1, narrowed)) is not None:
                return (right, *rest)
        return None

    def narrowed(self, number: int, bags: Bags, right: str) -> Bags | None:
        """The places at which the field reads its label. None if a record is left with none."""
        name, kept, lost = self.names[number], [], 0
        for (sheet, record), bag in zip(self.examples, bags, strict=True):
            wanted = key_of(record.get(name))
            ends = tuple(
                end + len(right)
                for start in bag
                if (end := find(sheet, right, start)) >= 0
                if name not in record or key_of(self.values[sheet, number, start, end]) == wanted
            )
            if (lost := lost + (not ends)) > min(self.settings.noise, len(bags) - 1):
                return None
            kept.append(ends)
        return tuple(kept)

    def bounded(self, wrapper: Hlrt) -> Hlrt:
        """With the best head and then the best tail, if either helps."""
        source, (left, *_) = self.seed.source, wrapper.delimiters
        first, last, gaps = self.stretch(wrapper.delimiters)
        stray = source.text.rfind(left, 0, first)
        heads = [
            each
            for each in source.landmarks(max(0, stray, first - LANDMARK_REACH), first)[::-1]
            if source.text.find(each) + len(each) > stray
        ]
        others = [wrapper._replace(head=each) for each in ("", *self.usual(heads))]
        wrapper = self.improved(wrapper, others)
        if not self.many:
            return wrapper
        stray = source.text.find(left, last + 1)
        end = min(last + LANDMARK_REACH, stray + 2 * len(left) if stray > 0 else len(source.text))
        tails = [each for each in source.landmarks(last, end) if each not in gaps]
        others = [wrapper._replace(tail=each) for each in ("", *self.usual(tails))]
        return self.improved(wrapper, others)

    def stretch(self, delimiters: tuple[str, ...]) -> tuple[int, int, str]:
        """Where the records start and end in the seed's page, and what stands between them."""
        sheet, text = self.seed, self.seed.source.text
        own = text.rfind(delimiters[0], 0, self.places[0].start)
        rows, at = [], 0 if self.many else own
        while starts := find_in_order(text, delimiters, max(at, 0)):
            values, worth = self.read(sheet, delimiters, starts)
            is_record = starts[0] == own or self.is_labelled(sheet, values)
            # A stray left delimiter makes a record that ends where the next one does.
            is_stray = find_in_order(text, delimiters, starts[0] + 1)[-1:] == starts[-1:]
            if is_record or (worth > 0 and not sheet.complete and not is_stray):
                rows.append(starts)
                at = starts[-1]
            elif sheet.complete and starts[0] > own:
                break
            elif sheet.complete:
                rows = []  # they were copies, as in a sidebar
            at = max(at, starts[0] + 1)
            if not self.many:
                break
        rows = rows or [(own, self.places[-1].end)]
        gaps = "\0".join(text[one[-1] : other[0]] for one, other in pairwise(rows))
        return rows[0][0], rows[-1][-1], gaps

    def is_labelled(self, sheet: LabelledSource, values: tuple[Hashable, ...]) -> bool:
        return any(
            tuple(values[at] for at in mask) in rows for mask, rows in self.wanted[sheet].items()
        )

    def usual(self, landmarks: list[str]) -> list[str]:
        """The cheapest of those that most pages have."""
        cheapest = sorted(landmarks, key=cost)[: 10 * MOST_LANDMARKS]
        texts = [sheet.source.text for sheet in self.sheets]
        return sorted(cheapest, key=lambda each: -sum(each in t for t in texts))[:MOST_LANDMARKS]

    def varied(self, wrapper: Hlrt) -> Hlrt:
        """Change each delimiter in turn, where another does better."""
        for at, candidates in enumerate(self.candidates):
            before, after = wrapper.delimiters[:at], wrapper.delimiters[at + 1 :]
            others = [wrapper._replace(delimiters=(*before, each, *after)) for each in candidates]
            wrapper = self.improved(wrapper, others)
        return wrapper

    def merit(self, wrapper: Hlrt) -> Merit:
        errors = sum(self.errors[sheet, wrapper] for sheet in self.sheets)
        unlabelled = (sheet for sheet in self.sheets if self.settings.rank and not sheet.complete)
        worth = sum(self.worth(sheet, wrapper) for sheet in unlabelled)
        costs = sum(map(cost, filter(None, wrapper.delimiters)))
        costs += sum(1 + cost(each) for each in (wrapper.head, wrapper.tail) if each)
        return Merit(max(errors, self.settings.noise), round(0.02 * costs - worth, 6), costs)

    def worth(self, sheet: LabelledSource, wrapper: Hlrt) -> float:
        """Of all the page's records, judging by those at both ends, where stray ones are."""
        found = self.run(sheet, wrapper)
        judged = found[:MOST_JUDGED] + found[MOST_JUDGED:][-MOST_JUDGED:]
        worths = [self.read(sheet, wrapper.delimiters, starts)[1] for starts in judged]
        return sum(worths) + (len(found) - len(judged)) * (min(1.0, sum(worths) / MOST_JUDGED))

    def count_errors(self, sheet: LabelledSource, wrapper: Hlrt) -> int:
        """The labelled records that it misses, or else the records that it should not give."""
        if not (sheet.records or sheet.complete or sheet.rejected):
            return 0
        found = self.run(sheet, wrapper)
        rows = {self.read(sheet, wrapper.delimiters, starts)[0] for starts in found}
        rows.discard((None,) * len(self.names))
        missed = sum(
            len(wanted - {tuple(row[at] for at in mask) for row in rows})
            for mask, wanted in self.wanted[sheet].items()
        )
        wrong = sum(
            (sheet.complete or not sheet.rejected.isdisjoint(row))
            and not self.is_labelled(sheet, row)
            for row in rows
        )
        return max(missed, wrong)

    def count_read(self, wrapper: Hlrt, number: int, types: Sequence[Call]) -> int:
        """How many of the field's texts these types read. -1 if they misread a label."""
        count, name = 0, self.names[number]
        for sheet in self.sheets:
            source, left = sheet.source, len(wrapper.delimiters[2 * number])
            gaps = (starts[2 * number : 2 * number + 2] for starts in self.run(sheet, wrapper))
            texts = (plain(source.text[start + left : end]) for start, end in gaps)
            values = [value for text in texts for value in cut(types, text, source.document)]
            if not {record.get(name) for record in sheet.records} <= {None, *values}:
                return -1
            count += len(values)
        return count

    def labelled_rows(
        self, sheet: LabelledSource
    ) -> dict[tuple[int, ...], set[tuple[Hashable, ...]]]:
        """The labelled records, by the numbers of the fields that they give."""
        found = defaultdict(set)
        for record in sheet.records:
            mask = tuple(at for at, name in enumerate(self.names) if name in record)
            found[mask].add(tuple(key_of(record[self.names[at]]) for at in mask))
        return found

    def run(self, sheet: LabelledSource, wrapper: Hlrt) -> list[tuple[int, ...]]:
        found = list(islice(passes(sheet.source.text, *wrapper), None if self.many else 1))
        self.scanned += len(found)
        return found

    def read(
        self, sheet: LabelledSource, delimiters: tuple[str, ...], starts: tuple[int, ...]
    ) -> ScannedRow:
        gaps = (
            (starts[at] + len(delimiters[at]), starts[at + 1]) for at in range(0, len(starts), 2)
        )
        return self.rows[sheet, tuple(gaps)]

    def row(self, sheet: LabelledSource, gaps: tuple[tuple[int, int], ...]) -> ScannedRow:
        """A record's values, and from -1 to 1 how much it looks like the labelled ones."""
        values = [self.values[sheet, number, *gap] for number, gap in enumerate(gaps)]
        likes = [
            0.7 * optional if value is None else min(0.7, likeness[as_text(value)])
            for value, likeness, optional in zip(values, self.likeness, self.optional, strict=True)
        ]
        text, start, end = sheet.source.text, gaps[0][0], gaps[-1][1]
        tags = tags_in(text, start, end)
        shared = ((tags & self.tags).total() + 4) / ((tags | self.tags).total() + 4)
        like = (min(likes) + sum(likes) / len(likes)) / 1.4 * min(0.9 + 0.1 * shared, shared / 0.7)
        # A list's first and last records have an unusual neighbour on one side, but not on both.
        is_usual = self.many and self.beside(text, end, True) in self.afters
        if not (is_usual or self.beside(text, start, False) in self.befores):
            like *= 0.5
        return tuple(map(key_of, values)), max(-1.0, (like - 0.6) / 0.4) * any(likes)

    def neighbourhoods(self, name: str, after: bool) -> set[tuple[str, ...]]:
        return {
            self.beside(sheet.source.text, place.end if after else place.start, after)
            for sheet, record in self.examples
            if record.get(name) is not None
            for place in sheet.source.occurrences[record[name]][:MOST_RECORDS]
        }

    def beside(self, text: str, at: int, after: bool) -> tuple[str, ...]:
        """The nearest tags on one side, each with its first class."""
        tags = TAG.findall(text[at : at + REACH] if after else text[max(0, at - REACH) : at])
        return tuple((tags if after else tags[::-1])[: 1 + self.many])

    def value(self, sheet: LabelledSource, number: int, start: int, end: int) -> Value | None:
        text = plain(sheet.source.text[start : min(end, start + LONGEST_VALUE)])
        return next(iter(cut(self.types[number], text, sheet.source.document)), None)

    def type_of(self, name: str, place: Occurrence) -> tuple[Call, ...]:
        """The typed reading that fits most labels, if the field has a type."""
        votes = Counter(
            step
            for sheet, record in self.examples
            if place.types and record.get(name) is not None
            for step in {s for each in sheet.source.occurrences[record[name]] for s in each.types}
        )
        return (max(place.types, key=votes.__getitem__),) if place.types else ()


def find(sheet: LabelledSource, delimiter: str, start: int) -> int:
    return sheet.source.text.find(delimiter, start, start + LONGEST_VALUE)


def tags_in(text: str, start: int, end: int) -> Counter[str]:
    return Counter(re.findall(r"</?\w+", text[start : min(end, start + LONGEST_VALUE)]))
