"""Scoring a theory. A recursive goal is proved by the theory, never by the examples."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ilpwrap import limits
from ilpwrap.errors import WrapperError
from ilpwrap.ilp.background import Background
from ilpwrap.ilp.task import Example
from ilpwrap.logic.matching import match
from ilpwrap.logic.terms import NOT, Clause, Var, substitute, variables

Unifier = dict[Var, Any]
Pattern = tuple[Any, ...]  # a goal's arguments, with None for each that is unbound


@dataclass(frozen=True)
class Examples:
    positives: Sequence[Example]
    negatives: Sequence[Example]


@dataclass(frozen=True)
class Score:
    positives: int
    negatives: int
    missed: Sequence[Example]  # positives that the theory does not prove
    wrong: Sequence[Example]  # negatives that it proves

    def __add__(self, other: Score) -> Score:
        counts = self.positives + other.positives, self.negatives + other.negatives
        return Score(*counts, [*self.missed, *other.missed], [*self.wrong, *other.wrong])

    @property
    def accuracy(self) -> float:
        return 1 - (len(self.missed) + len(self.wrong)) / max(self.positives + self.negatives, 1)


def score(theory: Sequence[Clause], background: Background, examples: Examples) -> Score:
    prover = _Prover(theory, background)
    return Score(
        len(examples.positives),
        len(examples.negatives),
        [example for example in examples.positives if not prover.proves(example)],
        [example for example in examples.negatives if prover.proves(example)],
    )


class _Prover:
    """Keeps a table of answers for each call of the target, so that circular recursion ends."""

    def __init__(self, theory: Sequence[Clause], background: Background) -> None:
        self.theory = theory
        self.background = background
        self.tables: dict[Pattern, dict[Example, None]] = {}
        self.callers: dict[Pattern, dict[Pattern, None]] = defaultdict(dict)
        self.pending: dict[Pattern, None] = {}

    def proves(self, example: Example) -> bool:
        deadline = time.monotonic() + limits.PROLOG_SECONDS
        table = self._table(example)
        while self.pending and not table:
            if time.monotonic() > deadline:
                raise WrapperError(
                    f"{self.background.name}: the learned theory recurses without end. "
                    "Remove the mode that lets its arguments grow."
                )
            call, _ = self.pending.popitem()
            found = [row for clause in self.theory for row in self._rows(clause, call)]
            if any(row not in self.tables[call] for row in found):
                self.tables[call].update(dict.fromkeys(found))
                self.pending.update(self.callers[call])
        return bool(table)

    def _table(self, call: Pattern) -> dict[Example, None]:
        if call not in self.tables:
            self.tables[call] = {}
            self.pending[call] = None
        return self.tables[call]

    def _rows(self, clause: Clause, call: Pattern) -> list[Example]:
        start: Unifier = {}
        given = (
            (arg, value)
            for arg, value in zip(clause.head.args, call, strict=True)
            if value is not None
        )
        if not all(match(arg, value, start) for arg, value in given):
            return []
        proofs = self._proofs(clause.body, start, clause, call)
        found = islice(proofs, None if None in call else 1)
        rows = (zip(call, substitute(clause.head.args, each), strict=True) for each in found)  # type: ignore[arg-type]
        return [tuple(own if value is None else value for value, own in row) for row in rows]

    def _proofs(
        self, goals: Sequence[Any], bindings: Unifier, clause: Clause, call: Pattern
    ) -> Iterator[Unifier]:
        if not goals:
            yield bindings
            return
        goal: Any = substitute(goals[0], bindings)
        if goal.name == ",":
            yield from self._proofs((*goal.args, *goals[1:]), bindings, clause, call)
            return
        if goal.name == NOT:
            if next(self._proofs(goal.args, {}, clause, call), None) is None:
                yield from self._proofs(goals[1:], bindings, clause, call)
            return
        if goal.indicator == clause.head.indicator:
            pattern = tuple(None if any(variables(arg)) else arg for arg in goal.args)
            self.callers[pattern][call] = None
            rows = list(self._table(pattern))
        else:
            rows = self.background.answers(goal)
        for row in rows:
            if match(goal.args, row, extended := dict(bindings)):  # type: ignore[arg-type]
                yield from self._proofs(goals[1:], extended, clause, call)
