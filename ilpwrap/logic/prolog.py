"""A private module in SWI-Prolog: put facts, checked clauses and Python in, and ask questions."""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Self

from ilpwrap import limits
from ilpwrap.errors import WrapperError
from ilpwrap.logic import swipl
from ilpwrap.logic.safety import check_clauses
from ilpwrap.logic.terms import Atom, Clause, Struct, Term, Var
from ilpwrap.logic.writer import write_term

_BATCH = 20_000  # clauses in one message, which must fit on Prolog's stack
_ADVICE = {
    "resource_error": " It ran out of memory: a rule may recurse without end.",
    "instantiation_error": " A goal was reached before its variables were bound.",
}
_numbers = itertools.count()


class Module:
    """Threads may share one. Use it in a `with`, or call `close`. `name` heads its messages."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._module = Atom(f"ilpwrap_{next(_numbers)}")
        self._functions: list[int] = []
        self._raised: list[BaseException] = []
        weakref.finalize(self, _forget, self._functions)
        self._do(Struct("set_module", (Struct("base", (Atom("system"),)),)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        _forget(self._functions)
        self._do(_door("drop", self._module))

    def use(self, name: str) -> None:
        """Import what prolog/NAME.pl exports."""
        self._do(Struct("use_module", (str(swipl.prolog_file(name)),)))

    def clear(self, indicators: Iterable[str]) -> None:
        """Leave each predicate, such as "tag/2", defined and without clauses."""
        self._do(_door("clear", self._module, tuple(map(_indicator, indicators))))

    def add(self, terms: Iterable[Struct]) -> None:
        """Assert our own facts or `:-` terms, unchecked. A user's clauses go through `load`."""
        rest = iter(terms)
        while batch := tuple(itertools.islice(rest, _BATCH)):
            self._do(_door("add", self._module, batch))

    def load(self, clauses: Sequence[Clause], known: Collection[str] = ()) -> None:
        """Check a user's clauses, then assert them in place of any with the same heads."""
        check_clauses(clauses, known, self.name)
        lines = {clause.head.indicator: clause.line for clause in reversed(clauses)}
        place = Var("Place")
        heads = tuple(map(_indicator, lines))
        for found in self.findall(place, _door("built_in", heads, place)):
            indicator, line = list(lines.items())[found]
            raise WrapperError(
                f"{self.name}:{line}: {indicator} is built into SWI-Prolog. "
                "Give your predicate another name."
            )
        self.clear(lines)
        self.add(map(_clause_term, clauses))

    def define(
        self, name: str, inputs: int, outputs: int, function: Callable[..., Iterable[Sequence[Any]]]
    ) -> None:
        """Make `function(*inputs)`, which gives a tuple of outputs for each answer, a predicate.

        It runs in another thread. What it raises comes out of `findall`.
        """
        raised = self._raised

        def answer(args: tuple[Term, ...]) -> str:
            try:
                return swipl.source(tuple(map(tuple, function(*args))))
            except BaseException as error:  # nothing may unwind through C
                raised.append(error)
                return "raised"

        number = next(_numbers)
        swipl.functions[number] = answer
        self._functions.append(number)
        args = tuple(Var(f"A{place}") for place in range(inputs + outputs))
        body = _door("python", number, args[:inputs], args[inputs:])
        self.clear([f"{name}/{len(args)}"])
        self.add([Struct(":-", (Struct(name, args), body))])

    def findall(
        self,
        template: Term,
        goal: Struct,
        seconds: float | None = None,
        shown: Struct | None = None,
    ) -> list[Any]:
        """The template for each proof of the goal. An error or the time limit is a WrapperError."""
        seconds = limits.PROLOG_SECONDS if seconds is None else seconds
        outcome: Any = swipl.run(template, Struct(":", (self._module, goal)), seconds)
        if isinstance(outcome, tuple):
            return list(outcome)
        said = write_term(shown or goal)[:80]
        if outcome is None:
            raise WrapperError(
                f"{self.name}: {said} was stopped after {seconds:g} seconds. "
                "A rule may recurse without end."
            )
        kind, text = outcome.args
        if kind == "python_error" and self._raised:
            raise self._raised.pop()
        raise WrapperError(f"{self.name}: {said} raised {text[:200]}.{_ADVICE.get(kind, '')}")

    def _do(self, goal: Struct) -> None:
        self.findall((), goal, math.inf)


def _forget(numbers: list[int]) -> None:
    while numbers:
        del swipl.functions[numbers.pop()]


def _door(name: str, *args: Term) -> Struct:
    return Struct(":", (Atom("ilpwrap_door"), Struct(name, args)))


def _indicator(text: str) -> Struct:
    name, _, arity = text.rpartition("/")
    return Struct("/", (Atom(name), int(arity)))


def _clause_term(clause: Clause) -> Struct:
    return Struct(":-", (clause.head, _conjunction(clause.body))) if clause.body else clause.head


def _conjunction(goals: Sequence[Struct]) -> Struct:
    """Balanced, so that a long body is no deep term."""
    middle = len(goals) // 2
    if not middle:
        return goals[0]
    return Struct(",", (_conjunction(goals[:middle]), _conjunction(goals[middle:])))
