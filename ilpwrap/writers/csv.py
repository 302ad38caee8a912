"""CSV that a spreadsheet opens safely: a row for each innermost record."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING

from ilpwrap import limits
from ilpwrap.errors import IlpwrapError
from ilpwrap.schema import Field, FieldPath, Record
from ilpwrap.writers.sink import Names, Sink, check_columns
from ilpwrap.writers.values import as_text, dumps

if TYPE_CHECKING:
    from ilpwrap.writers.keys import Key

CsvRow = dict[FieldPath, str]

# Apostrophes count too, so that taking one off always gives the text back.
_FORMULA = re.compile(r"'*[\s\0]*[-=+@＝＋－＠]")
_HARMLESS = re.compile(
    r"-+|\+"  # a placeholder
    r"|-[$€£¥]?\d[\d,. ]*[%€]?"  # a negative amount
    r"|\+(?=.*\d\)? \(?\d)[\d ()-]+"  # a telephone number, which its spaces keep from being a sum
)


def _guard(text: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def _unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _guard(cell[1:]) == cell else cell


def _cell(value: object) -> str:
    if isinstance(value, list):
        value = " | ".join(as_text(item).replace("|", "\\|") for item in value)
    elif isinstance(value, dict):
        value = dumps(value) if value else ""
    return _guard(as_text(value)) if isinstance(value, str) else as_text(value)


def _rows(record: Record, schema: Field, path: FieldPath) -> list[CsvRow]:
    """Lists that stand side by side get rows of their own, and are not multiplied."""
    own: CsvRow = {}
    inner: list[CsvRow] = []
    for field in schema.fields:
        value, below = record.get(field.name), (*path, field.name)
        if field.type != "record":
            own[below] = _cell(value)
        elif field.many:
            inner += [row for item in value or () for row in _rows(item, field, below)]
        elif len(rows := _rows(value or {}, field, below)) == 1:
            own |= rows[0]
        else:
            own |= {
                at: cell for at, cell in rows[0].items() if not _in_list(at[len(below) :], field)
            }
            inner += rows
    return [own | row for row in inner] or [own]


def _in_list(path: FieldPath, schema: Field) -> bool:
    field = next(field for field in schema.fields if field.name == path[0])
    return field.type == "record" and (field.many or _in_list(path[1:], field))


class CsvSink(Sink):
    def __init__(self, stream: IO[bytes], schema: Field, extra: Sequence[str]) -> None:
        super().__init__(stream, schema, extra)
        fields = (*schema.fields, *map(Field, extra))
        self._record = Field(schema.name, "record", fields=fields)
        names = Names()
        self._columns = {
            _guard(names.claim(".".join(path))): path for path, _ in self._record.leaves()
        }
        self._line_end = "\n"

    def escape(self, character: str) -> str:
        return character if character == "\t" else "\ufffd"

    def start(self, draft: Path | None) -> None:
        if draft:
            # Without this mark Excel reads a legacy encoding. Programs on a pipe don't want it.
            self.stream.write(codecs.BOM_UTF8)
        self._write_rows([list(self._columns)])

    def resume(self, draft: Path, old: Path, key: Key) -> Iterator[Sequence[object]]:
        csv.field_size_limit(max(csv.field_size_limit(), limits.PAGE_BYTES))
        with old.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, strict=True)
            try:
                self._line_end = "\r\n" if file.readline().endswith("\r\n") else "\n"
                file.seek(0)
                yield from self._keys_in(filter(any, reader), old, key)
            except UnicodeDecodeError:
                raise IlpwrapError(
                    f"Cannot append to {old}: it is not UTF-8. Save it as 'CSV UTF-8'."
                ) from None
            except csv.Error as error:
                raise IlpwrapError(
                    f"Cannot append to {old}, line {reader.line_num}: {error}."
                ) from None
        self.copy(old, self._line_end.encode())

    def _keys_in(
        self, rows: Iterator[list[str]], old: Path, key: Key
    ) -> Iterator[Sequence[object]]:
        header = next(rows, [])
        if len(header) == 1 < len(self._columns) and re.search("[;\t]", header[0]):
            raise csv.Error("it has semicolons or tabs between its cells. Save it with commas")
        check_columns(old, header, self._columns)
        self._columns = {name: self._columns[name] for name in header}
        places = [list(self._columns.values()).index(path) for path in key.paths]
        for row in rows:
            if len(row) != len(header):
                raise csv.Error(f"the row has {len(row)} cells, and the header {len(header)}")
            yield [_unguard(row[place]) for place in places]

    def write(self, records: list[Record]) -> None:
        paths = self._columns.values()
        rows = (row for record in records for row in _rows(record, self._record, ()))
        self._write_rows([row.get(path, "") for path in paths] for row in rows)

    def _write_rows(self, rows: Iterable[list[str]]) -> None:
        text = io.StringIO()
        plain = csv.writer(text, lineterminator=self._line_end)
        # The csv module leaves a lone CR bare, and some readers also split at ; and tabs.
        quoting = csv.writer(text, lineterminator=self._line_end, quoting=csv.QUOTE_ALL)
        for row in rows:
            (quoting if re.search("[;\t\r]", "".join(row)) else plain).writerow(row)
        self.put(text.getvalue().encode())
