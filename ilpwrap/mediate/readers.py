"""The records in a file, by its format."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from math import isfinite
from pathlib import Path
from typing import Any

from ilpwrap.errors import IlpwrapError, MissingDependency
from ilpwrap.files import read_bytes, read_text
from ilpwrap.labels.cells import SheetRow, table_rows
from ilpwrap.labels.jsonfile import json_values
from ilpwrap.schema import Names, Record, map_values
from ilpwrap.writers.csv import unguard
from ilpwrap.writers.sqlite_tables import python_value, quoted

Read = tuple[list[str], list[Record]]  # the header, if the format has one, and the records

_DATABASES = (".db", ".sqlite", ".sqlite3")


def file_and_table(path: Path) -> tuple[Path, str]:
    """A database's table is named as an archive's member is: all.db!books."""
    file, mark, table = str(path).rpartition("!")
    return (Path(file), table) if mark and file.lower().endswith(_DATABASES) else (path, "")


def records_in(path: Path, encoding: str | None = None) -> Read:
    path, table = file_and_table(path)
    suffix = path.suffix.lower()
    if suffix in _DATABASES:
        return _database(path, table)
    if suffix == ".parquet":
        return _parquet(path)
    if suffix == ".xml":
        return _xml(path)
    if suffix in (".xls", ".xlsm", ".ods", ".numbers", ".html", ".htm", ".pl"):
        raise IlpwrapError(f"{path}: a {suffix} file is no table to read. Give CSV or xlsx.")
    if suffix == ".xlsx":
        return _sheet(path, table_rows(path, None))
    text = read_text(path, encoding=encoding)
    if suffix not in (".csv", ".tsv") and (suffix[:5] == ".json" or text.lstrip()[:1] in "[{"):
        return [], [_object(where, value) for where, value in json_values(path, text)]
    return _sheet(path, table_rows(path, text))


def _object(where: str, value: object) -> Record:
    if not isinstance(value, dict):
        raise IlpwrapError(f"{where}: this is no record. Each must be an object, as in {{…}}.")
    return value


def _sheet(path: Path, rows: list[SheetRow]) -> Read:
    def texts(row: SheetRow) -> list[str]:
        return [unguard(cell) if isinstance(cell, str) else cell.text for cell in row[1]]

    given, claim = texts(rows[0]), Names().claim
    body = [(row[0], cells) for row in rows[1:] if (cells := texts(row)) != given]
    for line, cells in body:
        if any(cells[len(given) :]):
            raise IlpwrapError(
                f"{path}:{line}: this row has {len(cells)} cells, and the header {len(given)}. "
                "Put quotes around a value that holds the separator."
            )
        cells += [""] * (len(given) - len(cells))
    used = [at for at, name in enumerate(given) if name or any(cells[at] for _, cells in body)]
    names = {at: claim(given[at] or f"column_{at + 1}") for at in used}
    records = [{name: cells[at] or None for at, name in names.items()} for _, cells in body]
    return list(names.values()), records


def _database(path: Path, wanted: str) -> Read:
    if not path.is_file():
        raise IlpwrapError(f"{path}: there is no such file.")
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            parents = dict(
                database.execute(
                    'SELECT t.name, k."table" FROM sqlite_master t '
                    "LEFT JOIN pragma_foreign_key_list(t.name) k ON k.\"from\" = '_parent' "
                    "WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite!_%' ESCAPE '!'"
                )
            )
            tops = [wanted] if wanted else [name for name, above in parents.items() if not above]
            if len(tops) != 1:
                raise IlpwrapError(
                    f"{path}: it has the tables {', '.join(tops) or '(none)'}. "
                    f"Name one, as in '{path}!{next(iter(tops), 'books')}'."
                )
            header, rows = _rows(database, tops[0], parents)
            return header, [record for _, record in rows]
    except sqlite3.Error as error:
        raise IlpwrapError(f"{path}: cannot be read: {error}.") from None


def _rows(
    database: sqlite3.Connection, table: str, parents: dict[str, str | None]
) -> tuple[list[str], list[tuple[object, Record]]]:
    """Each record with its parent's `_id`, and with the lists that other tables hold for it."""
    cursor = database.execute(f"SELECT * FROM {quoted(table)}")
    names = [column[0] for column in cursor.description]
    records: list[Record] = [
        dict(zip(names, map(python_value, row), strict=True)) for row in cursor
    ]
    by_id = {record.pop("_id", None): record for record in records}
    for child in (name for name, above in parents.items() if above == table != name):
        name = child.removeprefix(f"{table}_")
        header, rows = _rows(database, child, {**parents, table: None})
        for record in records:
            record[name] = []
        for parent, inner in rows:
            if parent in by_id:
                by_id[parent][name].append(inner["value"] if header == ["value"] else inner)
    header = [name for name in names if name not in ("_id", "_parent")]
    return header, [(record.pop("_parent", None), record) for record in records]


def _parquet(path: Path) -> Read:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise MissingDependency.extra("parquet", "Reading Parquet") from error
    try:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(read_bytes(path))).read()
    except pyarrow.ArrowException as error:
        raise IlpwrapError(f"{path}: cannot be read as Parquet: {error}") from None
    return table.column_names, map_values(table.to_pylist(), _unpadded)


def _unpadded(value: Any) -> Any:
    """Parquet pads each number with zeros."""
    if isinstance(value, Decimal) and "." in (text := f"{value:f}"):
        return Decimal(text.rstrip("0"))
    return plain_cell(value)


def plain_cell(value: Any) -> Any:
    """Another program's value, as one of ours."""
    if hasattr(value, "tolist"):  # NumPy's
        return map_values(value.tolist(), plain_cell)
    if isinstance(value, datetime):
        return value.date() if value.time() == datetime.min.time() else value.isoformat()
    if isinstance(value, float) and not isfinite(value):
        return None
    return value if isinstance(value, bool) else python_value(value)


def _xml(path: Path) -> Read:
    from lxml import etree

    def value(element: etree._Element) -> Any:
        if all(inner.tag == "item" for inner in element):
            return list(map(value, element)) or element.text
        return record(element)

    def record(element: etree._Element) -> Record:
        return {inner.get("name", str(inner.tag)): value(inner) for inner in element}

    try:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        root = etree.fromstring(read_bytes(path), parser)
    except etree.XMLSyntaxError as error:
        raise IlpwrapError(f"{path}: cannot be read as XML: {error.msg}.") from None
    if root.tag != "records":
        raise IlpwrapError(f"{path}: this is not the XML that ilpwrap writes.")
    return [], list(map(record, root))
