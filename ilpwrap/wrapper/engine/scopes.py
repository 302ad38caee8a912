"""The scopes of all of a list's records, searched together.

Each search gives one list of nodes for each scope, and leaves the loop over the scopes to C.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, compress, count, groupby, repeat
from operator import itemgetter, methodcaller
from typing import cast

from turbohtml import Element, Text

from ilpwrap.page.document import Document
from ilpwrap.page.nodes import HIDDEN, Dom, Scope, parent, parts
from ilpwrap.page.tables import TABLE_ROWS
from ilpwrap.page.texts import TAG
from ilpwrap.page.tree import text_inside
from ilpwrap.wrapper.engine.table_columns import PlainRows, in_column, plain_rows
from ilpwrap.wrapper.engine.text_search import FEW_NODES, Clue, index_pays, near, shown_children

LEADING_TAG = re.compile(r"[a-z][a-z\d]*(?=$|[\[:])")
TABLE = methodcaller("closest", "table")
GLANCES_A_TEST = 3
FEW_ROWS = 3  # are read sooner than they are found to be alike


def selected(tops: list[Element], css: str, may_match: bool = True) -> list[list[Element]]:
    """What `inside` gives for each."""
    found = list(map(Element.select, tops, repeat(css)))
    for at in compress(count(), map(Element.matches, tops, repeat(css))) if may_match else ():
        found[at].insert(0, tops[at])
    return found


def by_owner(found: list[list[Element]], owners: list[int], size: int) -> list[list[Element]]:
    merged: list[list[Element]] = [[] for _ in range(size)]
    for owner, nodes in compress(zip(owners, found, strict=True), found):
        merged[owner] += nodes
    return merged


class Scopes:
    def __init__(self, scopes: list[Scope], document: Document) -> None:
        self.scopes, self.document = scopes, document
        self.tops = cast("list[Element]", scopes)  # the elements that the scopes are made of
        self.owners: list[int] | None = None  # the scope of each, unless it is its own
        if not all(map(Element.__instancecheck__, scopes)):
            self.tops, self.owners = [], []
            for at, scope in enumerate(scopes):
                for part in scope if type(scope) is tuple else (scope,):
                    if type(part) is Element:
                        self.tops.append(part)
                        self.owners.append(at)
        self.tags = set(map(TAG, self.tops))

    def may_match(self, css: str) -> bool:
        """Whether a scope's own element can."""
        tag = LEADING_TAG.match(css)
        return tag is None or tag[0] in self.tags

    def elements(self, css: str) -> list[list[Element]]:
        if self.owners is None:
            return selected(self.tops, css, self.may_match(css))
        tops, owners = self.holders
        inner = selected(tops, css, may_match=False)
        if not self.may_match(css):
            return by_owner(inner, owners, len(self.scopes))
        if any(inner):
            return by_owner(selected(self.tops, css), self.owners, len(self.scopes))
        found: list[list[Element]] = [[] for _ in self.scopes]
        matching = map(Element.matches, self.tops, repeat(css))
        for owner, top in compress(zip(self.owners, self.tops, strict=True), matching):
            found[owner].append(top)
        return found

    @cached_property
    def holders(self) -> tuple[list[Element], list[int]]:
        """The tops that hold other elements, and their owners. Most of a run's do not."""
        holds = list(map(Element.select_one, self.tops, repeat("*")))
        return list(compress(self.tops, holds)), list(compress(self.owners or (), holds))

    def nth(self, tag: str, number: int) -> list[list[Element]]:
        return list(map(itemgetter(slice(number - 1, number)), self.elements(tag)))

    def texts(self, css: str) -> list[list[Text]]:
        """The shown texts whose parents match."""
        found: list[list[Text]] = []
        last, has_own = None, False
        for scope, parents in zip(self.scopes, self.elements(css), strict=True):
            if type(scope) is Element:
                found.append(shown_children(scope, parents, css))
                continue
            tops = parts(scope)
            if (above := tops[0].parent) is not last:
                last = above
                has_own = type(above) is Element and above.tag not in HIDDEN and above.matches(css)
            if not has_own:
                found.append(shown_children(scope, parents, css) if parents else [])
            elif parents:
                texts = text_inside(scope)
                found.append(
                    [n for n in texts if (up := parent(n)) is not None and up.matches(css)]
                )
            else:
                found.append([n for n in tops if type(n) is Text and not n.data.isspace()])
        return found

    def near(self, found: list[list[Dom]], clue: Clue) -> list[list[Dom]]:
        """Less the nodes that cannot pass the clue's test, where that is sooner seen."""
        size = sum(map(len, found))
        is_far = clue.is_distant and size > FEW_NODES
        # About one in each record will pass, and the rest mostly fail at a glance.
        pays = is_far or index_pays((size - len(found)) // GLANCES_A_TEST, self.document)
        return self.only_near(found, clue) if pays else found

    def only_near(self, found: list[list[Dom]], clue: Clue) -> list[list[Dom]]:
        if (node := next(chain.from_iterable(found), None)) is None:
            return found
        is_near = near(node, clue, self.document).__contains__
        return list(map(list, map(filter, repeat(is_near), found)))

    @cached_property
    def tables(self) -> list[tuple[Sequence[Scope], PlainRows | None]]:
        """The scopes table by table, if they are rows."""
        if self.owners is not None or self.tags != {"tr"}:
            return [(self.scopes, None)]
        groups = [(table, list(rows)) for table, rows in groupby(self.tops, TABLE)]
        if len(dict(groups)) < len(groups):  # they nest, and a table would be read many times
            return [(self.scopes, None)]
        return [(rows, plain_rows(rows) if len(rows) > FEW_ROWS else None) for _, rows in groups]

    def column(self, which: str | int, css: str) -> list[list[Element]]:
        """What `in_column` gives for each."""
        found = []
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
        return found


def in_grid(grid: list[list[Element]], numbers: list[int], css: str) -> list[list[Element]]:
    """What matches in each row's cells of these columns. No cell holds another."""
    if len(numbers) == 1 and 0 < numbers[0] <= min(map(len, grid)):
        cells = list(map(itemgetter(numbers[0] - 1), grid))
        if css == "td" and all(map(Element.matches, cells, repeat(css))):
            return [[cell] for cell in cells]
        return selected(cells, css)
    places = [(at, n) for at, row in enumerate(grid) for n in numbers if 0 < n <= len(row)]
    found = selected([grid[at][number - 1] for at, number in places], css)
    return by_owner(found, [at for at, _ in places], len(grid))
