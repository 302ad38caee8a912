"""Finding each field again on a new page. A reading's score is a short sum of named terms."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import log2

from ilpwrap.containers import spread
from ilpwrap.drift.repair.candidates import AFTER_CUE, ColumnReading, wanted_in
from ilpwrap.drift.repair.columns import CandidateScope, ScopeColumns
from ilpwrap.drift.repair.items import old_records, plain_text, share_in
from ilpwrap.drift.repair.likeness import is_distinctive, likeness, name_likeness, name_of, plain
from ilpwrap.drift.repair.traces import Trace, Traces
from ilpwrap.labels.validation import as_text
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.nodes import Scope
from ilpwrap.page.shapes import pattern_of
from ilpwrap.page.survey import is_in_navigation
from ilpwrap.schema import Field, FieldPath, Record, Value

WEIGHTS = {
    "value": 2.5,  # it reads the old label's value, for the same item
    "known": 0.8,  # it has the words that other items had
    "form": 0.6,  # its digits and marks are in the old pattern: "9-A-9"
    "clause": 1.5,  # an old clause still reads it
    "name": 2.0,  # its label, header or key is the old one, or the field's name
    "markup": 1.0,  # its classes and ids have the old words
    "near": 0.4,  # it is as far from the main heading, or its record's start, as it was
    "shape": 3.0,  # the values look like the old ones; mostly, this counts against
    "length": 0.05,  # a list has more values
    "neighbour": -1.5,  # its name is one that the old page gave to something else
    "constant": -1.5,  # pages about other items have the same text
    "aside": -0.6,  # it is in a menu or footer, or is only one of several like it
    "mixed": -1.5,  # its places differ in their markup
    "cut": -0.4,  # it is cut out of a text in a new way
}
CLAUSE_TRUST = {"field": 1.0, "witness": 0.8, "alternative": 0.6}
SUPPORT = (1.0, 0.5, 0.3, 0.2)  # from the best reading of each kind that says the same
USUAL_LIKENESS = 0.75
SAME = 0.6  # the likeness from which two readings are not rivals
MOST_COMPARED = 40
FINER = 0.15
FINALISTS = 2  # layouts that are tried on more than three records
LEAST_BACKING = 0.3
LEAST_SCORE = 1.2
LEAST_IN_COLUMN = 0.9  # several records that agree are evidence too
LEAST_LEAD = 0.3


@dataclass(eq=False)
class Scored:
    reading: ColumnReading
    terms: dict[str, float]
    name: str = ""  # that the name term rests on
    total: float = 0.0  # with the support of other readings
    backers: list[Scored] = field(default_factory=list)

    @property
    def own(self) -> float:
        return sum(self.terms.values())


@dataclass
class BestReading:
    """The best reading of a field on one page, and the best that says otherwise."""

    best: Scored
    rival: Scored | None

    @property
    def lead(self) -> float:
        return self.best.total - max(self.rival.total if self.rival else 0, 0)

    @property
    def strength(self) -> float:
        return self.best.total + self.lead

    @property
    def is_likely(self) -> bool:
        is_column = len(self.best.reading.values) > 2
        return self.best.total >= (LEAST_IN_COLUMN if is_column else LEAST_SCORE)

    @property
    def is_sure(self) -> bool:
        return self.is_likely and self.lead >= LEAST_LEAD


@dataclass
class Placement:
    records: list[Record]  # a label for each unit, with the fields that are sure
    choices: dict[FieldPath, BestReading]
    merit: float = 0.0
    whole: Sequence[Scope] = ()  # every record, where they are as many as on the old page


class ReadingScorer:
    """Scores the readings of one field on one sheet."""

    def __init__(self, trace: Trace, sheet: ScopeColumns, is_common: Callable[[str], bool]) -> None:
        self.trace, self.sheet, self.is_common = trace, sheet, is_common
        self.wanted = wanted_in(sheet, trace.of)
        self.name = name_of(trace.of.name)
        olds = enumerate(unit.old or {} for unit in sheet.units)
        self.absent = {n for n, old in olds if old.get(trace.of.name, "") in (None, [])}
        is_telling = any(is_distinctive(v) for values in self.wanted.values() for v in values)
        self.telling = 1.0 if is_telling or len(self.wanted) > 2 else 0.6

    def score(self, reading: ColumnReading) -> Scored | None:
        trace = self.trace
        values = spread([value for each in reading.values.values() for value in each], 8)
        same = likeness(reading.values, self.wanted)
        same *= len(self.wanted) / (
            len(self.wanted) + len(self.absent & reading.values.keys()) or 1
        )
        shape = max(self.shape(reading, values), 0.0 if same > SAME else -1.0)
        if shape < -0.5:
            return None
        terms = {"shape": shape, "value": self.telling * max(0.0, same - 0.3) / 0.7}
        texts = [plain(value) for value in values]
        known = sum(text in trace.known and is_distinctive(text) for text in texts) / len(texts)
        if len(self.sheet.units) > 1 or not self.wanted:
            terms |= {key: value * (1 - same) for key, value in self.kindred(values, known).items()}
        if not known and same < SAME and len(self.sheet.units) == 1:
            common = sum(is_distinctive(text) and self.is_common(text) for text in texts)
            terms["constant"] = common / len(texts) * self.varied()
        elif len(reading.values) > 3 and len(set(texts)) == 1 and not known:
            terms["constant"] = self.varied()
        if trace.of.many:
            terms["length"] = log2(min(max(map(len, reading.values.values())), 32))
        name = ""
        if reading.clause:
            terms["clause"] = CLAUSE_TRUST[reading.clause.role]
        else:
            terms["name"], name = self.named(reading)
            terms |= self.surroundings(reading, terms["name"])
            if reading.kind == "shown" and terms["name"] > 0.9:
                terms.pop("constant", None)  # several items may well have one author
        # A column that few records have cannot be a field that most had.
        filled, records = trace.profile.filled
        cover = min(1.0, len(reading.values) / len(self.sheet.units) * records / max(filled, 1))
        weighted = {key: WEIGHTS[key] * value for key, value in terms.items() if value}
        return Scored(reading, {k: v * cover if v > 0 else v for k, v in weighted.items()}, name)

    def kindred(self, values: list[Value], known: float) -> dict[str, float]:
        """What the values share with those of other items. One value alone says little."""
        texts = list(map(as_text, values))
        form = sum(pattern_of(text) in self.trace.forms for text in texts) / len(texts)
        if len(self.sheet.units) == 1:
            return {"known": known, "form": form / 2}
        words = sum(share_in(text, self.trace.vocabulary) for text in texts if not text.isdigit())
        return {"known": max(known, words / len(texts)), "form": form}

    def varied(self) -> float:
        distinct, values = self.trace.profile.distinct
        return distinct / max(values, 1)

    def shape(self, reading: ColumnReading, values: list[Value]) -> float:
        profile = self.trace.profile
        alike = sum(self.trace.looks[as_text(v)] for v in values) / len(values)
        fit = sum(map(profile.fits, values)) / len(values)
        counts = [profile.fits_count(len(each)) for each in reading.values.values()]
        counted = sum(counts) / len(counts) if self.trace.of.many else 1.0
        return (min(alike - USUAL_LIKENESS, 0.1) if self.trace.values else 0) - 0.3 * (
            2 - fit - counted
        )

    def named(self, reading: ColumnReading) -> tuple[float, str]:
        best = 0.0, ""
        for text, sure in reading.names.items():
            name = name_of(text)
            best = max(best, (0.7 * sure * name_likeness(name, self.name), text))
            for (kind, old), (trust, _) in self.trace.names.items():
                across = 1.0 if kind == reading.kind else 0.6
                best = max(best, (across * min(sure, trust) * name_likeness(name, old) ** 2, text))
        return best

    def surroundings(self, reading: ColumnReading, named: float) -> dict[str, float]:
        assert reading.column
        trace, column, first = self.trace, reading.column, reading.column.places[0]
        own = sum(column.markup.get(word, 0) for word in self.name) / len(self.name)
        old = sorted(sure * trace.words.get(word, 0) for word, sure in column.markup.items())
        names = {(reading.kind, name_of(n)) for n, sure in reading.names.items() if sure >= 0.9}
        is_teaser = column.siblings > 2 and not trace.of.many and len(self.sheet.units) == 1
        is_item = trace.of.many and column.siblings > 1 and len(column.places) == len(column.cells)
        terms = {
            "markup": min(1.0, 0.7 * own + 0.5 * sum(old[-3:])),
            "neighbour": bool(names & trace.other_names and names.isdisjoint(trace.names)),
            "aside": (is_in_navigation(first.node, self.sheet.document) and not trace.was_aside)
            + (is_teaser and named < 0.5)
            + is_item,
            "mixed": len(self.sheet.outliers(column)) / len(column.cells),
            "cut": bool(reading.cut.steps) and reading.cut not in (*trace.cuts, AFTER_CUE),
        }
        if reading.kind not in trace.kinds and reading.kind != "shown":
            terms["aside"] += 0.5
        if (at := self.sheet.distance(column)) is not None:
            reach = 5 if len(self.sheet.units) == 1 else 0.5
            nearness = (1 / (1 + abs(at - was) / reach) for was in trace.distances)
            terms["near"] = max(nearness, default=0)
        return terms

    def ranked(self) -> list[Scored]:
        scored = filter(None, map(self.score, self.trace.readings(self.sheet)))
        everything = sorted(scored, key=lambda each: -each.own)
        best = everything[:MOST_COMPARED]
        backers = [each for each in best if each.own > LEAST_BACKING]
        for each in best:
            back(each, backers)
        best.sort(key=lambda each: -each.total)
        if best and self.trace.kinds.get("shown", 0) >= max(self.trace.kinds.values(), default=1):
            best.insert(0, self.as_shown(best[0], everything))
        return best

    def as_shown(self, best: Scored, scored: list[Scored]) -> Scored:
        """The user labelled what the page shows. Its metadata may put that a little differently."""
        theirs = best.reading.values
        options = [
            (alike + 0.1 * each.own, -at)
            for at, each in enumerate(scored)
            if each.reading.kind == "shown"
            and (alike := agreement(each.reading, best.reading)) > SAME
        ]
        if best.reading.is_shown or not options:
            return best
        shown = scored[-max(options)[1]]
        number = next(iter(theirs.keys() & shown.reading.values.keys()))
        inner, outer = plain(theirs[number][0]), plain(shown.reading.values[number][0])
        added = outer.replace(inner, "", 1)
        if inner in outer and len(added) < 8 and any(map(str.isalpha, added)):
            return best  # the page only adds a word, such as "By"
        return Scored(shown.reading, shown.terms, shown.name, best.total, [shown, *best.backers])


def agreement(one: ColumnReading, other: ColumnReading) -> float:
    fuller, rest = sorted((one.values, other.values), key=len, reverse=True)
    return likeness(rest, fuller)


def back(scored: Scored, backers: Sequence[Scored]) -> None:
    """Readings of other kinds that give the same values are evidence for them too."""
    by_kind: dict[str, tuple[float, Scored]] = {}
    for other in backers:
        kind = other.reading.kind
        if (
            kind != scored.reading.kind
            and (alike := agreement(scored.reading, other.reading)) > SAME
        ):
            # The old value is one piece of evidence, however often the page has it.
            worth = alike**2 * (other.own - other.terms.get("value", 0))
            if worth > by_kind.get(kind, (0.0,))[0]:
                by_kind[kind] = worth, other
    value = scored.terms.get("value", 0)
    own = scored.own - value
    parts = sorted([(max(own, 0), scored), *by_kind.values()], key=lambda each: -each[0])
    support = sum(share * worth for share, (worth, _) in zip(SUPPORT, parts, strict=False))
    scored.total = value + support + min(own, 0) + 0.1 * own
    scored.backers = [each for _, each in parts]


def choices(ranked: dict[FieldPath, list[Scored]]) -> Iterator[tuple[FieldPath, BestReading]]:
    """The surest field chooses first, and no other may read the same from its nodes."""
    taken: list[ColumnReading] = []
    for path in sorted(ranked, key=lambda each: -max((s.total for s in ranked[each]), default=0)):
        free = [
            each
            for each in ranked[path]
            if not any(
                t.nodes & each.reading.nodes and agreement(t, each.reading) > SAME for t in taken
            )
        ]
        if free:
            rivals = (each for each in free if is_rival(each.reading, free[0].reading))
            choice = BestReading(free[0], next(rivals, None))
            if choice.is_sure:
                taken += [each.reading for each in choice.best.backers]
            yield path, choice


def is_rival(one: ColumnReading, best: ColumnReading) -> bool:
    """A part of the same values is no other place for the field."""
    shared = one.values.keys() & best.values.keys()
    is_part = all(set(one.values[n]) <= set(best.values[n]) for n in shared)
    return not is_part and agreement(one, best) <= SAME


def is_same_list(units: list[CandidateScope], olds: int) -> bool:
    """Whether they are the old page's items, and as many."""
    same = sum(unit.old is not None for unit in units)
    return same > 4 and abs(len(units[0].among) - olds) <= 0.03 * olds


def middle(units: list[CandidateScope]) -> list[CandidateScope]:
    """Three of them. The first and the last are the likeliest to be odd."""
    return spread(units[1:-1] if len(units) > 4 else units, 3)


@dataclass
class Placer:
    traces: Traces
    document: IndexedDocument
    others: Sequence[IndexedDocument]  # pages about other items

    def page(self, old: Record | list[Record] | None) -> Placement:
        schema = self.traces.program.schema
        placement = self.inside(
            schema, (), [CandidateScope(self.document.root, {schema.name: old})]
        )
        # A bot check or an error page has a heading too, but little else.
        is_bare = len(self.document.texts.text) < self.traces.least_text / 3
        sure = sum(choice.is_sure for choice in placement.choices.values())
        if is_bare and not old and sure == 1 < len(self.traces.fields):
            return Placement([{}], {})
        return placement

    def is_common(self, text: str) -> bool:
        """Whether it stood for something else on an old page, or is on all the other new ones."""
        return text in self.traces.texts or (
            bool(self.others) and all(text in plain_text(other) for other in self.others)
        )

    def inside(self, of: Field, path: FieldPath, outers: list[CandidateScope]) -> Placement:
        """The layout in which the fields are placed best, as labels of the outer units."""
        layouts = self.traces.layouts(self.document, of, path, outers)
        olds = sum(map(len, old_records(outers, of)))
        layouts = [units for units in layouts if is_same_list(units, olds)] or layouts
        if len(layouts) > FINALISTS:
            layouts.sort(key=lambda units: -self.fields(of, path, middle(units)).merit)
        placed = [(self.fields(of, path, units), units) for units in layouts[:FINALISTS]]
        records: list[Record] = [{} for _ in outers]
        if not placed:
            return Placement(records, {})
        best, units = max(placed, key=lambda each: each[0].merit)
        fullest = max(map(len, best.records))
        for unit, record in zip(units, best.records, strict=True):
            if record and not of.many:
                records[unit.outer][of.name] = record
            elif 2 * len(record) > fullest:
                records[unit.outer].setdefault(of.name, []).append(record)
        whole = units[0].among if is_same_list(units, olds) else ()
        return Placement(records, best.choices, best.merit, whole)

    def fields(self, of: Field, path: FieldPath, units: list[CandidateScope]) -> Placement:
        sheet = ScopeColumns(self.document, units)
        ranked = {
            (*path, each.name): ReadingScorer(
                self.traces.fields[*path, each.name], sheet, self.is_common
            ).ranked()
            for each in of.fields
            if each.type != "record"
        }
        placement = Placement([{} for _ in units], dict(choices(ranked)))
        for own, choice in placement.choices.items():
            placement.merit += max(0.0, choice.best.total) * (1 if choice.is_sure else 0.5)
            trace = self.traces.fields[own]
            reading, wanted = choice.best.reading, wanted_in(sheet, trace.of)
            doubtful = sheet.outliers(reading.column) if reading.column else set()
            for number, values in reading.values.items() if choice.is_sure else ():
                if number not in doubtful or values == wanted.get(number):
                    placement.records[number][own[-1]] = values if trace.of.many else values[0]
        for each in of.fields:
            if each.type == "record":
                inner = self.inside(each, (*path, each.name), units)
                placement.choices |= inner.choices
                placement.merit += inner.merit
                for record, part in zip(placement.records, inner.records, strict=True):
                    record |= part
        # Of two layouts that hold the same fields, the one with more records is the finer.
        placement.merit *= max(1, len(units[0].among)) ** FINER
        return placement
