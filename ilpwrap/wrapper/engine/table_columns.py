"""Quick ways to the cells of one column, in place of asking each cell for its header."""

from itertools import chain, repeat
from operator import attrgetter
from typing import Any, NamedTuple

from turbohtml import Axis, Element

from ilpwrap.page.document import Cache, Document
from ilpwrap.page.nodes import Scope
from ilpwrap.page.tables import (
    SECTIONS,
    SPANNING,
    TABLE,
    TableRow,
    column,
    column_number,
    row_of,
    table_rows,
)
from ilpwrap.page.texts import is_tag
from ilpwrap.page.tree import any_holds, inside

ODD_CELL = f"{SPANNING},*+th"  # it shifts the columns, or may make its row a header
PARENT = attrgetter("parent")
_LAST_ROW: Cache[Scope, tuple[TableRow | None, dict[int, Element]]] = Cache()


class PlainRows(NamedTuple):
    odd: list[Element]  # the first row, if it is unlike the rest
    grid: list[list[Element]]  # the cells of the rest, one to a column
    named: dict[str, list[int]]
    known: dict[Element, TableRow]  # enough for the odd row


def in_column(scope: Scope, which: str | int, css: str, document: Document) -> list[Element]:
    """The scope's elements that match, in the column with that header or number."""
    last = _LAST_ROW.of(document)
    if scope not in last:
        last.clear()
        last[scope] = plain_row(scope, document)
    row, cells = last[scope]
    if row is None or (type(scope) is Element and scope.matches(css)):
        if isinstance(which, int):
            return [each for each in inside(scope, css) if column_number(each, document) == which]
        return [each for each in inside(scope, css) if which in column(each, document)]
    found: list[Element] = []
    for at in (which,) if isinstance(which, int) else row.named.get(which, ()):
        if (cell := cells.get(at)) is not None:
            if cell.matches(css):
                found.append(cell)
            found += cell.select(css)
    return found


def plain_row(scope: Scope, document: Document) -> tuple[TableRow | None, dict[int, Element]]:
    """The scope as a row, with the cell of each column, if it holds cells and nothing else."""
    if type(scope) is not Element or scope.tag != "tr" or not (row := row_of(scope, document)):
        return None, {}
    is_plain = len(scope.select("td,th,:scope>*")) == len(row.columns)
    return (row, {at: cell for cell, at in row.columns.items()}) if is_plain else (None, {})


def plain_rows(rows: list[Element]) -> PlainRows | None:
    """Rows in document order as a grid, if they are plain and all under the same headers."""
    section: Any = rows[0].parent
    if not is_tag(section, SECTIONS - {"thead"}) or not is_tag(section.parent, TABLE):
        return None
    siblings = section.find_all("tr", axis=Axis.CHILDREN)
    if not set(siblings).issuperset(rows):
        return None
    start, end = siblings.index(rows[1]), siblings.index(rows[-1]) + 1
    between = siblings[start:end]
    if any_holds(siblings[:start], "[rowspan]") or any_holds(between, ODD_CELL):
        return None
    grid = list(map(Element.select, rows, repeat("td,th")))
    if not set(rows).issuperset(map(PARENT, chain.from_iterable(grid))):
        return None
    # What a row holds outside its cells is in the column of the cell around the table.
    if section.closest("td,th") and any_holds(rows, ":scope>:not(td,th)"):
        return None
    # The second row stands for those after it, unless it is the header of a table without <th>.
    known = table_rows(section.parent, without=set(between[1:]))
    first, second = known.get(rows[0]), known.get(rows[1])
    if first is None or second is None or not second.named:
        return None
    odd = rows[: first.named is not second.named or any_holds(rows[:1], ODD_CELL)]
    return PlainRows(odd, grid[len(odd) :], second.named, known)
