"""A plain ILP task in Aleph's notation, read as data."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ilpwrap.errors import WrapperError
from ilpwrap.ilp.background import Background, declaration, indicator, read_mode
from ilpwrap.ilp.task import Example, Learner, Mode, Relation, Task, variable
from ilpwrap.logic.reader import read_file
from ilpwrap.logic.safety import called, suggestion
from ilpwrap.logic.terms import Clause, Struct, Term, Var, substitute, variables
from ilpwrap.logic.writer import write_term

_KINDS = ("pos", "neg", "test_pos", "test_neg")
# Aleph's one-file form: the kind of the examples that follow each marker.
_SECTIONS = {"begin_in_pos/0": "pos", "begin_in_neg/0": "neg"} | dict.fromkeys(
    ["begin_bg/0", "end_bg/0", "end_in_pos/0", "end_in_neg/0"], ""
)


@dataclass(frozen=True)
class Examples:
    positives: Sequence[Example]
    negatives: Sequence[Example]


@dataclass(frozen=True)
class Problem:
    target: Mode
    background: Background
    training: Examples
    held_out: Examples

    def goal(self, example: tuple[Any, ...]) -> Struct:
        return Struct(self.target.predicate, example)

    def theory(self, learner: Learner, without: Collection[str] = ()) -> list[Clause]:
        """Base clauses come first. Each value of the head's # arguments is learned by itself."""
        task = self.task(without)
        places = [place for place, arg in enumerate(self.target.args) if arg.role == "#"]

        def constants(example: Example) -> Example:
            return tuple(example[place] for place in places)

        clauses = []
        for wanted in dict.fromkeys(map(constants, self.training.positives)):
            part = replace(
                task,
                positives=[bag for bag in task.positives if constants(bag[0]) == wanted],
                negatives=[example for example in task.negatives if constants(example) == wanted],
            )
            named = dict(zip(map(variable, places), wanted, strict=True))
            clauses += [_with_constants(clause, named) for clause in learner.theory(part)]
        return sorted(clauses, key=_is_recursive)

    def task(self, without: Collection[str] = ()) -> Task:
        """What a learner may see: nothing of the held-out examples."""
        name = self.background.name
        modes = self.background.modes
        predicates = {mode.predicate for mode in modes}
        for unknown in sorted(set(without) - predicates):
            listed = ", ".join(sorted(predicates))
            raise WrapperError(f"{name}: {unknown} has no mode. Those that have: {listed}.")
        positives = Background(map(Clause, map(self.goal, self.training.positives)), name)

        @cache
        def solve(mode: Mode) -> Relation:
            recursive = indicator(mode) == indicator(self.target)
            return (positives if recursive else self.background).solve(mode)

        return Task(
            self.target,
            [mode for mode in modes if mode.predicate not in without],
            solve,
            [[example] for example in self.training.positives],
            self.training.negatives,
        )


def _with_constants(clause: Clause, constants: Mapping[Var, Any]) -> Clause:
    head, *body = (
        Struct(goal.name, tuple(substitute(arg, constants) for arg in goal.args))
        for goal in (clause.head, *clause.body)
    )
    return Clause(head, tuple(body))


def _is_recursive(clause: Clause) -> bool:
    return any(goal.indicator == clause.head.indicator for goal in clause.body)


def read_problem(path: str | os.PathLike[str]) -> Problem:
    name = str(path)
    clauses = read_file(path)
    target = _target(clauses, name)
    found: dict[str, dict[Example, None]] = defaultdict(dict)
    background = []
    for kind, term, clause, file in [*_sorted(clauses, target, name), *_beside(Path(path))]:
        if kind:
            found[kind][_example(term, clause, target, file)] = None
        else:
            background.append(clause)
    for kind, word in (("pos", "positive"), ("neg", "negative")):
        if not found[kind]:
            raise WrapperError(
                f"{name}: there is no {word} example. Write {kind}({target.predicate}(...))."
            )
    for clause in background:
        if any(_names(goal, target) for goal in called(clause.body)):
            raise WrapperError(
                f"{name}:{clause.line}: the background cannot call {indicator(target)}, "
                "which is to be learned."
            )
    return Problem(
        target,
        Background(background, name, known=[indicator(target)]),
        Examples(list(found["pos"]), list(found["neg"])),
        Examples(list(found["test_pos"]), list(found["test_neg"])),
    )


def _target(clauses: Sequence[Clause], name: str) -> Mode:
    target = None
    for clause in clauses:
        if (term := declaration(clause)) and term.indicator == "modeh/2":
            mode = read_mode(term, f"{name}:{clause.line}")
            target = target or mode
            if indicator(mode) != indicator(target):
                raise WrapperError(
                    f"{name}:{clause.line}: a task has one target, and it is "
                    f"{indicator(target)}. Give {indicator(mode)} a file of its own."
                )
    if not target:
        raise WrapperError(
            f"{name}: there is no modeh. Name the target as in modeh(*, aunt(+person, +person))."
        )
    return target


def _sorted(
    clauses: Sequence[Clause], target: Mode, name: str
) -> Iterator[tuple[str, Term, Clause, str]]:
    """Each example with its kind, and each clause of the background with the kind ""."""
    section = ""
    for clause in clauses:
        term = declaration(clause) or clause.head
        if term.indicator in _SECTIONS:
            section = _SECTIONS[term.indicator]
        elif term.name in _KINDS and len(term.args) == 1 and isinstance(term.args[0], Struct):
            yield term.name, term.args[0], clause, name
        elif section or _names(term, target):
            denied = clause.head == Struct(":-")  # Progol's way to write a negative
            yield section or ("neg" if denied else "pos"), term, clause, name
        elif any(_names(arg, target) for arg in term.args) and len(term.args) == 1:
            raise WrapperError(
                f"{name}:{clause.line}: an example must be inside one of {', '.join(_KINDS)}."
            )
        elif term.indicator != "modeh/2":
            yield "", term, clause, name


def _beside(path: Path) -> Iterator[tuple[str, Term, Clause, str]]:
    """Aleph keeps the examples for TASK.b in TASK.f and TASK.n."""
    if path.suffix == ".b":
        for kind, file in (("pos", path.with_suffix(".f")), ("neg", path.with_suffix(".n"))):
            for clause in read_file(file):
                yield kind, clause.head, clause, str(file)


def _example(term: Term, clause: Clause, target: Mode, name: str) -> Example:
    where = f"{name}:{clause.line}"
    if not (isinstance(term, Struct) and _names(term, target)):
        hint = suggestion(term.indicator, [indicator(target)]) if isinstance(term, Struct) else ""
        raise WrapperError(f"{where}: {write_term(term)} is no example of the target.{hint}")
    if declaration(clause) is None or any(variables(term)):
        raise WrapperError(
            f"{where}: an example must be a fact with no variable. "
            "A name with a capital letter needs 'quotes'."
        )
    return term.args


def _names(term: Term, target: Mode) -> bool:
    return isinstance(term, Struct) and term.indicator == indicator(target)
