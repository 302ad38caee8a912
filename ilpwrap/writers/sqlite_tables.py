"""The tables that hold records in SQLite: one for the records, and one for each list."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from ilpwrap.schema import DOUBTS, Field, FieldPath, Names, Record, as_text, fits_float
from ilpwrap.writers.values import dumps, value_at

_MARKS = re.compile(r" /\* ilpwrap ([\w ]+) \*/(?=\)$)")  # ends a table's statement


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class ListTable:
    """The rows of one list. `path` leads to the list from the page's record."""

    def __init__(
        self, field: Field, name: str, names: Names, path: FieldPath, parent: ListTable | None
    ) -> None:
        self.name = names.claim(f"_{name}" if name.lower().startswith("sqlite_") else name)
        self.sql = quoted(self.name)
        self.path, self.parent = path, parent
        self.last_id = 0
        self.columns: dict[FieldPath, tuple[str, Field]] = {}  # by their path within a row
        self.children: list[ListTable] = []
        own = ["_id", "_parent"] if parent else ["_id"]
        if field.type == "record":
            self._add_fields(field, (), names, Names(*own))
        else:
            self.columns[()] = ("value", field)
        self.column_names = [*own, *(name for name, _ in self.columns.values())]
        self.insert = f"INSERT INTO {self.sql} VALUES ({','.join('?' * len(self.column_names))})"
        cells = ", ".join(map(quoted, ["_id", *self.column_names[len(own) :]]))
        self.select = f"SELECT {cells} FROM {self.sql} WHERE {own[-1]} = ? ORDER BY _id"

    def _add_fields(self, record: Field, above: FieldPath, tables: Names, columns: Names) -> None:
        for field in record.fields:
            path = (*above, field.name)
            if field.many:
                name = "_".join((self.name, *path))
                self.children.append(ListTable(field, name, tables, (*self.path, *path), self))
            elif field.type == "record":
                self._add_fields(field, path, tables, columns)
            else:
                self.columns[path] = (columns.claim("_".join(path)), field)

    def family(self) -> Iterator[ListTable]:
        yield self
        for child in self.children:
            yield from child.family()

    def definition(self, columns: Iterable[str], marks: Sequence[str]) -> str:
        own = ["_id INTEGER PRIMARY KEY"]
        if self.parent:
            own.append(f"_parent INTEGER NOT NULL REFERENCES {self.parent.sql} (_id)")
        comment = f" /* ilpwrap {' '.join(marks)} */" if marks else ""
        return f"CREATE TABLE {self.sql} ({', '.join([*own, *columns])}{comment})"

    def marks_in(self, database: sqlite3.Connection) -> list[str]:
        query = "SELECT sql FROM main.sqlite_master WHERE name = ? COLLATE NOCASE"
        found = _MARKS.search(database.execute(query, (self.name,)).fetchone()[0])
        return found[1].split() if found else []

    def create(self, database: sqlite3.Connection, marks: Sequence[str]) -> None:
        # A number's column has no type: NUMERIC would round what a float cannot hold.
        columns = (
            quoted(name) + ("" if field.type == "number" else " TEXT")
            for name, field in self.columns.values()
        )
        database.execute(self.definition(columns, marks))
        if self.parent:
            database.execute(
                f"CREATE INDEX {quoted(f'{self.name}._parent')} ON {self.sql} (_parent)"
            )

    def is_ours_in(self, database: sqlite3.Connection) -> bool:
        """Whether `create` made the table there, for the same fields in any order and types.

        SQLite keeps a table's statement as it was given, and amends it when the table is altered.
        """
        query = "SELECT name, type FROM pragma_table_info(?, 'main')"
        found = database.execute(query, (self.name,)).fetchall()
        if {name for name, _ in found} - {DOUBTS} != set(self.column_names) - {DOUBTS}:
            return False
        fields = found[2:] if self.parent else found[1:]
        columns = (quoted(name) + (" TEXT" if type else "") for name, type in fields)
        query = "SELECT 1 FROM main.sqlite_master WHERE sql = ?"
        definition = self.definition(columns, self.marks_in(database))
        return bool(database.execute(query, (definition,)).fetchall())

    def recreate(self, database: sqlite3.Connection, marks: Sequence[str]) -> None:
        """Empty the table and give it today's columns. The user's indexes and triggers stay."""
        query = (
            "SELECT sql FROM main.sqlite_master WHERE type IN ('index', 'trigger') "
            "AND tbl_name = ?1 COLLATE NOCASE AND name != ?1 || '._parent'"
        )
        added = database.execute(query, (self.name,)).fetchall()
        database.execute(f"DROP TABLE main.{self.sql}")
        self.create(database, marks)
        for (statement,) in added:
            database.execute(statement)

    def referrers_in(self, database: sqlite3.Connection) -> list[str]:
        """The tables that point at this one's rows by number."""
        query = (
            "SELECT t.name FROM main.sqlite_master t, pragma_foreign_key_list(t.name, 'main') k "
            "WHERE t.type = 'table' AND k.\"table\" = ? COLLATE NOCASE "
            "AND coalesce(k.\"to\", '_id') = '_id' COLLATE NOCASE"
        )
        return [name for (name,) in database.execute(query, (self.name,))]

    def add(self, database: sqlite3.Connection, item: Any, *parent_id: int) -> None:
        self.last_id += 1
        self.put(database, item, self.last_id, *parent_id)

    def put(self, database: sqlite3.Connection, item: Any, *ids: int) -> None:
        values = [_sql_value(value_at(item, path)) for path in self.columns]
        database.execute(self.insert, (*ids, *values))
        for child in self.children:
            for inner in value_at(item, child.path[len(self.path) :]) or ():
                child.add(database, inner, ids[0])

    def read(self, database: sqlite3.Connection, number: int) -> list[Any]:
        """Undo `put`: the row with this `_id` or, in a list's table, those with this parent."""
        items = []
        for row_id, *cells in database.execute(self.select, (number,)).fetchall():
            values = dict(zip(self.columns, map(python_value, cells), strict=True))
            for child in self.children:
                values[child.path[len(self.path) :]] = child.read(database, row_id)
            items.append(_nested(values))
        return items

    def clear_lists(self, database: sqlite3.Connection, ids: str) -> None:
        """Delete what belongs to the rows whose `_id` this query gives."""
        for child in self.children:
            rows = f"FROM main.{child.sql} WHERE _parent IN ({ids})"
            child.clear_lists(database, f"SELECT _id {rows}")
            database.execute(f"DELETE {rows}")

    def columns_in(self, database: sqlite3.Connection) -> list[str]:
        query = "SELECT name FROM pragma_table_info(?, 'main')"
        return [name for (name,) in database.execute(query, (self.name,))]


def _sql_value(value: object) -> object:
    if isinstance(value, Decimal):
        if -(2**63) < value < 2**63 and value == int(value):
            return int(value)
        if fits_float(value):
            return float(value)
    if isinstance(value, dict):
        return dumps(value)
    return None if value is None else as_text(value)


def python_value(cell: object) -> object:
    return Decimal(repr(cell)) if isinstance(cell, int | float) else cell


def _nested(values: dict[FieldPath, Any]) -> Any:
    record: Record = {}
    for path, value in values.items():
        if not path:
            return value
        holder = record
        for name in path[:-1]:
            holder = holder.setdefault(name, {})
        holder[path[-1]] = value
    return record
