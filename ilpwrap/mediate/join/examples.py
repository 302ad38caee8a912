"""Pairs of rows that someone has judged, as a table with the columns left, right and match."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from ilpwrap.containers import grouped
from ilpwrap.errors import IlpwrapError
from ilpwrap.mediate.join.candidates import Columns
from ilpwrap.mediate.tables import Table, text_of
from ilpwrap.schema import Record

SIDES = ("left", "right")
ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
LONGEST_NAME = 100  # characters


class RowFinder:
    """A row is known by its id or, in a table with no `ids`, by its number from 1 and its name.

    The name is the row's first cell. It finds the row again when the table's order has changed.
    """

    def __init__(self, columns: Columns, ids: Sequence[str] | None, size: int) -> None:
        self.columns, self.has_ids = columns, ids is not None
        self.ids = [str(number + 1) for number in range(size)] if ids is None else ids

    def name(self, row: int) -> str:
        first = next(filter(None, (cells[row] for cells in self.columns.values())), "")
        return " ".join(first[:LONGEST_NAME].split())

    @cached_property
    def by_id(self) -> dict[str, list[int]]:
        return grouped(range(len(self.ids)), self.ids.__getitem__)

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        return grouped(range(len(self.ids)), self.name)

    def row(self, row_id: str, name: str) -> int | None:
        """Return the row's number from 0, or None unless just one row is meant."""
        rows = self.by_id.get(row_id, [])
        if name and not self.has_ids:
            rows = [row for row in rows if self.name(row) == name] or self.by_name.get(name, [])
        return rows[0] if len(rows) == 1 else None


class Examples:
    """`table` keeps every row and column that it came with, so nothing is lost when it is saved."""

    def __init__(self, finders: Sequence[RowFinder], table: Table | None = None) -> None:
        self.finders, self.table = (finders[0], finders[-1]), table or Table("examples", [])
        self.answers: dict[tuple[int, int], bool] = {}
        self.unplaced = 0  # examples whose rows are not in the tables
        if self.table.records:
            self.read()

    def read(self) -> None:
        table = self.table
        lefts, rights, words = (table.texts(table.column(name)) for name in (*SIDES, "match"))
        for record, left, right, word in zip(table.records, lefts, rights, words, strict=True):
            if not word:
                continue
            if (answer := ANSWERS.get(word.lower())) is None:
                raise IlpwrapError(
                    f"{table.name}: the match of {left} and {right} is {word!r}. Write yes or no."
                )
            ours = self.finders[0].row(left, text_of(record.get("left_name")))
            theirs = self.finders[1].row(right, text_of(record.get("right_name")))
            if ours is None or theirs is None:
                self.unplaced += 1
            else:
                self.answers[ours, theirs] = answer
        if self.unplaced and not self.answers:
            raise IlpwrapError(
                f"{table.name}: none of its pairs is in the tables. Was it made with another --id?"
            )

    def add(self, left: int, right: int, answer: bool) -> None:
        self.answers[left, right] = answer
        ours, theirs = self.finders
        cells = {
            "left": ours.ids[left],
            "right": theirs.ids[right],
            "match": "yes" if answer else "no",
            "left_name": ours.name(left),
            "right_name": theirs.name(right),
        }
        spelled = {name.lower(): name for record in self.table.records[:1] for name in record}
        record: Record = {spelled.get(name, name): cell for name, cell in cells.items()}
        self.table = Table(self.table.name, [*self.table.records, record])
