"""A learner's clause as it is printed: readable, and with the meaning that was measured."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import count
from typing import Any

from ilpwrap.ilp.background import Background
from ilpwrap.ilp.task import Mode, variable
from ilpwrap.logic.matching import match
from ilpwrap.logic.terms import (
    Clause,
    Struct,
    Term,
    Var,
    negation,
    substitute,
    unnegated,
    variables,
)

ANYTHING = Var("_")


def printed(
    clause: Clause, constants: Mapping[Var, Term], modes: Sequence[Mode], background: Background
) -> Clause:
    """`constants` are the values of the head's # arguments."""
    clause = _instance(clause, constants)
    fresh = (Var(f"Out{number}") for number in count())
    bound, body = set(variables(clause.head)), []
    for literal in clause.body:
        goal = unnegated(literal)
        is_plain = goal.indicator == clause.head.indicator or background.is_logical(goal)
        goals = [goal] if is_plain else _called_open(goal, bound, modes, fresh)
        if goal is literal:
            body += goals
        else:
            body.append(negation(reduce(lambda a, b: Struct(",", (b, a)), reversed(goals))))
        bound.update(name for name in variables(goal) if name != ANYTHING)
    clause = _with_patterns_in_head(Clause(clause.head, tuple(body)))
    names = [
        name for name in dict.fromkeys(variables((clause.head, *clause.body))) if name != ANYTHING
    ]
    uses = list(variables((clause.head, *clause.body)))
    shared = [name for name in names if uses.count(name) > 1]
    letters: dict[Var, Term] = {name: variable(at) for at, name in enumerate(shared)}
    return _instance(clause, dict.fromkeys(names, ANYTHING) | letters)


def _instance(clause: Clause, bindings: Mapping[Var, Term]) -> Clause:
    goals: Any = substitute((clause.head, *clause.body), bindings)
    return Clause(goals[0], goals[1:])


def _called_open(
    goal: Struct, bound: set[Var], modes: Sequence[Mode], fresh: Iterator[Var]
) -> list[Struct]:
    """A - argument was measured unbound, so it is called so, and compared afterwards."""
    ways = []
    for mode in (each for each in modes if each.indicator == goal.indicator):
        names = list(map(variable, range(len(mode.args))))
        found: dict[Var, Term] = {}
        if not match(mode.goal(names), goal, found):
            continue
        args = [(arg.role, found[name]) for arg, name in zip(mode.args, names, strict=True)]
        roles = ["#" if not isinstance(t, Var) else "+" if t in bound else "-" for _, t in args]
        if all(wanted in ("-", role) for (wanted, _), role in zip(args, roles, strict=True)):
            late = {at: next(fresh) for at, (r, _) in enumerate(args) if r == "-" != roles[at]}
            call = mode.goal([late.get(at, term) for at, (_, term) in enumerate(args)])
            ways.append([call, *(Struct("=", (name, args[at][1])) for at, name in late.items())])
    return min(ways, key=len, default=[goal])


def _with_patterns_in_head(clause: Clause) -> Clause:
    """`mem(A, B) :- B = [A|_]` becomes `mem(A, [A|_])`."""
    for goal in clause.body:
        match goal:
            case Struct("=", (Var() as name, term)) if name in variables(clause.head):
                inner = set(variables(term))
                earlier = clause.body[: clause.body.index(goal)]
                # A variable that a goal before has bound must stay unbound for that goal.
                is_free = (inner - set(variables(clause.head))).isdisjoint(variables(earlier))
                if is_free and name not in inner and ANYTHING not in inner:
                    rest = tuple(each for each in clause.body if each is not goal)
                    return _with_patterns_in_head(
                        _instance(Clause(clause.head, rest), {name: term})
                    )
    return clause
