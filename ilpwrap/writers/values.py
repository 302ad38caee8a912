"""A record's values as the text that a file can hold."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

import msgspec.json

from ilpwrap.schema import FieldPath

_encoder = msgspec.json.Encoder(decimal_format="number")


def whole_characters(text: str) -> str:
    """Replace lone surrogates, which file names and scripts can hold but UTF-8 cannot."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def as_text(value: Any) -> str:
    """A plain value in a format that has only text."""
    if isinstance(value, str):
        return whole_characters(value)
    if isinstance(value, Decimal) and abs(value.adjusted()) < 100:
        return f"{value:f}"
    return "" if value is None else str(value)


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
