"""The ways to cut a page into records, and each record into the same few columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, takewhile
from statistics import median_low
from typing import NamedTuple

from turbohtml import Element

from ilpwrap.containers import spread
from ilpwrap.page import cues as cues
from ilpwrap.page import tables
from ilpwrap.page.columns import Column, line_up
from ilpwrap.page.document import Document
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.names import steady_classes
from ilpwrap.page.nodes import Json, Node, Scope, ancestors, holder, parts, tag_name
from ilpwrap.page.paths import named_step, plain_step
from ilpwrap.page.places import Place, places_in
from ilpwrap.page.repeats import repeats
from ilpwrap.page.survey import survey_of
from ilpwrap.page.tables import is_header
from ilpwrap.page.texts import attribute
from ilpwrap.page.tree import position
from ilpwrap.schema import Record
from ilpwrap.transfer.clues import Clues, json_standing, markup_of, names_of, texts_between
from ilpwrap.transfer.likeness import Name, name_of

MOST_SAMPLED = 5  # places of a column, whose clues are the column's
SHARED = 0.6
ATTRIBUTE_KINDS = {"href": "link", "src": "image", "data-src": "image"}


@dataclass(frozen=True, eq=False)
class CandidateScope:
    """What may be a record, with the old record of the same item if there is one."""

    scope: Scope
    old: Record | None = None
    outer: int = 0  # the number of the unit that it lies in
    among: Sequence[Scope] = ()  # the units that it was sampled from


class PlaceEntry(NamedTuple):
    record: int
    place: Place


@dataclass(frozen=True, eq=False, kw_only=True)
class PlaceColumn(Column[PlaceEntry]):
    """A column, with the clues that its places share."""

    document: IndexedDocument
    siblings: int  # places in a record that have the same markup

    @cached_property
    def cells(self) -> dict[int, list[Place]]:
        return {at: [each.place for each in found] for at, found in self.by_record.items()}

    @cached_property
    def places(self) -> list[Place]:
        return [each.place for each in self.entries]

    @cached_property
    def kind(self) -> str:
        place = self.first.place
        if isinstance(place.node, Json):
            return "ld+json" if "ld+json" in attribute(place.node.host, "type").lower() else "json"
        if tag_name(place.node) == "meta":
            return "meta"
        return ATTRIBUTE_KINDS.get(place.attribute, place.medium)

    @cached_property
    def names(self) -> Clues:
        names = self.shared(lambda place: names_of(place, self.document, self.many))
        if self.many:  # a list's label or heading stands before its first value only
            firsts = [cell[0] for cell in self.cells.values()]
            names |= self.shared(lambda place: names_of(place, self.document, True), firsts)
        return {name: sure for name, sure in names.items() if name}

    @cached_property
    def markup(self) -> Clues:
        return self.shared(lambda place: markup_of(place, self.document))

    @cached_property
    def label(self) -> Name:
        node = self.first.place.node
        return name_of(node.key if isinstance(node, Json) else cues.label(node, self.document))

    def shared(self, clues: Callable[[Place], Clues], places: Sequence[Place] = ()) -> Clues:
        found = [clues(place) for place in spread(places or self.places, MOST_SAMPLED)]
        if len(found) == 1:
            return dict(found[0])
        counts = Counter(clue for each in found for clue in each)
        return {c: s for each in found for c, s in each.items() if counts[c] >= SHARED * len(found)}


class ScopeColumns:
    """Some units of a page, and their columns."""

    def __init__(self, document: IndexedDocument, units: Sequence[CandidateScope]) -> None:
        self.document, self.units = document, units
        self.places = [places_in(unit.scope, document) for unit in units]
        self.made: dict[bool, list[PlaceColumn]] = {}
        self.routes: dict[object, tuple[int, int, int]] = {}
        self.numbers: dict[Hashable, int] = {}

    def columns(self, many: bool) -> list[PlaceColumn]:
        if many not in self.made:
            self.made[many] = list(self.make_columns(many))
        return self.made[many]

    @cached_property
    def markup(self) -> Counter[str]:
        """How much each word of markup is used."""
        mass: Counter[str] = Counter()
        for place in chain.from_iterable(self.places):
            mass.update(markup_of(place, self.document))
        return mass

    @cached_property
    def largest_thing(self) -> int:
        """The most keys of any outermost object in its JSON-LD."""
        stated = (c.first.place.node for c in self.columns(False) if c.kind == "ld+json")
        return (
            max((json_standing(node)[0] for node in stated if isinstance(node, Json)), default=0)
            or 1
        )

    def outliers(self, column: PlaceColumn) -> set[int]:
        """The units whose place has other markup than in most, and may be a neighbour."""
        routes = {n: self.route(cell[0].node, n)[1] for n, cell in column.cells.items()}
        ((usual, count),) = Counter(routes.values()).most_common(1)
        return {n for n, route in routes.items() if route != usual and 2 * count >= len(routes)}

    def distance(self, column: PlaceColumn) -> int | None:
        """How many texts it stands after the start of its record, or the page's main heading."""
        found = []
        for number, cell in islice(column.cells.items(), MOST_SAMPLED):
            scope = self.units[number].scope
            start = None if scope == self.document.root else parts(scope)[0]
            found.append(texts_between(start, cell[0], self.document))
        return None if None in found else median_low(each or 0 for each in found)

    def make_columns(self, many: bool) -> Iterator[PlaceColumn]:
        def markup(entry: PlaceEntry) -> Hashable:
            return entry.record, entry.place.source, self.route(entry.place.node, entry.record)[1]

        entries = [
            PlaceEntry(number, place)
            for number, places in enumerate(self.places)
            for at, place in enumerate(places)
            if many or len(self.units) > 1 or not wraps(place, places[at + 1 : at + 4])
        ]
        alike, seen = Counter(map(markup, entries)), set()
        for group in line_up(
            entries, lambda e: ((e.place.source, key) for key in self.keys(e.place, e.record, many))
        ).values():
            counts = Counter(entry.record for entry in group) if len(group) > 1 else Counter()
            kept = [entry for entry in group if many or counts[entry.record] < 2]
            if kept and (key := tuple(kept)) not in seen:
                seen.add(key)
                siblings = alike[markup(kept[0])]
                yield PlaceColumn(kept, many, document=self.document, siblings=siblings)

    def keys(self, place: Place, number: int, many: bool) -> Iterator[Hashable]:
        """The places that share any one of these make a column."""
        node, document = place.node, self.document
        tags, classed, placed = self.route(node, number)
        yield placed
        if not many and len(self.units) == 1:
            return
        yield classed
        if isinstance(node, Json):
            return
        if many and place.medium == "attribute":
            yield tags, attribute(holder(node), "property") or attribute(holder(node), "name")
        if not many:
            yield tags, cues.label(node, document)
            yield tags, tables.column(node, document)
            return
        yield tags, cues.heading(node, document)
        yield tags, cues.caption(node, document)
        if type(node) is Element and (names := steady_classes(node)):
            yield node.tag, names[0]
        for above, _ in zip(self.line(node, number), range(4), strict=False):
            yield tags, self.route(above, number)[2]

    def line(self, node: Node, number: int) -> Iterator[Node]:
        """Its ancestors inside the unit."""
        outside = parts(self.units[number].scope)[0].parent
        return takewhile(lambda each: each != outside, ancestors(node))

    def route(self, node: Node, number: int) -> tuple[int, int, int]:
        """Numbers for its path from the unit's top: by tags, with classes, and with positions."""
        if node not in self.routes:
            tops = parts(self.units[number].scope)
            unknown = takewhile(lambda each: each not in self.routes, self.line(node, number))
            for each in reversed([node, *unknown]):
                above = self.routes.get(each.parent, (0, 0, 0))
                steps = zip(above, self.steps(each, tops), range(3), strict=True)
                a, b, c = (self.numbers.setdefault(step, len(self.numbers) + 1) for step in steps)
                self.routes[each] = a, b, c
        return self.routes[node]

    def steps(self, node: Node, tops: tuple[Node, ...]) -> tuple[Hashable, Hashable, Hashable]:
        if node == tops[0]:
            return "", "", ""
        if isinstance(node, Json):
            if node.parent is None:
                return "json", (node.host, node.route), (node.host, node.route)
            return node.key, node.key, (node.key, node.index)
        tag, at = plain_step(node), position(node, self.document)
        if node.parent == tops[0].parent:
            at = sum(plain_step(each) == tag for each in tops[: tops.index(node)])
        return tag, named_step(node), (tag, at)


def wraps(place: Place, later: Sequence[Place]) -> bool:
    """Whether a child of its element has the same text, and so says all that it does."""
    return place.medium == "shown" and any(
        each.text == place.text and each.medium == "shown" and each.node.parent == place.node
        for each in later
    )


def repeated_scopes(
    outers: Sequence[CandidateScope], document: Document
) -> list[list[CandidateScope]]:
    """Each list of what may be records, inside these outer ones."""
    survey = survey_of(document)
    known = {n: scope for n, each in enumerate(outers) if (scope := survey.scope_at(each.scope))}
    lists = (
        [
            CandidateScope(each.nodes, outer=next(n for n in known if known[n].holds(each)))
            for each in found
            if not is_header(each.parts[0].node)
        ]
        for found in repeats(list(known.values()))
    )
    return [each for each in lists if each]
