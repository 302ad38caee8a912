"""SWI-Prolog's standard operators, and Aleph's `#`."""

from __future__ import annotations

from typing import NamedTuple

TERM_PRIORITY = 1200
ARGUMENT_PRIORITY = 999


class Operator(NamedTuple):
    """Its own priority, and the highest that each operand may have without brackets."""

    priority: int
    left: int
    right: int


def _table(*rows: tuple[int, str, str]) -> dict[str, Operator]:
    return {
        name: Operator(priority, priority - (kind[0] != "y"), priority - (kind[-1] != "y"))
        for priority, kind, names in rows
        for name in names.split()
    }


INFIX = _table(
    (1200, "xfx", ":- --> =>"),
    (1105, "xfy", "|"),
    (1100, "xfy", ";"),
    (1050, "xfy", "-> *->"),
    (1000, "xfy", ","),
    (800, "xfx", ":="),
    (700, "xfx", r"= \= == \== =@= \=@= =.. =:= =\= < =< > >= @< @=< @> @>= is as >:< :<"),
    (600, "xfy", ":"),
    (500, "yfx", r"+ - /\ \/"),
    (400, "yfx", "* / // mod rem div rdiv xor << >>"),
    (200, "xfx", "**"),
    (200, "xfy", "^"),
)
PREFIX = _table(
    (1200, "fx", ":- ?-"),
    (1150, "fx", "discontiguous dynamic initialization meta_predicate module_transparent"),
    (1150, "fx", "multifile public table thread_initialization thread_local volatile"),
    (900, "fy", r"\+"),
    (200, "fy", "+ - \\ #"),
    (1, "fx", "$"),
)
# Their arguments are goals.
CONTROL = frozenset({",/2", ";/2", "->/2", "*->/2", "\\+/1"})
