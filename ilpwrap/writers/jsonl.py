"""JSON Lines and JSON."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec.json

from ilpwrap.errors import IlpwrapError
from ilpwrap.schema import Field, Record
from ilpwrap.writers.sink import Sink, Stored, check_columns
from ilpwrap.writers.values import _encoder, _mended, encode_json

if TYPE_CHECKING:
    from ilpwrap.writers.keys import Key

_decoder = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal)


class JsonLinesSink(Sink):
    def stored(self, old: Path, key: Key) -> Iterator[Stored]:
        checked: object = None
        is_flat = not any(field.fields for field in self.schema.fields)
        with old.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
                    continue
                try:
                    record = _decoder.decode(line)
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise IlpwrapError(
                        f"Cannot append to {old}, line {number}: it is not a record in JSON "
                        f"({error}). Mend the line, or write to a new file."
                    ) from error
                if not (is_flat and record.keys() == checked):
                    _check_fields(f"{old}, line {number}", record, self.schema)
                    checked = record.keys()
                yield key.values_in(record), line

    def record(self, stored: bytes) -> Record:
        return _decoder.decode(stored)

    def go_on(self, old: Path) -> None:
        self.copy(old, b"\n")

    def keep(self, stored: bytes) -> None:
        self.stream.write(stored + b"\n")

    def write(self, records: list[Record]) -> None:
        try:
            lines = _encoder.encode_lines(records)
        except UnicodeEncodeError:
            lines = _encoder.encode_lines(_mended(records))
        self.put(lines)


def _check_fields(where: str, record: Any, schema: Field) -> None:
    wanted = [field.name for field in schema.fields]
    names = record if isinstance(record, dict) else ()
    check_columns(where, [name for name in names if name in wanted or name[:1] != "_"], wanted)
    for field in schema.fields:
        if field.type == "record" and (value := record[field.name]):
            for inner in value if field.many and isinstance(value, list) else [value]:
                _check_fields(where, inner, field)


class JsonSink(Sink):
    """One array, with a record on each line."""

    _empty = True

    def write(self, records: list[Record]) -> None:
        self.stream.write(b"[\n" if self._empty else b",\n")
        self.put(b",\n".join(map(encode_json, records)))
        self._empty = False

    def finish(self) -> None:
        self.stream.write(b"[]\n" if self._empty else b"\n]\n")
