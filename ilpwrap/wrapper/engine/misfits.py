"""The texts that a typed reading refused on a page."""

from __future__ import annotations

from typing import NamedTuple

from ilpwrap.page.document import Document, Once
from ilpwrap.schema import Field


class TypedReading(NamedTuple):
    field: tuple[str, str]  # with its record's name first
    scope: object
    text: str
    how: str  # in English
    fits: bool


@Once
def typed_readings(document: Document) -> list[TypedReading]:
    return []


def note_typed(
    document: Document, field: tuple[str, str], scope: object, text: str, how: str, value: object
) -> None:
    scope = None if scope is document.root_so_far else scope  # the same before the parse as after
    typed_readings(document).append(TypedReading(field, scope, text, how, value is not None))


def misfits(document: Document, records: dict[str, Field]) -> list[str]:
    """A field of one value has none in a record where it read another text."""
    readings = typed_readings(document)
    if all(each.fits for each in readings):
        return []
    single = {(name, f.name) for name, of in records.items() for f in of.fields if not f.many}
    filled = {each[:2] for each in readings if each.fits and each.field in single}
    refused = (e for e in readings if not e.fits and not (e.field in single and e[:2] in filled))
    said = (f"{each.text[:60]!r} cannot be read {each.how}, so it is left out" for each in refused)
    return list(dict.fromkeys(said))
