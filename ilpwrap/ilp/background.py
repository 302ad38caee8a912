"""A user's own predicates, with Aleph's mode declarations, as a learner needs them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any, cast

from ilpwrap.containers import LazyDict, grouped
from ilpwrap.errors import WrapperError
from ilpwrap.ilp.modes import merged, read_mode
from ilpwrap.ilp.task import Example, Mode
from ilpwrap.logic.matching import match
from ilpwrap.logic.prolog import Module
from ilpwrap.logic.safety import called, check_clauses
from ilpwrap.logic.terms import DIRECTIVE, Atom, Clause, Struct, Term, Var, variables
from ilpwrap.logic.writer import write_term

# They steer Aleph or Prolog's loader, and say nothing that a learner here needs.
HARMLESS = frozenset({"aleph", "discontiguous", "dynamic", "style_check"})
_FOR_A_TASK = ("aleph_set", "determination", "set")  # which a file of background has no use for
_ALEPH = Struct("use_module", (Struct("library", (Atom("aleph"),)),))
# With only these, an answer does not depend on which arguments are bound.
_LOGICAL = frozenset({",/2", ";/2", "=/2", "true/0", "fail/0", "member/2", "append/3"})


def declaration(clause: Clause) -> Struct | None:
    """The clause's one term, if it is a fact or the same with `:-` before it."""
    if not clause.body:
        return clause.head
    return clause.body[0] if clause.head == DIRECTIVE and len(clause.body) == 1 else None


def by_predicate(clauses: Iterable[Clause]) -> dict[str, list[Clause]]:
    return grouped(clauses, lambda clause: clause.head.indicator)


def reached(goals: Iterable[Term], definitions: dict[str, list[Clause]]) -> set[str]:
    """Every predicate that these goals may come to call."""
    found: set[str] = set()
    pending = [goals]
    while pending:
        for goal in called(pending.pop()):
            if isinstance(goal, Struct) and goal.indicator not in found:
                found.add(goal.indicator)
                pending += (each.body for each in definitions.get(goal.indicator, ()) if each.body)
    return found


def any_goal(mode: Mode) -> Struct:
    return mode.goal([Var("_")] * len(mode.args))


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
        # A mode is checked as the goal that it stands for.
        callers = (Clause(Struct("modeb", (0, 0)), (any_goal(m),), line=at) for m, at in declared)
        check_clauses([*self.clauses, *callers], known, name)
        self.modes = merged(mode for mode, _ in declared)
        self._definitions = by_predicate(self.clauses)
        self._facts = LazyDict(self._ground_facts)
        self.indexes = LazyDict(self._index)  # by predicate, and the places that are bound
        self._proved: dict[Struct, list[Example]] = {}
        self._loaded: set[str] = set()

    @cached_property
    def module(self) -> Module:
        return Module(self.name)

    def close(self) -> None:
        self._loaded.clear()
        if module := vars(self).pop("module", None):
            module.close()

    def is_logical(self, goal: Struct) -> bool:
        """False where a cut or a built-in may treat a variable and a value differently."""
        return reached([goal], self._definitions) <= _LOGICAL | self._definitions.keys()

    def facts(self, indicator: str) -> list[Example] | None:
        """None unless the predicate is all ground facts."""
        return self._facts[indicator]

    def answers(self, goal: Struct) -> list[Example]:
        """The arguments of each true instance of the goal, once each."""
        unbound = tuple(any(variables(arg)) for arg in goal.args)
        rows: Sequence[Any]
        if goal.indicator == "=/2" and not all(unbound):
            rows = [(goal.args[unbound[0]],) * 2]
        elif self.facts(goal.indicator) is not None:
            bound = tuple(at for at, is_open in enumerate(unbound) if not is_open)
            rows = self.indexes[goal.indicator, bound].get(tuple(goal.args[at] for at in bound), [])
        else:
            if goal not in self._proved:
                named: Any = _named(goal, count())
                self._proved[goal] = self.prove(named.args, named, is_test=not any(unbound))
            return self._proved[goal]
        return [row for row in rows if match(goal.args, cast(Term, row), {})]

    def prove(self, template: Term, goal: Struct, *before: Struct, is_test: bool) -> list[Any]:
        """The template for each proof in SWI-Prolog. The goals `before` bind its inputs."""
        if needed := reached([goal], self._definitions) - self._loaded:
            clauses = [clause for each in needed for clause in self._definitions.get(each, ())]
            self.module.load(clauses, {*self.known, *self._loaded & self._definitions.keys()})
            self._loaded |= needed
        query = Struct("once", (goal,)) if is_test else goal
        for each in reversed(before):
            query = Struct(",", (each, query))
        rows = self.module.findall(template, query, shown=goal)
        if not is_test and any(variables(tuple(rows))):
            raise WrapperError(
                f"{self.name}: {write_term(goal)[:80]} leaves a variable unbound. "
                "Make that argument + in its mode."
            )
        return list(dict.fromkeys(rows))

    def used_by(self, clauses: Iterable[Clause]) -> list[Clause]:
        """The background's clauses that these need in order to run, in the file's order."""
        needed = reached((goal for clause in clauses for goal in clause.body), self._definitions)
        return [clause for clause in self.clauses if clause.head.indicator in needed]

    def _ground_facts(self, indicator: str) -> list[Example] | None:
        clauses = self._definitions.get(indicator)
        if not clauses or any(clause.body or any(variables(clause.head)) for clause in clauses):
            return None
        return list(dict.fromkeys(clause.head.args for clause in clauses))

    def _index(self, key: tuple[str, tuple[int, ...]]) -> dict[Example, list[Example]]:
        indicator, bound = key
        return grouped(self.facts(indicator) or (), lambda row: tuple([row[at] for at in bound]))


def _named(term: Term, numbers: Iterator[int]) -> Term:
    """Each _ gets a name, so that its value is among the answers."""
    if isinstance(term, Struct):
        return Struct(term.name, tuple(_named(arg, numbers) for arg in term.args))
    if isinstance(term, tuple):
        return tuple(_named(item, numbers) for item in term)
    return Var(f"Any{next(numbers)}") if term == Var("_") else term


def _is_ignored(term: Struct, clause: Clause) -> bool:
    if not clause.body:  # set/2 may be the user's own predicate
        return term.indicator == "determination/2"
    return term.name in HARMLESS or term.name in _FOR_A_TASK or term == _ALEPH
