"""Fields as the user types them, in the notation of a spreadsheet's columns, and their values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ilpwrap.annotate.model.dialogue import Asking, TextPrompt, choose
from ilpwrap.errors import LabelError
from ilpwrap.labels.names import parse_name
from ilpwrap.labels.validation import as_date, as_number, check_field_name
from ilpwrap.schema import Field, FieldPath, Value, as_text, paths_named
from ilpwrap.vocabulary import dates, numbers


def dotted(path: FieldPath) -> str:
    return ".".join(path)


def fields_named(typed_name: str, schema: Field) -> list[Field]:
    """The records that lead to a field, and the field, whether they exist or not.

    A name may be `price`, `price:number`, `authors[]` or `tracks[].title`.
    """
    typed_name = typed_name.strip()
    known = paths_named(typed_name, dict(schema.leaves()))
    steps, kind = (known[0], None) if len(known) == 1 else parse_name(typed_name, "The name")
    found = [schema]
    for number, step in enumerate(steps, 1):
        own, many = step.removesuffix("[]").strip(), step.endswith("[]")
        check_field_name(own, "The name")
        wanted: Any = (kind or "text") if number == len(steps) else "record"
        alike = (each for each in found[-1].fields if each.name.casefold() == own.casefold())
        of = next(alike, None) or Field(own, wanted)
        if (of.type == "record") != (wanted == "record") or (kind and of.type != wanted):
            raise LabelError(f"{own} is already of type {of.type}. Choose another name.")
        found.append(replace(of, many=of.many or many))
    return found


def typed_value(of: Field, text: str) -> Value:
    """A value that the user typed."""
    if of.type == "number":
        return as_number(text, of.name, "The value")
    return as_date(text, of.name, "The value") if of.type == "date" else text


def meant(of: Field, text: str) -> Asking[Value]:
    """A value that the user picked. A number or a date may have several readings."""
    ways: Sequence[Value | None]
    if of.type == "number":
        ways = [numbers.read_number(text, each) for each in numbers.NUMBER_FORMATS]
    elif of.type == "date":
        languages = dates.DATE_LANGUAGES
        ways = [dates.read_date(text, o, each) for o in dates.DATE_ORDERS for each in languages]
    else:
        return text
    values = list(dict.fromkeys(each for each in ways if each is not None))
    if len(values) == 1:
        return values[0]
    title = f"Which {of.type} is “{text[:40]}”?"
    if values:
        return (yield from choose(title, [(as_text(each), each) for each in values]))
    example = "1299.5" if of.type == "number" else "2024-03-05"
    return typed_value(of, (yield TextPrompt(f"{title} Write it like {example}.")))
