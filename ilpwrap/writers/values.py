"""A record's values as the text that a file can hold."""

from __future__ import annotations

from typing import Any

import msgspec.json

from ilpwrap.schema import FieldPath, whole_characters

_encoder = msgspec.json.Encoder(decimal_format="number")


def value_at(record: Any, path: FieldPath) -> Any:
    for name in path:
        if record is None:
            break
        record = record.get(name)
    return record


def dumps(value: Any) -> str:
    """One JSON value on one line. A Decimal is an exact number, and a date is ISO 8601 text."""
    return encode_json(value).decode()


def encode_json(value: object) -> bytes:
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:
        return _encoder.encode(_mended(value))


def _mended(value: Any) -> Any:
    if isinstance(value, dict):
        return {_mended(name): _mended(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mended(item) for item in value]
    return whole_characters(value) if isinstance(value, str) else value
