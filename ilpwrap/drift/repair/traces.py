"""What the old pages show of each field: where else its values stood, and under what names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from statistics import median_high

from ilpwrap.containers import spread
from ilpwrap.drift.repair.candidates import (
    ColumnReading,
    Cut,
    OldClause,
    clause_readings,
    column_readings,
    old_clauses,
    old_value_cuts,
    type_steps,
    usual_cuts,
    wanted_in,
)
from ilpwrap.drift.repair.columns import CandidateScope, PlaceColumn, ScopeColumns, repeated_scopes
from ilpwrap.drift.repair.items import matched, old_records, scope_text
from ilpwrap.drift.repair.likeness import Name, is_distinctive, likeness, name_of, plain, tokens
from ilpwrap.labels.validation import as_text
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.places import Call
from ilpwrap.page.shapes import Likeness, pattern_of
from ilpwrap.page.survey import is_in_navigation
from ilpwrap.schema import Field, FieldPath, Record, Value, values_at
from ilpwrap.wrapper.engine.combine import record_scopes
from ilpwrap.wrapper.profile import Profile, profile_of, read_profiles
from ilpwrap.wrapper.program import Program

HELD = 0.65  # the likeness from which a column counts as having held the values
BY_CHANCE = 0.3  # how far to trust a place that has a short value, and that no clause reads
GROWTH = 6  # how many times longer a record's text may have become
MOST_LAYOUTS = 8
MOST_KNOWN = 200  # old values, whose words and forms are noted
MOST_SIBLINGS = 60
MOST_UNITS = 8  # that are looked at, of those matched and again of the rest


@dataclass
class Trace:
    of: Field
    profile: Profile
    values: list[Value]
    clauses: list[OldClause]
    types: list[Call]
    cuts: list[Cut] = field(default_factory=list)
    names: dict[tuple[str, Name], tuple[float, str]] = field(default_factory=dict)  # by kind
    other_names: set[tuple[str, Name]] = field(
        default_factory=set
    )  # of places that did not hold it
    words: dict[str, float] = field(default_factory=dict)  # of markup, by how well each marks it
    kinds: dict[str, float] = field(default_factory=dict)  # how exactly each kind of place held it
    distances: list[int] = field(default_factory=list)  # as Sheet.distance gives them
    was_aside: bool = False

    @cached_property
    def looks(self) -> Likeness:
        return Likeness(map(as_text, spread(self.values, 40)))

    @cached_property
    def known(self) -> set[str]:
        return set(map(plain, self.values))

    @cached_property
    def vocabulary(self) -> Counter[str]:
        return tokens(" ".join(map(as_text, spread(self.values, MOST_KNOWN))))

    @cached_property
    def forms(self) -> set[str]:
        forms = (pattern_of(as_text(value)) for value in spread(self.values, MOST_KNOWN))
        return {form for form in forms if "9" in form and len(form) > 1}

    def readings(self, sheet: ScopeColumns) -> list[ColumnReading]:
        around = old_value_cuts(sheet, wanted_in(sheet, self.of))
        cuts = dict.fromkeys([*usual_cuts(self.of, self.profile.shapes), *self.cuts, *around])
        return [
            *column_readings(
                sheet, self.columns(sheet), self.of, list(cuts), self.types, self.profile
            ),
            *clause_readings(sheet, self.of, self.clauses),
        ]

    def columns(self, sheet: ScopeColumns) -> list[PlaceColumn]:
        """One cell of a long table is no field of the page, unless its label says so."""
        columns = sheet.columns(self.of.many)
        if len(sheet.units) > 1:
            return columns
        words = name_of(self.of.name).union(*(name for _, name in self.names))
        wanted = set(map(as_text, wanted_in(sheet, self.of).get(0, ())))
        return [
            each
            for each in columns
            if each.siblings <= MOST_SIBLINGS
            or len(each.places) > 1
            or each.places[0].text in wanted
            or not words.isdisjoint(each.label)
        ]

    def study(self, sheet: ScopeColumns) -> None:
        if not (wanted := wanted_in(sheet, self.of)):
            return
        readings = [(each, likeness(each.values, wanted)) for each in self.readings(sheet)]
        read = {
            node for each, alike in readings if each.clause and alike > HELD for node in each.nodes
        }
        is_telling = len(wanted) > 2 or any(is_distinctive(v) for vs in wanted.values() for v in vs)
        best: dict[str, float] = {}
        for each, alike in readings:
            best[each.kind] = max(best.get(each.kind, 0), alike)
        for each, alike in readings:
            if each.column and alike >= max(HELD, best[each.kind] - 0.05):
                is_sure = not read.isdisjoint(each.nodes) or (is_telling and not each.cut.steps)
                self.note(sheet, each, alike * (1 if is_sure else 0.7 if is_telling else BY_CHANCE))
                self.kinds[each.kind] = max(self.kinds.get(each.kind, 0), alike)
            elif alike < HELD / 2:
                names = (name for name, sure in each.names.items() if sure >= 0.9)
                self.other_names.update((each.kind, name_of(name)) for name in names)

    def note(self, sheet: ScopeColumns, holder: ColumnReading, trust: float) -> None:
        assert holder.column
        column, first = holder.column, holder.column.places[0]
        if holder.cut not in self.cuts and trust > BY_CHANCE:
            self.cuts.append(holder.cut)
        for name, sure in holder.names.items():
            key = holder.kind, name_of(name)
            self.names[key] = max(self.names.get(key, (0, "")), (trust * sure, name))
        for word, sure in column.markup.items():
            share = min(1.0, 3 * len(column.places) * sure / max(sheet.markup[word], sure))
            self.words[word] = max(self.words.get(word, 0), trust * sure * share)
        if trust > BY_CHANCE and (distance := sheet.distance(column)) is not None:
            self.distances.append(distance)
        self.was_aside |= is_in_navigation(first.node, sheet.document)


class Traces:
    """A trace for each field, from the old wrapper and its labelled pages."""

    def __init__(self, program: Program, labelled: Sequence[list[Record]]) -> None:
        self.program = program
        self.fields: dict[FieldPath, Trace] = {}
        self.lengths: dict[FieldPath, int] = {}  # of an old record's text
        self.least_text = inf  # the length of the shortest old page's text
        self.texts: set[str] = set()  # of the old pages, among which are the template's
        profiles = read_profiles(program)
        for path, of in program.schema.leaves():
            key = program.record_name(path[:-1]), of.name
            self.fields[path] = Trace(
                of,
                profiles[path] if profiles[path].pages[0] else profile_of(labelled, path),
                values_at(list(labelled), path),
                old_clauses(program, *key),
                type_steps(program.fields.get(key, ()), of),
            )

    def study(self, document: IndexedDocument, data: Record | list[Record]) -> None:
        self.least_text = min(self.least_text, len(document.texts.text))
        schema = self.program.schema
        page = [CandidateScope(document.root, {schema.name: data})]
        self.study_record(document, schema, (), page)

    def study_record(
        self, document: IndexedDocument, of: Field, path: FieldPath, outers: list[CandidateScope]
    ) -> None:
        layouts = self.layouts(document, of, path, outers)
        if not layouts or not (units := [unit for unit in layouts[0] if unit.old]):
            return
        sheet = ScopeColumns(document, units)
        self.lengths[path] = max(self.lengths.get(path, 0), usual_length(units, document))
        self.texts.update({plain(place.text) for places in sheet.places for place in places})
        for each in of.fields:
            if each.type == "record":
                self.study_record(document, each, (*path, each.name), units)
            else:
                self.fields[*path, each.name].study(sheet)

    def layouts(
        self, document: IndexedDocument, of: Field, path: FieldPath, outers: list[CandidateScope]
    ) -> list[list[CandidateScope]]:
        """Samples of what may be the records inside `outers`. Those with old items come first."""
        olds = old_records(outers, of)
        if not of.many:
            return [
                [
                    CandidateScope(o.scope, next(iter(olds[n]), None), n)
                    for n, o in enumerate(outers)
                ]
            ]

        def size(units: list[CandidateScope]) -> float:
            """Much text, in many parts that are none too small."""
            return float(len(units) * min(usual_length(units, document), 2000) ** 1.1)

        distinct: dict[Hashable, list[CandidateScope]] = {}
        longest = GROWTH * (self.lengths.get(path, inf) + 60)
        found = [
            units
            for units in repeated_scopes(outers, document)
            if usual_length(units, document) < longest
        ]
        found.sort(key=size, reverse=True)
        for units in (*self.by_clauses(document, path, outers), *found):
            # An element that only wraps another makes no other layout.
            texts = tuple(scope_text(unit.scope, document) for unit in spread(units, 3))
            distinct.setdefault((len(units), texts), units)
            if len(distinct) == 3 * MOST_LAYOUTS:
                break
        ranked = [matched(units, olds, of, document) for units in distinct.values()]
        ranked.sort(key=lambda each: -round(each[1], 1))
        least = ranked[0][1] / 2 if ranked and ranked[0][1] > 2 else 0
        return [sample(units) for units, held in ranked[:MOST_LAYOUTS] if held >= least]

    def by_clauses(
        self, document: IndexedDocument, path: FieldPath, outers: list[CandidateScope]
    ) -> list[list[CandidateScope]]:
        name, found = self.program.record_name(path), []
        for clause in old_clauses(self.program, name, None)[:2]:
            units = []
            for number, outer in enumerate(outers):
                output = clause.run(outer.scope, document)
                scopes = record_scopes([output], name in self.program.runs, document)
                units += [CandidateScope(scope, outer=number) for scope in scopes]
            found += [units] * bool(units)
        return found


def usual_length(units: list[CandidateScope], document: IndexedDocument) -> int:
    return median_high(len(scope_text(u.scope, document)) for u in spread(units, MOST_UNITS))


def sample(units: list[CandidateScope]) -> list[CandidateScope]:
    kept = {*spread([unit for unit in units if unit.old], MOST_UNITS), *spread(units, MOST_UNITS)}
    kept.update(units[1:3])  # neighbours, as rows may alternate
    scopes = [unit.scope for unit in units]
    return [replace(unit, among=scopes) for unit in units if unit in kept]
