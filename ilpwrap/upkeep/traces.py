"""What the old pages show of each field: where else its values stood, and under what names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ilpwrap.learning.document import Document
from ilpwrap.learning.rule import Step
from ilpwrap.learning.sampling import spread
from ilpwrap.runtime.profile import Profile, profile_of, read_profiles
from ilpwrap.runtime.program import Path, Program
from ilpwrap.schema import Field, Record, values_at
from ilpwrap.upkeep.columns import Sheet, Unit, repeats
from ilpwrap.upkeep.items import matched, old_records, scope_text
from ilpwrap.upkeep.likeness import Name, is_distinctive, likeness, name_of, plain
from ilpwrap.upkeep.readings import (
    Cut,
    OldClause,
    Reading,
    clause_readings,
    column_readings,
    cuts_around,
    old_clauses,
    type_steps,
    usual_cuts,
    wanted_in,
)
from ilpwrap.upkeep.spots import from_heading, is_aside, markup_of
from ilpwrap.vocabulary.nodes import runs

HELD = 0.65  # the likeness from which a column counts as having held the values
BY_CHANCE = 0.3  # how far to trust a place that has a short value, and that no clause reads
MOST_LAYOUTS = 10
MOST_UNITS = 8  # that are looked at, of those matched and again of the rest


@dataclass
class Trace:
    field: Field
    profile: Profile
    values: list[Any]
    clauses: list[OldClause]
    types: list[Step]
    cuts: list[Cut] = field(default_factory=list)
    names: dict[tuple[str, Name], tuple[float, str]] = field(default_factory=dict)  # by kind
    other_names: set[tuple[str, Name]] = field(default_factory=set)  # of places that did not hold it
    words: dict[str, float] = field(default_factory=dict)  # of markup, by how well each marks it
    kinds: dict[str, float] = field(default_factory=dict)  # how exactly each kind of spot held it
    distances: list[int] = field(default_factory=list)  # from the main heading
    was_aside: bool = False

    def readings(self, sheet: Sheet) -> list[Reading]:
        around = cuts_around(sheet, wanted_in(sheet, self.field))
        cuts = dict.fromkeys([*usual_cuts(self.field, self.profile.shapes), *self.cuts, *around])
        longest = 5 * max(self.profile.length[1], 20)
        return [
            *column_readings(sheet, self.field, list(cuts), self.types, longest),
            *clause_readings(sheet, self.field, self.clauses),
        ]

    def study(self, sheet: Sheet) -> None:
        if not (wanted := wanted_in(sheet, self.field)):
            return
        readings = [(each, likeness(each.values, wanted)) for each in self.readings(sheet)]
        read = {node for each, alike in readings if each.clause and alike > HELD for node in each.nodes}
        is_telling = len(wanted) > 2 or any(is_distinctive(v) for vs in wanted.values() for v in vs)
        best: dict[str, float] = {}
        for each, alike in readings:
            best[each.kind] = max(best.get(each.kind, 0), alike)
        mass: Counter[str] = Counter()
        for spot in (spot for spots in sheet.spots for spot in spots):
            mass.update(markup_of(spot, sheet.document))
        for each, alike in readings:
            if each.column and alike >= max(HELD, best[each.kind] - 0.05):
                is_sure = not read.isdisjoint(each.nodes) or (is_telling and not each.cut.steps)
                self.note(each, alike * (1 if is_sure else 0.7 if is_telling else BY_CHANCE), mass)
                self.kinds[each.kind] = max(self.kinds.get(each.kind, 0), alike)
            elif alike < HELD / 2:
                names = (name for name, sure in each.names.items() if sure >= 0.9)
                self.other_names.update((each.kind, name_of(name)) for name in names)

    def note(self, holder: Reading, trust: float, mass: Counter[str]) -> None:
        assert holder.column
        column, first = holder.column, holder.column.spots[0]
        if holder.cut not in self.cuts and trust > BY_CHANCE:
            self.cuts.append(holder.cut)
        for name, sure in holder.names.items():
            key = holder.kind, name_of(name)
            self.names[key] = max(self.names.get(key, (0, "")), (trust * sure, name))
        for word, sure in column.markup.items():
            share = min(1.0, 3 * len(column.spots) * sure / max(mass[word], sure))
            self.words[word] = max(self.words.get(word, 0), trust * sure * share)
        if trust > BY_CHANCE and (distance := from_heading(first, column.document)) is not None:
            self.distances.append(distance)
        self.was_aside |= is_aside(first)


class Traces:
    """A trace for each field, from the old wrapper and its labelled pages."""

    def __init__(self, program: Program, labelled: Sequence[list[Record]]) -> None:
        self.program = program
        self.fields: dict[Path, Trace] = {}
        self.texts: Counter[str] = Counter()  # the old pages' texts, which may be the template's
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

    def study(self, document: Document, data: Record | list[Record]) -> None:
        schema = self.program.schema
        page = [Unit(document.root, {schema.name: data})]
        self.study_record(document, schema, (), page)

    def study_record(self, document: Document, of: Field, path: Path, outers: list[Unit]) -> None:
        layouts = self.layouts(document, of, path, outers)
        if not layouts or not (units := [unit for unit in layouts[0] if unit.old]):
            return
        sheet = Sheet(document, units)
        self.texts.update({plain(spot.text) for spots in sheet.spots for spot in spots})
        for each in of.fields:
            if each.type == "record":
                self.study_record(document, each, (*path, each.name), units)
            else:
                self.fields[*path, each.name].study(sheet)

    def layouts(
        self, document: Document, of: Field, path: Path, outers: list[Unit]
    ) -> list[list[Unit]]:
        """Samples of what may be the records inside `outers`. Those with old items come first."""
        olds = old_records(outers, of)
        if not of.many:
            return [[Unit(o.scope, next(iter(olds[n]), None), n) for n, o in enumerate(outers)]]

        def size(units: list[Unit]) -> float:
            """Much text, in many parts that are none too small."""
            sample = spread(units, MOST_UNITS)
            sizes = sorted(min(len(scope_text(unit.scope, document)), 2000) for unit in sample)
            return float(len(units) * (sizes[len(sizes) // 2] / 100) ** 1.1)

        found = sorted(repeats(outers), key=size, reverse=True)[: 4 * MOST_LAYOUTS]
        found = [*self.by_clauses(document, path, outers), *found]
        distinct = {tuple(unit.scope for unit in units): units for units in found}.values()
        ranked = [matched(units, olds, of, document) for units in distinct]
        ranked.sort(key=lambda each: -round(each[1], 1))
        return [sample(units) for units, _ in ranked[:MOST_LAYOUTS]]

    def by_clauses(self, document: Document, path: Path, outers: list[Unit]) -> list[list[Unit]]:
        name, found = self.program.record_name(path), []
        for clause in old_clauses(self.program, name, None)[:2]:
            units = []
            for number, outer in enumerate(outers):
                anchors = [node for node, _ in clause.run(outer.scope, document.memo)]
                scopes = runs(anchors) if name in self.program.runs else anchors
                units += [Unit(scope, outer=number) for scope in scopes]
            found += [units] * bool(units)
        return found


def sample(units: list[Unit]) -> list[Unit]:
    kept = {*spread([unit for unit in units if unit.old], MOST_UNITS), *spread(units, MOST_UNITS)}
    return [replace(unit, among=len(units)) for unit in units if unit in kept]
