"""Prolog terms and clauses.

A Prolog string is a `str`, a number an `int` or `float`, and a proper list a `tuple`.
Any other list is a chain of `Struct("[|]", (head, tail))`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

CONS = "[|]"


class Atom(str):
    """Equal in Python to the string of its name; only reading and writing tell them apart."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Var:
    name: str  # each "_" is a variable of its own


@dataclass(frozen=True, slots=True)
class Struct:
    """A compound term, or a goal. As a goal or a head, an atom such as `!` has no arguments."""

    name: str
    args: tuple[Term, ...] = ()

    @property
    def indicator(self) -> str:
        return f"{self.name}/{len(self.args)}"


Term: TypeAlias = "Var | Struct | Atom | str | int | float | tuple[Term, ...]"

CUT = Struct("!")
DIRECTIVE = Struct(":-")  # the head of a clause that is one
NOT = "\\+"


@dataclass(frozen=True, slots=True)
class Clause:
    """A fact, a rule or a directive."""

    head: Struct
    body: tuple[Struct, ...] = ()
    comment: str = field(default="", compare=False)  # the % lines just above it
    line: int = field(default=0, compare=False)  # in the file that it was read from


def negation(goal: Struct) -> Struct:
    return Struct(NOT, (goal,))


def unnegated(literal: Struct) -> Struct:
    inner = literal.args[0] if literal.name == NOT else literal
    return inner if isinstance(inner, Struct) else literal


def variables(term: Term) -> Iterator[Var]:
    if isinstance(term, Var):
        yield term
    elif isinstance(term, Struct | tuple):
        for part in term.args if isinstance(term, Struct) else term:
            yield from variables(part)


def substitute(term: Term, bindings: Mapping[Var, Term]) -> Term:
    """A chain of list cells whose tail is now known becomes a tuple."""
    if isinstance(term, Var):
        return bindings.get(term, term)
    if isinstance(term, Struct):
        args = tuple(substitute(arg, bindings) for arg in term.args)
        if term.name == CONS and len(args) == 2 and isinstance(args[1], tuple):
            return (args[0], *args[1])
        return Struct(term.name, args)
    if isinstance(term, tuple):
        return tuple(substitute(item, bindings) for item in term)
    return term
