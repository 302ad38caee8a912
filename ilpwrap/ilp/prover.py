"""Scoring a theory. A recursive goal is proved by the theory, never by the examples."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ilpwrap import limits
from ilpwrap.errors import WrapperError
from ilpwrap.ilp.aleph import Examples
from ilpwrap.ilp.background import Background, Pattern
from ilpwrap.ilp.task import Example
from ilpwrap.logic.terms import NOT, Clause, Struct, Var, unnegated

Unifier = dict[Var, Any]


@dataclass(frozen=True)
class Score:
    positives: int
    negatives: int
    missed: Sequence[Example]  # positives that the theory does not prove
    wrong: Sequence[Example]  # negatives that it proves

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
        proofs = list(_matched(clause.head, [call], {}))
        for literal in clause.body:
            goal = unnegated(literal)
            recursive = goal.indicator == clause.head.indicator
            extended = []
            for bindings in proofs:
                pattern = _pattern(goal, bindings)
                if recursive:
                    self.callers[pattern][call] = None
                    rows = list(self._table(pattern))
                else:
                    rows = self.background.answers(goal.name, pattern)
                matches = list(_matched(goal, rows, bindings))
                if literal.name == NOT:
                    matches = [] if matches else [bindings]
                extended += matches
            proofs = extended
        return [_pattern(clause.head, bindings) for bindings in proofs]


def _pattern(goal: Struct, bindings: Unifier) -> Pattern:
    return tuple(bindings.get(arg) if isinstance(arg, Var) else arg for arg in goal.args)


def _matched(goal: Struct, rows: Sequence[Pattern], bindings: Unifier) -> Iterator[Unifier]:
    for row in rows:
        extended = dict(bindings)
        if all(
            (extended.setdefault(arg, value) if isinstance(arg, Var) else arg) == value
            for arg, value in zip(goal.args, row, strict=True)
            if arg != Var("_") and value is not None
        ):
            yield extended
