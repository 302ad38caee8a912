"""What a source's rows say about a goal's variables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from ilpwrap.containers import LazyDict
from ilpwrap.logic.terms import Var
from ilpwrap.mediate.numbers import is_plain_number, numbers_of
from ilpwrap.mediate.query.catalogue import Goal, Source
from ilpwrap.mediate.query.comparisons import Bound, Constant
from ilpwrap.mediate.query.conjunction import Argument
from ilpwrap.mediate.query.uses import Use
from ilpwrap.mediate.tables import rows_of
from ilpwrap.schema import FieldPath, Record, as_text
from ilpwrap.writers.keys import number_text

Cell = tuple[str, Any]  # the text by which it equals others, and its value


def key_of(constant: Constant) -> str:
    return (
        as_text(Decimal(number_text(str(constant)))) if isinstance(constant, Decimal) else constant
    )


class Rows:
    """`columns` gives the path in the records of each of the source's columns."""

    def __init__(
        self, source: Source, records: Sequence[Record], columns: Mapping[str, FieldPath]
    ) -> None:
        self._source, self._records, self._columns = source, records, columns
        self.unread: dict[str, str] = {}  # by column, a cell with digits that is not one number
        self._numbers: dict[FieldPath, dict[str, Decimal]] = LazyDict(
            lambda path: numbers_of(self._texts(path))
        )
        self._is_plain: dict[FieldPath, bool] = LazyDict(
            lambda path: all(map(is_plain_number, self._texts(path)))
        )

    def _texts(self, path: FieldPath) -> Iterator[str]:
        cells = (row[path] for row in rows_of(list(self._records), [path]))
        return (text for cell in cells if isinstance(cell, str) and (text := cell.strip()))

    def _cell(self, path: FieldPath, value: Any, as_number: bool) -> Cell | None:
        if isinstance(value, Decimal):
            return key_of(value), value
        if not (text := str(value).lower() if isinstance(value, bool) else as_text(value).strip()):
            return None
        if as_number:
            number = self._numbers[path].get(text)
            if number is None and any(map(str.isdigit, text)):
                self.unread.setdefault(path[-1], text)
            return None if number is None else (key_of(number), number)
        # A CSV's 9.90 is a database's 9.9.
        is_number = isinstance(value, str) and self._is_plain[path]
        return key_of(Decimal(text)) if is_number else text, text

    def breach(self) -> str | None:
        """A row that the description rules out, which could have the source wrongly left out."""
        for name, arg in self._source.columns:
            path = self._columns[name]
            for bound in self._source.body.bounds.get(arg, ()) if isinstance(arg, Var) else ():
                for row in rows_of(list(self._records), [path]):
                    cell = self._cell(path, row[path], isinstance(bound.constant, Decimal))
                    if cell and not _admits(bound, cell):
                        return f"{name} is {cell[1]} in a row, and not {' '.join(map(str, bound))}"
        return None

    def answers(self, use: Use, goal: Goal) -> Iterator[dict[Argument, Cell]]:
        """For each row that fits. An empty cell satisfies no goal."""
        paths: dict[Argument, list[FieldPath]] = {}
        for name, arg in self._source.columns:
            paths.setdefault(arg, []).append(self._columns[name])
        fixed = [(ours, theirs) for ours, theirs in use.links if not isinstance(theirs, Var)]
        read = [
            (ours, p)
            for ours, theirs in use.links
            if isinstance(theirs, Var)
            for p in paths.get(theirs, ())
        ]
        # A column that the description sets to a constant picks the rows that it is about.
        read += [(arg, path) for arg in paths if not isinstance(arg, Var) for path in paths[arg]]
        numeric = {
            ours for ours, _ in read if ours in goal.body.numeric or isinstance(ours, Decimal)
        }
        known: dict[Argument, Cell] = {
            ours: (key_of(ours), ours) for ours, _ in (*read, *fixed) if not isinstance(ours, Var)
        }
        for ours, theirs in fixed:
            cell = key_of(theirs), theirs
            is_fit = ours not in goal.body.numeric or isinstance(theirs, Decimal)
            if known.setdefault(ours, cell)[0] != cell[0] or not is_fit:
                return
        for row in (
            rows_of(list(self._records), [path for _, path in read]) if self._records else ()
        ):
            found = dict(known)
            for ours, path in read:
                own = self._cell(path, row[path], ours in numeric)
                if own is None or found.setdefault(ours, own)[0] != own[0]:
                    break
            else:
                bounds = goal.body.bounds.items()
                if all(_admits(b, found[v]) for v, each in bounds if v in found for b in each):
                    yield found


def _admits(bound: Bound, cell: Cell) -> bool:
    return bound.admits(cell[1] if isinstance(bound.constant, Decimal) else as_text(cell[1]))
