"""JSON Lines and JSON."""

from __future__ import annotations

import codecs
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec.json

from ilpwrap.errors import IlpwrapError
from ilpwrap.schema import Field, Record
from ilpwrap.writers.sink import Sink, check_columns
from ilpwrap.writers.values import _encoder, _mended, encode_json

if TYPE_CHECKING:
    from ilpwrap.writers.keys import Key


class JsonLinesSink(Sink):
    def resume(self, draft: Path, old: Path, key: Key) -> Iterator[Sequence[object]]:
        decoder = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal)
        with old.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
                    continue
                where = f"{old}, line {number}"
                try:
                    record = decoder.decode(line)
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise IlpwrapError(
                        f"Cannot append to {where}: it is not a record in JSON ({error}). "
                        "Mend the line, or write to a new file."
                    ) from error
                _check_fields(where, record, self.schema)
                yield from key.values_in(record)
        self.copy(old, b"\n")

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
