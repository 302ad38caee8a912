"""A user's own predicates, with Aleph's mode declarations, as a learner needs them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from ilpwrap.errors import WrapperError
from ilpwrap.ilp.task import Arg, Example, Mode, Relation
from ilpwrap.logic.prolog import Module
from ilpwrap.logic.safety import called, check_clauses
from ilpwrap.logic.terms import NOT, Atom, Clause, Struct, Var, variables
from ilpwrap.logic.writer import write_term

# A goal's arguments, with None for each that is unbound.
Pattern = tuple[Any, ...]

_ROLES: dict[str, Literal["+", "-", "#"]] = {"+/1": "+", "-/1": "-", "#/1": "#"}
# They steer Aleph or Prolog's loader, and say nothing that a learner here needs.
_IGNORED = ("aleph", "aleph_set", "determination", "discontiguous", "dynamic", "set", "style_check")
_ALEPH = Struct("use_module", (Struct("library", (Atom("aleph"),)),))


def declaration(clause: Clause) -> Struct | None:
    """The clause's one term, if it is a fact or the same with `:-` before it."""
    if not clause.body:
        return clause.head
    return clause.body[0] if clause.head == Struct(":-") and len(clause.body) == 1 else None


def indicator(mode: Mode) -> str:
    return f"{mode.predicate}/{len(mode.args)}"


def read_mode(declared: Struct, where: str) -> Mode:
    """The mode in `modeh(Recall, Literal)` or `modeb(Recall, Literal)`."""
    recall, literal = declared.args
    negatable = False
    if isinstance(literal, Struct) and literal.indicator in ("not/1", f"{NOT}/1"):
        literal, negatable = literal.args[0], True
    if not isinstance(literal, Struct):
        raise WrapperError(f"{where}: write a mode as in modeb(*, parent(+person, -person)).")
    args = []
    for arg in literal.args:
        if not (
            isinstance(arg, Struct) and arg.indicator in _ROLES and isinstance(arg.args[0], Atom)
        ):
            raise WrapperError(
                f"{where}: the argument {write_term(arg)} is not +type, -type or #type. "
                "To take a term apart, define a predicate that does, and give it a mode."
            )
        args.append(Arg(_ROLES[arg.indicator], str(arg.args[0])))
    return Mode(literal.name, tuple(args), determinate=recall == 1, negatable=negatable)


class Background:
    """Checked clauses and their `modeb` lines. Ground facts are answered without SWI-Prolog.

    `known` names other predicates that modes and rules may use. Whoever gives it must put those
    that rules call into `module`.
    """

    def __init__(self, clauses: Iterable[Clause], name: str, known: Collection[str] = ()) -> None:
        self.name = name
        self.known = known
        self.clauses: list[Clause] = []
        declared: list[tuple[Mode, int]] = []
        for clause in clauses:
            term = declaration(clause)
            if term and term.indicator == "modeb/2":
                declared.append((read_mode(term, f"{name}:{clause.line}"), clause.line))
            elif not (term and _is_ignored(term, clause)):
                self.clauses.append(clause)
        check_clauses([*self.clauses, *(_caller(*pair) for pair in declared)], known, name)
        self.modes = _distinct(mode for mode, _ in declared)
        self._definitions: dict[str, list[Clause]] = defaultdict(list)
        for clause in self.clauses:
            self._definitions[clause.head.indicator].append(clause)
        self._indexes: dict[tuple[str, tuple[bool, ...]], dict[Pattern, list[Example]] | None] = {}
        self._proved: dict[tuple[str, Pattern], list[Example]] = {}

    @cached_property
    def module(self) -> Module:
        module = Module(self.name)
        module.load(self.clauses, self.known)
        return module

    def close(self) -> None:
        if module := vars(self).pop("module", None):
            module.close()

    def solve(self, mode: Mode) -> Relation:
        """The mode's relation, as `Task.solve` gives it."""
        others = [place for place, arg in enumerate(mode.args) if arg.role != "+"]
        solved: dict[Example, list[Example]] = {}

        def relation(inputs: Example) -> list[Example]:
            if inputs not in solved:
                given = iter(inputs)
                pattern = tuple(next(given) if arg.role == "+" else None for arg in mode.args)
                rows = self.answers(mode.predicate, pattern)
                solved[inputs] = [tuple(row[place] for place in others) for row in rows]
            return solved[inputs]

        return relation

    def answers(self, predicate: str, pattern: Pattern) -> list[Example]:
        """The arguments of each true instance of a goal, once each."""
        bound = tuple(value is not None for value in pattern)
        if predicate == "=" and len(pattern) == 2 and any(bound):
            values = set(pattern) - {None}
            return [(*values, *values)] if len(values) == 1 else []
        if (predicate, bound) not in self._indexes:
            self._indexes[predicate, bound] = self._index(predicate, bound)
        if (index := self._indexes[predicate, bound]) is not None:
            return index.get(pattern, [])
        if (predicate, pattern) not in self._proved:
            self._proved[predicate, pattern] = self._prove(predicate, pattern)
        return self._proved[predicate, pattern]

    def used_by(self, clauses: Iterable[Clause]) -> list[Clause]:
        """The background's clauses that these need in order to run, in the file's order."""
        needed: set[str] = set()
        pending = list(clauses)
        while pending:
            for goal in called(pending.pop().body):
                if isinstance(goal, Struct) and goal.indicator not in needed:
                    needed.add(goal.indicator)
                    pending += self._definitions.get(goal.indicator, ())
        return [clause for clause in self.clauses if clause.head.indicator in needed]

    def _index(
        self, predicate: str, bound: tuple[bool, ...]
    ) -> dict[Pattern, list[Example]] | None:
        """None unless the predicate is all ground facts."""
        clauses = self._definitions.get(f"{predicate}/{len(bound)}")
        if not clauses or any(clause.body or any(variables(clause.head)) for clause in clauses):
            return None
        index: dict[Pattern, list[Example]] = defaultdict(list)
        for row in dict.fromkeys(clause.head.args for clause in clauses):
            pattern = (value if kept else None for value, kept in zip(row, bound, strict=True))
            index[tuple(pattern)].append(row)
        return index

    def _prove(self, predicate: str, pattern: Pattern) -> list[Example]:
        args = tuple(Var(f"X{at}") if value is None else value for at, value in enumerate(pattern))
        goal = Struct(predicate, args)
        rows = self.module.findall(args, goal if None in pattern else Struct("once", (goal,)))
        if any(variables(tuple(rows))):
            raise WrapperError(
                f"{self.name}: {write_term(goal)[:80]} leaves a variable unbound. "
                "Make that argument + in its mode."
            )
        return list(dict.fromkeys(rows))


def _is_ignored(term: Struct, clause: Clause) -> bool:
    if not clause.body:  # set/2 may be the user's own predicate
        return term.indicator == "determination/2"
    return term.name in _IGNORED or term == _ALEPH


def _caller(mode: Mode, line: int) -> Clause:
    """A mode is checked as the goal that it stands for."""
    goal = Struct(mode.predicate, (Var("_"),) * len(mode.args))
    return Clause(Struct("modeb", (0, 0)), (goal,), line=line)


def _distinct(modes: Iterable[Mode]) -> Sequence[Mode]:
    found: dict[tuple[str, tuple[Arg, ...]], Mode] = {}
    for mode in modes:
        first = found.setdefault((mode.predicate, mode.args), mode)
        if mode.negatable:
            found[mode.predicate, mode.args] = replace(first, negatable=True)
    return list(found.values())
