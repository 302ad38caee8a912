"""Alerts: conditions on a run's changes, such as "price drops 10%"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from ilpwrap.errors import IlpwrapError
from ilpwrap.mediate.numbers import currency_in, numbers_of
from ilpwrap.schema import Field, FieldPath, Record, as_stored, as_text, values_at
from ilpwrap.writers.changes import Change, watched_path

CONDITION = re.compile(
    r"(?i)(?P<field>.+?) (?:(?:is |drops |rises )?(?P<side>below|above) (?P<limit>.+)"
    r"|(?P<verb>drops|rises)(?: (?:by )?(?P<step>.+?) ?(?P<share>%)?)?|(?P<any>changes))"
)
AMOUNT = re.compile(r"[^\w\s-]?(-?\d+(?:\.\d+)?) ?[^\w\s%]?")  # perhaps with a currency's symbol
FORMS = "'price drops 10%', 'price rises 5', 'price below 20', 'stock changes', 'new' or 'gone'"


@dataclass(frozen=True)
class Alert:
    """`event` is new, gone, changes, drops, rises, below or above."""

    text: str
    event: str
    field: str = ""
    amount: Decimal = Decimal(0)
    is_share: bool = False

    def path_in(self, schema: Field) -> FieldPath:
        """Return the path of its field. Raises IlpwrapError if that cannot be compared."""
        stored = as_stored(schema)
        path = field_path = watched_path(self.field, stored)
        leaves = {own: leaf for own, leaf in stored.leaves() if own[: len(path)] == path}
        if self.event != "changes":
            field_path = (*path, "amount") if (*path, "amount") in leaves else path
            leaf = leaves.get(field_path)
            if leaf is None or leaf.many or leaf.type not in ("number", "text"):
                raise IlpwrapError(f"The alert {self.text!r} needs a field with one number.")
        return field_path

    def reasons(self, change: Change, schema: Field, *, is_first_run: bool) -> Iterator[str]:
        """Yield what has happened, if the alert holds. In a first run every record is new."""
        if not self.field:
            if change.kind == self.event and not is_first_run:
                yield change.kind
            return
        if change.kind == "gone" or (change.kind == "new" and self.event not in ("below", "above")):
            return
        path = self.path_in(schema)
        if self.event == "changes":
            differing = (each for each in change.differences if each.path[: len(path)] == path)
            yield from map(str, differing)
        elif self.holds(change, path):
            old, new = (text_at(record, path) for record in (change.old, change.new))
            doubt = "".join(each.doubted for each in change.differences if each.path == path)
            yield f"{self.field} {old} -> {new}{doubt}" if old else f"{self.field} is {new}"

    def holds(self, change: Change, path: FieldPath) -> bool:
        texts = [text_at(record, path) for record in (change.old, change.new)]
        numbers = numbers_of(texts)
        old, new = map(numbers.get, texts)
        if currency_at(change.old, path) != currency_at(change.new, path):
            old = None
        if new is None:
            return False
        sign = -1 if self.event in ("drops", "below") else 1
        if self.event in ("below", "above"):
            # It is told once, as the value crosses the limit.
            was_past = old is not None and sign * (old - self.amount) > 0
            return sign * (new - self.amount) > 0 and not was_past
        if old is None:
            return False
        least = abs(old) * self.amount / 100 if self.is_share else self.amount
        return sign * (new - old) > 0 and sign * (new - old) >= least


def text_at(record: Record, path: FieldPath) -> str:
    """Return the record's value as text, or nothing if its inner records give it several."""
    values = values_at(record, path)
    return as_text(values[0]) if len(values) == 1 else ""


def currency_at(record: Record, path: FieldPath) -> str:
    if path[-1] == "amount":
        return text_at(record, (*path[:-1], "currency"))
    return currency_in(text_at(record, path))


def read_alert(text: str) -> Alert:
    text = " ".join(text.split())
    if text.lower() in ("new", "gone"):
        return Alert(text, text.lower())
    parts = CONDITION.fullmatch(text)
    amount = parts and AMOUNT.fullmatch((parts["step"] or parts["limit"] or "0").strip())
    if not (parts and amount):
        raise IlpwrapError(f"Cannot read the alert {text!r}. Write one as {FORMS}.")
    event = parts["verb"] or parts["side"] or parts["any"]
    return Alert(text, event.lower(), parts["field"], Decimal(amount[1]), bool(parts["share"]))
