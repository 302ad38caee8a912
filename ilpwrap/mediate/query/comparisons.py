"""Comparisons with a constant, and what follows from several."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, NamedTuple

Constant = str | Decimal

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "=<": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "\\=": operator.ne,
}
MIRRORED = {"<": ">", "=<": ">=", ">": "<", ">=": "=<", "=": "=", "\\=": "\\="}
_NEGATED = {"<": ">=", "=<": ">", ">": "=<", ">=": "<", "=": "\\=", "\\=": "="}


class Bound(NamedTuple):
    operator: str
    constant: Constant

    def admits(self, value: Constant | None) -> bool:
        return type(value) is type(self.constant) and OPERATORS[self.operator](value, self.constant)


def can_hold(bounds: Iterable[Bound]) -> bool:
    """Of one cell, which is a text and may be a number too. Between two values are others."""
    bounds = list(bounds)
    for kind in (Decimal, str):
        own = [bound for bound in bounds if type(bound.constant) is kind]
        lows: list[Any] = [bound.constant for bound in own if bound.operator in (">", ">=", "=")]
        highs: list[Any] = [bound.constant for bound in own if bound.operator in ("<", "=<", "=")]
        if lows and highs and max(lows) >= min(highs) and not all(b.admits(max(lows)) for b in own):
            return False
    return True


def implies(bounds: Iterable[Bound], bound: Bound) -> bool:
    return not can_hold([*bounds, Bound(_NEGATED[bound.operator], bound.constant)])
