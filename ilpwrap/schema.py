"""The shape of a wrapper's records."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, Literal

# A value is a str (text, url), a Decimal (number), a date, None, a nested record or a list.
Record = dict[str, Any]
FieldType = Literal["text", "number", "date", "url", "record"]
FieldPath = tuple[str, ...]
Value = str | Decimal | date
# Columns beside a wrapper's fields: whose a record is, and what became of it and when.
SITE, CHANGE, SEEN = "_site", "_change", "_seen"
NEXT_NAMES = ("next", "next_page", "next_url", "next_link")  # of a field that links to more pages


@dataclass(frozen=True)
class Field:
    """A field, or with type `record` a group of fields.

    A whole schema is one such record: `many` for a listing, and not for a detail page.
    """

    name: str
    type: FieldType = "text"
    many: bool = False
    required: bool = False
    fields: tuple[Field, ...] = ()

    def leaves(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Field]]:
        """Every field that holds values, with the names that lead to it from this record."""
        for field in self.fields:
            if field.type == "record":
                yield from field.leaves((*path, field.name))
            else:
                yield (*path, field.name), field


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def values_at(data: Any, path: tuple[str, ...]) -> list[Any]:
    """The values that a record, or a list of records, holds for one leaf of the schema."""
    if isinstance(data, list):
        return [value for item in data for value in values_at(item, path)]
    if data is None:
        return []
    return values_at(data.get(path[0]), path[1:]) if path else [data]
