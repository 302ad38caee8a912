"""A goal, or a source's description: literals over the user's terms, and comparisons."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import count
from typing import NamedTuple

from ilpwrap.errors import IlpwrapError
from ilpwrap.logic.operators import INFIX, PREFIX
from ilpwrap.logic.terms import Struct, Term, Var
from ilpwrap.logic.writer import write_term
from ilpwrap.mediate.query.comparisons import MIRRORED, OPERATORS, Bound, Constant

Argument = Var | Constant

SOFT = ("similar/2", "matches/2")
_OF_NUMBERS = {"<": "<", "=<": "=<", ">": ">", ">=": ">=", "=:=": "=", "=\\=": "\\="}
_OF_TEXTS = {"@<": "<", "@=<": "=<", "@>": ">", "@>=": ">=", "\\=": "\\=", "\\==": "\\="}


class Literal(NamedTuple):
    name: str
    args: tuple[Argument, ...]

    @property
    def indicator(self) -> str:
        return f"{self.name}/{len(self.args)}"

    @property
    def variables(self) -> list[Var]:
        return [arg for arg in self.args if isinstance(arg, Var)]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(spelled, self.args))})" if self.args else self.name


@dataclass
class Conjunction:
    literals: list[Literal] = field(default_factory=list)
    bounds: dict[Var, list[Bound]] = field(default_factory=lambda: defaultdict(list))
    tests: list[Literal] = field(default_factory=list)  # comparisons of two variables
    soft: list[Literal] = field(default_factory=list)
    numeric: set[Var] = field(default_factory=set)  # those that are compared as numbers
    equal: dict[Var, Argument] = field(default_factory=dict)  # what = has put in their place
    is_false: bool = False

    def resolved(self, arg: Argument) -> Argument:
        while isinstance(arg, Var) and arg in self.equal:
            arg = self.equal[arg]
        return arg


def spelled(arg: Argument) -> str:
    if isinstance(arg, Var):
        return arg.name.partition("#")[0]
    return str(arg) if isinstance(arg, Decimal) else write_term(arg)


def conjunction_of(goals: Sequence[Struct], where: str) -> Conjunction:
    found, fresh = Conjunction(), count()

    def argument(term: Term) -> Argument:
        if isinstance(term, Var):
            return Var(f"_#{next(fresh)}") if term.name == "_" else term
        if isinstance(term, str | int | float):
            return str(term) if isinstance(term, str) else Decimal(str(term))
        raise IlpwrapError(f"{where}: {write_term(term)} is no variable, text or number.")

    for goal in goals:
        is_comparison = len(goal.args) == 2 and goal.name in (*_OF_NUMBERS, *_OF_TEXTS, "=", "==")
        if (
            not is_comparison
            and not goal.name[:1].isalpha()
            and goal.name in (*INFIX, *PREFIX, "!")
        ):
            raise IlpwrapError(
                f"{where}: {goal.name} cannot be used. Write literals and comparisons, "
                "with commas between."
            )
    literals = [Literal(goal.name, tuple(map(argument, goal.args))) for goal in goals]
    for each in (each for each in literals if each.indicator in ("=/2", "==/2")):
        one, other = sorted(map(found.resolved, each.args), key=lambda a: not isinstance(a, Var))
        if isinstance(one, Var) and one != other:
            found.equal[one] = other
        found.is_false |= not isinstance(one, Var) and one != other
    for name, args in literals:
        literal = Literal(name, tuple(map(found.resolved, args)))
        if len(args) == 2 and (name in _OF_NUMBERS or name in _OF_TEXTS):
            _compare(found, name, *literal.args)
        elif literal.indicator not in ("=/2", "==/2"):
            (found.soft if literal.indicator in SOFT else found.literals).append(literal)
    return found


def _compare(found: Conjunction, name: str, one: Argument, other: Argument) -> None:
    operator = (_OF_NUMBERS | _OF_TEXTS)[name]
    if not isinstance(one, Var):
        one, other, operator = other, one, MIRRORED[operator]
    if isinstance(one, Var) and isinstance(other, Var):
        found.tests.append(Literal(operator, (one, other)))
        found.numeric.update((one, other) if name in _OF_NUMBERS else ())
    elif isinstance(one, Var) and not isinstance(other, Var):
        found.bounds[one].append(Bound(operator, other))
        found.numeric.update([one] * isinstance(other, Decimal))
    else:
        found.is_false |= type(one) is not type(other) or not OPERATORS[operator](one, other)
