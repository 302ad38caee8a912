"""The scopes of all of a list's records, searched together.

Each search gives the nodes of all the scopes in one list, and the number of each node's scope.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, compress, count, groupby, repeat
from operator import itemgetter, methodcaller
from typing import Any, TypeVar, cast

from turbohtml import Element, Text

from ilpwrap.page.document import Document
from ilpwrap.page.nodes import HIDDEN, Scope, is_shown_text, parts
from ilpwrap.page.tables import TABLE_ROWS
from ilpwrap.page.texts import TAG
from ilpwrap.page.tree import IS_ELEMENT, any_holds, every_text, in_tree_order, inside, text_inside
from ilpwrap.wrapper.engine.columnar import match
from ilpwrap.wrapper.engine.table_columns import PARENT, PlainRows, in_column, plain_rows
from ilpwrap.wrapper.engine.text_search import FEW_NODES, Clue, index_pays, near

LEADING_TAG = re.compile(r"[a-z][a-z\d]*(?=$|[\[:])")
TABLE = methodcaller("closest", "table")
GLANCES_A_TEST = 3
FEW_DISTANT = 3  # nodes, from which a search for a caption or a heading may go far back
FEW_ROWS = 3  # are read sooner than they are found to be alike
OUTSIDE = -1  # the owner of a node that is in no scope

T = TypeVar("T")
Found = tuple[list[int], list[Any]]  # the owner of each node, and the nodes


def flattened(groups: Sequence[Sequence[T]]) -> tuple[list[int], list[T]]:
    """Return the number of each member's group, and the members of all the groups."""
    members, sizes = list(chain.from_iterable(groups)), list(map(len, groups))
    if len(members) + sizes.count(0) == len(groups):  # no group has several
        return list(compress(count(), sizes)), members
    return list(chain.from_iterable(map(repeat, count(), sizes))), members


def selected(tops: list[Element], css: str, may_match: bool = True) -> list[list[Element]]:
    """Return what `inside` gives for each."""
    found = list(map(Element.select, tops, repeat(css)))
    if may_match:
        for number in compress(count(), map(Element.matches, tops, repeat(css))):
            found[number].insert(0, tops[number])
    return found


class Scopes:
    def __init__(self, scopes: list[Scope], document: Document) -> None:
        self.scopes, self.document = scopes, document
        self.numbers = list(range(len(scopes)))
        self.searched: dict[tuple[type, str], Found] = {}  # several fields often make one search

    def at(self, owners: Iterable[int]) -> list[Scope]:
        return list(map(self.scopes.__getitem__, owners))

    @cached_property
    def tags(self) -> set[str]:
        """The tags of the scopes, or none unless each scope is one element."""
        are_elements = all(map(IS_ELEMENT, self.scopes))
        return set(map(TAG, self.scopes)) if are_elements else set()

    def may_match(self, css: str) -> bool:
        """Return whether a scope's own element can."""
        tag = LEADING_TAG.match(css)
        return tag is None or tag[0] in self.tags

    @cached_property
    def siblings(self) -> dict[Any, dict[object, int]]:
        """The owner of each scope's outermost nodes, by their parent. Empty if scopes overlap."""
        families: dict[Any, dict[object, int]] = {}
        size = 0
        for number, scope in enumerate(self.scopes):
            tops = parts(scope)
            families.setdefault(tops[0].parent, {}).update(zip(tops, repeat(number)))
            size += len(tops)
        are_apart = size == sum(map(len, families.values()))
        return families if are_apart and all(type(each) is Element for each in families) else {}

    def search(self, find: Callable[[Scope], list[Any]]) -> Found:
        """Return what `find` gives for each scope. Siblings are searched through their parent."""
        if len(self.scopes) == 1:
            nodes = find(self.scopes[0])
            return [0] * len(nodes), nodes
        if not 0 < 2 * len(self.siblings) <= len(self.scopes):
            return flattened(list(map(find, self.scopes)))
        owners, nodes = [], []
        for holder, tops in self.siblings.items():
            found = find(holder)
            own = owners_of(found, tops | {holder: OUTSIDE})
            if OUTSIDE in own:
                are_inside = list(map(OUTSIDE.__ne__, own))
                own, found = list(compress(own, are_inside)), list(compress(found, are_inside))
            owners += own
            nodes += found
        if len(self.siblings) == 1 and owners == sorted(owners):
            return owners, nodes
        rows = sorted(zip(owners, nodes, strict=True), key=itemgetter(0))
        return sorted(owners), list(map(itemgetter(1), rows))

    def elements(self, css: str) -> Found:
        if (found := self.searched.get((Element, css))) is None:
            if len(self.scopes) == 1:
                nodes = inside(self.scopes[0], css)
                found = [0] * len(nodes), nodes
            elif self.tags:
                tops = cast("list[Element]", self.scopes)
                found = flattened(selected(tops, css, self.may_match(css)))
            else:
                found = self.search(lambda scope: inside(scope, css))
            self.searched[Element, css] = found
        return found

    def texts(self, css: str) -> Found:
        """Return the shown texts whose parents match."""
        if (Text, css) not in self.searched:
            self.searched[Text, css] = self.search(lambda scope: texts_under(scope, css))
        return self.searched[Text, css]

    def near(self, kind: type, css: str, clue: Clue) -> Found:
        """Return what `elements` or `texts` gives, less some that cannot pass the clue's test."""
        if self.scopes == [self.document.root]:
            size = len(self.elements(css)[1])
            if size > FEW_NODES or (clue.is_distant and size > FEW_DISTANT):
                return self.near_in_page(kind, css, clue)
        owners, nodes = self.elements(css) if kind is Element else self.texts(css)
        if clue.near == "part":  # in a list, too many nodes are a few levels below the cue
            return owners, nodes
        # About one in each record will pass, and the rest mostly fail at a glance.
        tests = (len(nodes) - len(self.scopes)) // GLANCES_A_TEST
        if (clue.is_distant and len(nodes) > FEW_NODES) or index_pays(tests, self.document):
            are_near = list(map(near(nodes[0], clue, self.document).__contains__, nodes))
            return list(compress(owners, are_near)), list(compress(nodes, are_near))
        return owners, nodes

    def near_in_page(self, kind: type, css: str, clue: Clue) -> Found:
        """Return those of the few nodes near the clue that match, which spares listing the rest."""
        root = self.document.root
        nodes: list[Any] = list(filter(kind.__instancecheck__, near(root, clue, self.document)))
        if kind is Text:
            nodes = list(filter(is_shown_text, nodes))
        tested = nodes if kind is Element else list(map(PARENT, nodes))
        nodes = in_tree_order(compress(nodes, match(tested, css)), root)
        return [0] * len(nodes), nodes

    @cached_property
    def tables(self) -> list[tuple[Sequence[Scope], PlainRows | None]]:
        """The scopes table by table, if they are rows."""
        if self.tags != {"tr"}:
            return [(self.scopes, None)]
        rows = cast("list[Element]", self.scopes)
        groups = [(table, list(own)) for table, own in groupby(rows, TABLE)]
        if len(dict(groups)) < len(groups):  # they nest, and a table would be read many times
            return [(self.scopes, None)]
        return [(own, plain_rows(own) if len(own) > FEW_ROWS else None) for _, own in groups]

    def column(self, which: str | int, css: str) -> Found:
        """Return what `in_column` gives for each."""
        found: list[Sequence[Element]] = []
        for scopes, plain in self.tables:
            if plain is None or self.may_match(css):
                found += [in_column(scope, which, css, self.document) for scope in scopes]
                continue
            # The rows that are known will do for the odd one, so the whole table is not read.
            partial = Document(self.document.page, self.document.root)
            TABLE_ROWS.of(partial)[TABLE(scopes[0])] = plain.known
            found += [in_column(row, which, css, partial) for row in plain.odd]
            numbers = [which] if isinstance(which, int) else plain.named.get(which, [])
            found += in_grid(plain.grid, numbers, css)
        return flattened(found)


def owners_of(nodes: list[Any], owner_of: dict[object, int]) -> list[int]:
    """Return the owner of each node's nearest ancestor that has one, or of the node itself."""
    owners = list(map(owner_of.get, nodes))
    while None in owners:
        nodes = [n.parent if owner is None else n for n, owner in zip(nodes, owners, strict=True)]
        owners = [owner_of.get(n, OUTSIDE if n is None else None) for n in nodes]
    return cast("list[int]", owners)


def texts_under(scope: Scope, css: str) -> list[Text]:
    """Return the scope's shown texts whose parents match."""
    if type(scope) is not Element:
        texts = text_inside(scope)
        return [node for node in texts if type(up := node.parent) is Element and up.matches(css)]
    parents = inside(scope, css)
    if len(parents) > 1 and any_holds(parents, css):
        # Parents that nest would give their texts out of order.
        among = {parent for parent in parents if parent.tag not in HIDDEN}
        return [n for n in every_text(scope) if n.parent in among and not n.data.isspace()]
    shown = [parent for parent in parents if parent.tag not in HIDDEN]
    return [n for n in chain.from_iterable(shown) if type(n) is Text and not n.data.isspace()]


def in_grid(grid: list[list[Element]], numbers: list[int], css: str) -> Sequence[Sequence[Element]]:
    """Return what matches in each row's cells of these columns. No cell holds another."""
    if len(numbers) == 1 and 0 < numbers[0] <= min(map(len, grid)):
        cells = list(map(itemgetter(numbers[0] - 1), grid))
        if css == "td" and all(map(Element.matches, cells, repeat(css))):
            return list(zip(cells))
        return selected(cells, css)
    rows = ([row[number - 1] for number in numbers if 0 < number <= len(row)] for row in grid)
    return [[node for cell in cells for node in inside(cell, css)] for cells in rows]
