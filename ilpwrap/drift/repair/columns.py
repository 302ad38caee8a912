"""The ways to cut a page into records, and each record into the same few columns."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, takewhile
from statistics import median_low
from typing import Any

from turbohtml import Element

from ilpwrap.containers import spread
from ilpwrap.drift.repair.clues import (
    Clues,
    Spot,
    markup_of,
    names_of,
    spots_in,
    stable_classes,
    texts_between,
)
from ilpwrap.drift.repair.likeness import Name, name_of
from ilpwrap.page import cues as cues
from ilpwrap.page import tables
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.nodes import Json, Node, Scope, ancestors, parts, runs, tag_name
from ilpwrap.page.tree import inside, position
from ilpwrap.schema import Record

MOST_SAMPLED = 5  # spots of a column, whose clues are the column's
SHARED = 0.6


@dataclass(frozen=True, eq=False)
class CandidateScope:
    """What may be a record, with the old record of the same item if there is one."""

    scope: Scope
    old: Record | None = None
    outer: int = 0  # the number of the unit that it lies in
    among: Sequence[Scope] = ()  # the units that it was sampled from


@dataclass(eq=False)
class Column:
    """One spot in each unit or, for a list, several."""

    document: IndexedDocument
    cells: dict[int, list[Spot]]
    many: bool
    siblings: int = 1  # spots in a unit that have the same markup

    @cached_property
    def spots(self) -> list[Spot]:
        return [spot for cell in self.cells.values() for spot in cell]

    @cached_property
    def names(self) -> Clues:
        names = self.shared(lambda spot: names_of(spot, self.document, self.many))
        if self.many:  # a list's label or heading stands before its first value only
            firsts = [cell[0] for cell in self.cells.values()]
            names |= self.shared(lambda spot: names_of(spot, self.document, True), firsts)
        return {name: sure for name, sure in names.items() if name}

    @cached_property
    def markup(self) -> Clues:
        return self.shared(lambda spot: markup_of(spot, self.document))

    @cached_property
    def label(self) -> Name:
        first = self.spots[0]
        is_json = first.kind == "json"
        return name_of(first.node.key if is_json else cues.label(first.node, self.document))

    def shared(self, clues: Callable[[Spot], Clues], spots: Sequence[Spot] = ()) -> Clues:
        found = [clues(spot) for spot in spread(spots or self.spots, MOST_SAMPLED)]
        if len(found) == 1:
            return dict(found[0])
        counts = Counter(clue for each in found for clue in each)
        return {c: s for each in found for c, s in each.items() if counts[c] >= SHARED * len(found)}


class ScopeColumns:
    """Some units of a page, and their columns."""

    def __init__(self, document: IndexedDocument, units: Sequence[CandidateScope]) -> None:
        self.document, self.units = document, units
        self.spots = [spots_in(unit.scope, document) for unit in units]
        self.made: dict[bool, list[Column]] = {}
        self.routes: dict[object, tuple[int, int, int]] = {}
        self.numbers: dict[Hashable, int] = {}

    def columns(self, many: bool) -> list[Column]:
        if many not in self.made:
            self.made[many] = list(self.make_columns(many))
        return self.made[many]

    @cached_property
    def markup(self) -> Counter[str]:
        """How much each word of markup is used."""
        mass: Counter[str] = Counter()
        for spot in chain.from_iterable(self.spots):
            mass.update(markup_of(spot, self.document))
        return mass

    def outliers(self, column: Column) -> set[int]:
        """The units whose spot has other markup than in most, and may be a neighbour."""
        routes = {n: self.route(cell[0].node, n)[1] for n, cell in column.cells.items()}
        ((usual, count),) = Counter(routes.values()).most_common(1)
        return {n for n, route in routes.items() if route != usual and 2 * count >= len(routes)}

    def distance(self, column: Column) -> int | None:
        """How many texts it stands after the start of its record, or the page's main heading."""
        found = []
        for number, cell in islice(column.cells.items(), MOST_SAMPLED):
            scope = self.units[number].scope
            start = None if scope == self.document.root else parts(scope)[0]
            found.append(texts_between(start, cell[0], self.document))
        return None if None in found else median_low(each or 0 for each in found)

    def make_columns(self, many: bool) -> Iterator[Column]:
        groups: dict[Hashable, dict[int, list[Spot]]] = defaultdict(lambda: defaultdict(list))
        alike: Counter[Hashable] = Counter()
        for number, spots in enumerate(self.spots):
            for at, spot in enumerate(spots):
                if not many and len(self.units) == 1 and wraps(spot, spots[at + 1 : at + 4]):
                    continue
                alike[number, spot.source, self.route(spot.node, number)[1]] += 1
                for key in self.keys(spot, number, many):
                    groups[spot.source, key][number].append(spot)
        seen = set()
        for grouped in groups.values():
            cells = {n: cell for n, cell in grouped.items() if many or len(cell) == 1}
            if (
                cells
                and (key := tuple(spot for cell in cells.values() for spot in cell)) not in seen
            ):
                seen.add(key)
                number, (first, *_) = next(iter(cells.items()))
                siblings = alike[number, first.source, self.route(first.node, number)[1]]
                yield Column(self.document, cells, many, siblings)

    def keys(self, spot: Spot, number: int, many: bool) -> Iterator[Hashable]:
        """The spots that share any one of these make a column."""
        node, document = spot.node, self.document
        tags, classed, placed = self.route(node, number)
        yield placed
        if not many and len(self.units) == 1:
            return
        yield classed
        if spot.kind == "json":
            return
        if not many:
            yield tags, cues.label(node, document)
            yield tags, tables.column(node, document)
            return
        yield tags, cues.heading(node, document)
        yield tags, cues.caption(node, document)
        if type(node) is Element and (names := stable_classes(node)):
            yield node.tag, names[0]
        for above, _ in zip(self.line(node, number), range(4), strict=False):
            yield tags, self.route(above, number)[2]

    def line(self, node: Any, number: int) -> Iterator[Node]:
        """Its ancestors inside the unit."""
        outside = parts(self.units[number].scope)[0].parent
        return takewhile(lambda each: each != outside, ancestors(node))

    def route(self, node: Any, number: int) -> tuple[int, int, int]:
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

    def steps(self, node: Any, tops: tuple[Node, ...]) -> tuple[Hashable, Hashable, Hashable]:
        if node == tops[0]:
            return "", "", ""
        if isinstance(node, Json):
            if node.parent is None:
                return "json", (node.host, node.route), (node.host, node.route)
            return node.key, node.key, (node.key, node.index)
        tag = tag_name(node)
        at = position(node, self.document)
        if node.parent == tops[0].parent:
            at = sum(tag_name(each) == tag for each in tops[: tops.index(node)])
        return tag, (tag, stable_classes(node)[:1] if tag else ()), (tag, at)


def wraps(spot: Spot, later: Sequence[Spot]) -> bool:
    """Whether a child of its element has the same text, and so says all that it does."""
    return spot.kind == "shown" and any(
        each.text == spot.text and each.kind == "shown" and each.node.parent == spot.node
        for each in later
    )


def repeats(outers: Sequence[CandidateScope]) -> list[list[CandidateScope]]:
    """Each set of elements that are alike, taken alone and as the starts of runs."""
    groups: dict[Hashable, dict[int, list[Element]]] = defaultdict(lambda: defaultdict(list))
    numbers: dict[Hashable, int] = {}
    for number, outer in enumerate(outers):
        paths: dict[object, int] = {}
        for element in () if isinstance(parts(outer.scope)[0], Json) else inside(outer.scope):
            above, names = paths.get(element.parent, 0), stable_classes(element)[:1]
            paths[element] = numbers.setdefault((above, element.tag), len(numbers) + 1)
            if above and not is_header_row(element) and element.tag not in ("script", "style"):
                groups[paths[element], names][number].append(element)
                if len(outers) == 1:
                    groups[element.parent, element.tag][number].append(element)
                    groups[element.parent, element.tag, names][number].append(element)
    found: dict[Hashable, list[CandidateScope]] = {}
    for group in groups.values():
        if any(len(elements) > 1 for elements in group.values()):
            for as_runs in (False, True) if is_interleaved(group) else (False,):
                units = [
                    CandidateScope(scope, outer=number)
                    for number, elements in group.items()
                    for scope in (runs(elements) if as_runs else elements)
                ]
                found.setdefault(tuple(unit.scope for unit in units), units)
    return list(found.values())


def is_header_row(element: Element) -> bool:
    return element.tag == "tr" and element.select_one("td") is None


def is_interleaved(group: dict[int, list[Element]]) -> bool:
    """Whether text stands between most of the elements, which then only open their records."""
    elements = max(group.values(), key=len)[:6]
    if len({element.parent for element in elements}) > 1:
        return False
    between = (any(each.text.strip() for each in parts(run)[1:]) for run in runs(elements)[:-1])
    return 2 * sum(between) >= len(elements)
