"""A table as a grid: which column a cell is in, and under which headers."""

from __future__ import annotations

from typing import NamedTuple

from turbohtml import Element

from ilpwrap.vocabulary.context import as_label
from ilpwrap.vocabulary.nodes import Dom, Memo, parent
from ilpwrap.vocabulary.texts import is_tag, text

CELLS = frozenset({"td", "th"})
SECTIONS = frozenset({"thead", "tbody", "tfoot"})
WIDEST_SPAN = 1000  # as in browsers


class Slot(NamedTuple):
    column: int
    headers: tuple[str, ...]
    row_start: Element


def span(cell: Element, name: str) -> int:
    value = (cell.attr(name) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 7 else 1


def grid_rows(table: Element) -> list[list[tuple[Element, int, int]]]:
    """Each row's cells with their columns and widths. A cell stands in every row it spans."""
    rows = []
    for section in (table, *(child for child in table if is_tag(child, SECTIONS))):
        hanging: dict[int, tuple[Element, int, int]] = {}
        for row in section:
            if type(row) is not Element or row.tag != "tr":
                continue
            placed = [(cell, at, width) for at, (cell, width, _) in hanging.items()]
            above = hanging
            hanging = {at: (c, w, left - 1) for at, (c, w, left) in above.items() if left != 1}
            at = 1
            for cell in row:
                if type(cell) is Element and cell.tag in CELLS:
                    while at in above:
                        at += above[at][1]
                    width = min(span(cell, "colspan"), WIDEST_SPAN) or 1
                    if (height := span(cell, "rowspan")) != 1:
                        hanging[at] = cell, width, height - 1
                    placed.append((cell, at, width))
                    at += width
            rows.append(sorted(placed, key=lambda each: each[1]) if above else placed)
    return rows


def is_header_row(row: list[tuple[Element, int, int]]) -> bool:
    if len(row) < 2:
        return False
    section = row[-1][0].parent.parent  # type: ignore[union-attr]
    return is_tag(section, frozenset({"thead"})) or all(cell.tag == "th" for cell, _, _ in row[1:])


def slots(table: Element) -> dict[Element, Slot]:
    """Headers are the nearest rows of <th> above; in a table that has none, its first row."""
    rows = grid_rows(table)
    marked = [is_header_row(row) for row in rows]
    if not any(marked):
        first = next((at for at, row in enumerate(rows) if len(row) > 1), None)
        marked = [at == first for at in range(len(rows))]
    found: dict[Element, Slot] = {}
    headers: dict[int, tuple[str, ...]] = {}
    for number, row in enumerate(rows):
        if marked[number] and not (number and marked[number - 1]):
            headers = {}
        for cell, at, width in row:
            if cell not in found:
                found[cell] = Slot(at, () if marked[number] else headers.get(at, ()), row[0][0])
                if marked[number] and (name := as_label(text(cell))):
                    for column in range(at, at + width):
                        headers[column] = (*headers.get(column, ()), name)
    return found


def slot(node: Dom, memo: Memo) -> tuple[Element, Slot] | None:
    element = node if type(node) is Element else parent(node)
    cell = element and element.closest("td,th")
    table = cell and cell.closest("table")
    if cell is None or table is None:
        return None
    if (grid := memo.get((slots, table))) is None:
        grid = memo[slots, table] = slots(table)
    return (cell, grid[cell]) if cell in grid else None


def column(node: Dom, memo: Memo) -> tuple[str, ...]:
    found = slot(node, memo)
    return found[1].headers if found else ()


def column_number(node: Dom, memo: Memo) -> int | None:
    found = slot(node, memo)
    return found[1].column if found else None


def row_header(node: Dom, memo: Memo) -> str | None:
    found = slot(node, memo)
    if found is None or found[1].row_start == found[0]:
        return None
    start = found[1].row_start
    if (name := memo.get((row_header, start))) is None:
        name = memo[row_header, start] = as_label(text(start))
    return str(name)
