"""A table as a grid: which column a cell is in, and under which headers."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import chain, count, repeat
from operator import attrgetter
from typing import Any, NamedTuple

from turbohtml import Axis, Element

from ilpwrap.page.cues import as_cue
from ilpwrap.page.document import Cache, Document
from ilpwrap.page.nodes import Dom, Scope
from ilpwrap.page.texts import is_tag, text
from ilpwrap.page.tree import any_holds, inside

SECTIONS = frozenset({"thead", "tbody", "tfoot"})
TABLE, ROW = frozenset({"table"}), frozenset({"tr"})
SPANNING = "[colspan],[rowspan]"
ODD_CELL = f"{SPANNING},*+th"  # it shifts the columns, or may make its row a header
PARENT = attrgetter("parent")
WIDEST_SPAN = 1000  # as in browsers

Placed = tuple[Element, int, int]  # a cell, its column and its width


class TableRow(NamedTuple):
    columns: dict[Element, int]  # of its own cells
    headers: dict[int, tuple[str, ...]]  # of each column; the rows under one header share them
    named: dict[str, list[int]]  # the columns that have each header
    start: Element


class PlainRows(NamedTuple):
    odd: list[Element]  # the first row, if it is unlike the rest
    grid: list[list[Element]]  # the cells of the rest, one to a column
    named: dict[str, list[int]]
    known: dict[Element, TableRow]  # enough for the odd row


TABLE_ROWS: Cache[Element, dict[Element, TableRow]] = Cache()
_LAST_ROW: Cache[Scope, tuple[TableRow | None, dict[int, Element]]] = Cache()
_IS_UNSPANNED: Cache[Element, bool] = Cache()
_ROW_HEADERS: Cache[Element, str] = Cache()


def span(cell: Element, name: str) -> int:
    value = (cell.attr(name) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 7 else 1


def placed_rows(
    table: Element, without: Container[Element] = ()
) -> Iterator[tuple[Element, list[Placed], list[Placed]]]:
    """Each row, with its own cells and with those that hang into it from above."""
    for section in (table, *[child for child in table if is_tag(child, SECTIONS)]):
        hanging: dict[int, tuple[Element, int, int]] = {}
        for row in section:
            if type(row) is not Element or row in without or row.tag != "tr":
                continue
            cells = row.select(":scope>td,:scope>th")
            if not hanging and row.select_one(SPANNING) is None:
                yield row, list(zip(cells, count(1), repeat(1))), []
                continue
            above, placed, at = hanging, [], 1
            hanging = {at: (c, w, left - 1) for at, (c, w, left) in above.items() if left != 1}
            for cell in cells:
                while at in above:
                    at += above[at][1]
                width = min(span(cell, "colspan"), WIDEST_SPAN) or 1
                if (height := span(cell, "rowspan")) != 1:
                    hanging[at] = cell, width, height - 1
                placed.append((cell, at, width))
                at += width
            yield row, placed, [(cell, at, width) for at, (cell, width, _) in above.items()]


def merged(own: list[Placed], hanging: list[Placed]) -> list[Placed]:
    return sorted(hanging + own, key=lambda each: each[1]) if hanging else own


def grid_rows(table: Element) -> list[list[Placed]]:
    """Each row's cells with their columns and widths. A cell stands in every row it spans."""
    return [merged(own, hanging) for _, own, hanging in placed_rows(table)]


def is_header_row(row: list[Placed]) -> bool:
    if len(row) < 2:
        return False
    last = row[-1][0]
    if last.parent.parent.tag == "thead":  # type: ignore[union-attr]
        return True
    return last.tag == "th" and all(cell.tag == "th" for cell, _, _ in row[1:])


def is_header(node: object) -> bool:
    """Whether it is a row that heads its table's columns."""
    cells = node.select(":scope>td,:scope>th") if is_tag(node, ROW) else []
    return is_header_row([(cell, at, 1) for at, cell in enumerate(cells, 1)])


def table_rows(table: Element, without: Container[Element] = ()) -> dict[Element, TableRow]:
    """Headers are the nearest rows of <th> above; in a table that has none, its first row."""
    rows = [
        (row, own, merged(own, hanging) if hanging else own)
        for row, own, hanging in placed_rows(table, without)
    ]
    marked = [is_header_row(cells) for _, _, cells in rows]
    if not any(marked):
        first = next((at for at, (_, _, cells) in enumerate(rows) if len(cells) > 1), None)
        marked = [at == first for at in range(len(rows))]
    found: dict[Element, TableRow] = {}
    headers: dict[int, tuple[str, ...]] = {}
    named: dict[str, list[int]] = {}
    for number, (row, own, cells) in enumerate(rows):
        if marked[number] and not (number and marked[number - 1]):
            headers, named = {}, {}
        if not own:
            continue
        columns = {cell: at for cell, at, _ in own}
        if not marked[number]:
            found[row] = TableRow(columns, headers, named, cells[0][0])
            continue
        found[row] = TableRow(columns, {}, {}, cells[0][0])
        for cell, at, width in own:
            if name := as_cue(text(cell)):
                spanned = [at] if width == 1 else list(range(at, at + width))
                named[name] = sorted({*named[name], *spanned}) if name in named else spanned
                for column in spanned:
                    headers[column] = (*headers[column], name) if column in headers else (name,)
    return found


def row_of(element: Element, document: Document) -> TableRow | None:
    if (table := element.closest("table")) is None:
        return None
    tables = TABLE_ROWS.of(document)
    if (rows := tables.get(table)) is None:
        rows = tables[table] = table_rows(table)
    return rows.get(element)


def cell_of(node: Dom) -> Element | None:
    element = node if type(node) is Element else node.parent
    return element.closest("td,th") if type(element) is Element else None


def slot(node: Dom, document: Document) -> tuple[Element, TableRow] | None:
    """The node's cell, and that cell's row."""
    cell = cell_of(node)
    if cell is None or type(above := cell.parent) is not Element:
        return None
    row = row_of(above, document)
    return None if row is None else (cell, row)


def column(node: Dom, document: Document) -> tuple[str, ...]:
    found = slot(node, document)
    return found[1].headers.get(found[1].columns[found[0]], ()) if found else ()


def column_number(node: Dom, document: Document) -> int | None:
    found = slot(node, document)
    return found[1].columns[found[0]] if found else None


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


def row_start(cell: Element, document: Document) -> Element | None:
    """The first cell of its row. The table is only read as a grid if a cell spans rows."""
    row = cell.parent
    if not is_tag(row, ROW) or type(section := row.parent) is not Element:
        return None
    known = _IS_UNSPANNED.of(document)
    if section not in known:
        is_placed = is_tag(section.parent if section.tag in SECTIONS else section, TABLE)
        known[section] = is_placed and section.select_one("[rowspan]") is None
    if known[section]:
        return row.select_one(":scope>td,:scope>th")
    return None if (found := row_of(row, document)) is None else found.start


def row_header(node: Dom, document: Document) -> str | None:
    cell = cell_of(node)
    if cell is None or (start := row_start(cell, document)) in (None, cell):
        return None
    assert start is not None
    known = _ROW_HEADERS.of(document)
    if start not in known:
        known[start] = as_cue(text(start))
    return known[start]
