"""Proving a clause one literal at a time, to see how it reads a value or where it stops.

Bindings are Prolog terms, with nodes by number. The vocabulary's Python answers its own literals,
so SWI-Prolog is started only for an edited one.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

from ilpwrap.logic.terms import (
    CUT,
    NOT,
    Clause,
    Struct,
    Term,
    Var,
    substitute,
    unnegated,
    variables,
)
from ilpwrap.page.document import Document
from ilpwrap.vocabulary.facts import PageFacts, predicate_of, uses
from ilpwrap.wrapper.engine.prolog import PrologEngine, located
from ilpwrap.wrapper.inspect.xpath import scope_and_node
from ilpwrap.wrapper.program import Program

Substitution = dict[Var, Term]
MOST_CANDIDATES = 3000  # for the nearest node
ANY = Var("_")


@dataclass
class Attempt:
    """One clause, in one scope."""

    clause: Clause
    proofs: list[Substitution] = field(default_factory=list)
    reached: list[int] = field(default_factory=list)  # how often each literal was tried
    stopped: list[Substitution] = field(default_factory=list)  # at the furthest literal

    @property
    def furthest(self) -> int:
        return len(self.reached) - 1


class Prover:
    def __init__(self, program: Program, document: Document) -> None:
        self.program = program
        self.page = PageFacts(document, uses(program.clauses).get("json_inside", ()))
        self.fresh = itertools.count()

    @cached_property
    def prolog(self) -> PrologEngine:
        engine = PrologEngine(self.program)
        engine.open(self.page)
        return engine

    def attempt(self, clause: Clause, scope: Term) -> Attempt:
        attempt, variable = Attempt(clause), scope_and_node(clause)[0]
        self.prove(attempt, 0, {variable: scope} if isinstance(variable, Var) else {})
        return attempt

    def prove(self, attempt: Attempt, at: int, bindings: Substitution) -> bool:
        """Depth first, from the literal `at`. It says whether a cut has ended the search."""
        body = attempt.clause.body
        if at == len(body):
            attempt.proofs.append(bindings)
            return False
        if at > attempt.furthest:
            attempt.reached.append(0)
            attempt.stopped = []
        attempt.reached[at] += 1
        if at == attempt.furthest and len(attempt.stopped) < MOST_CANDIDATES:
            attempt.stopped.append(bindings)
        if body[at] == CUT:
            self.prove(attempt, at + 1, bindings)
            return True
        solutions = self.solve(body[at], bindings, attempt.clause.line)
        return any(self.prove(attempt, at + 1, each) for each in solutions)

    def solve(self, literal: Struct, bindings: Substitution, line: int) -> Iterator[Substitution]:
        goal = bound(literal, bindings)
        plain = unnegated(goal)
        answers = self.answers(plain)
        if answers is None:
            yield from self.solve_in_prolog(goal, bindings, line)
            return
        predicate, last = predicate_of(plain), plain.args[-1]
        if not isinstance(last, Var) and not (predicate and predicate.boolean):
            answers = [each for each in answers if each == last]
        if goal.name == NOT:
            answers = [] if answers else [last]
        if isinstance(last, Var) and last != ANY and goal.name != NOT:
            yield from (bindings | {last: answer} for answer in answers)
        else:
            yield from (bindings for _ in answers)

    def answers(self, goal: Struct) -> list[Term] | None:
        """Every last argument that a goal of the vocabulary can have, or None for another goal."""
        predicate = predicate_of(goal)
        if predicate is None:
            return None
        try:
            found = self.page.answers(predicate, goal.args if predicate.boolean else goal.args[:-1])
        except (TypeError, LookupError):  # Prolog will bind the argument, or name the line
            return None
        return [self.page.term(predicate.args[-1], each) for each in found]

    def solve_in_prolog(
        self, goal: Struct, bindings: Substitution, line: int
    ) -> Iterator[Substitution]:
        free = tuple(dict.fromkeys(each for each in variables(goal) if each != ANY))
        for values in self.prolog.ask(free, [located(goal, line)]):
            # Two variables that Prolog has unified stay so.
            names = {each: Var(f"_G{next(self.fresh)}") for each in variables(values)}
            found = dict(zip(free, (substitute(value, names) for value in values), strict=True))
            yield {name: substitute(value, found) for name, value in bindings.items()} | found

    def nearest(self, attempt: Attempt) -> tuple[Substitution, list[Term] | None]:
        """The try that came closest to the failed literal, and what it had there instead."""
        literal, *later = attempt.clause.body[attempt.furthest :]
        predicate, wanted = predicate_of(literal), literal.args[-1:]
        has_constant = predicate and not predicate.boolean and not isinstance(wanted[0], Var)

        def instead(bindings: Substitution) -> list[Term] | None:
            found = self.answers(bound(literal, bindings)) if has_constant else None
            return found and sorted(found, key=lambda each: -likeness(each, wanted[0]))

        def closeness(bindings: Substitution) -> float:
            found = instead(bindings)
            return self.passed(later, bindings) + (
                2 * likeness(found[0], wanted[0]) if found else 0
            )

        best = max(attempt.stopped, key=closeness)
        return best, instead(best)

    def passed(self, literals: Sequence[Struct], bindings: Substitution) -> int:
        count = 0
        for literal in literals:
            if self.answers(unnegated(bound(literal, bindings))) is None:
                continue
            if (found := next(self.solve(literal, bindings, 0), None)) is not None:
                bindings, count = found, count + 1
        return count


def bound(goal: Struct, bindings: Substitution) -> Struct:
    return Struct(goal.name, tuple(substitute(arg, bindings) for arg in goal.args))


def likeness(found: Term, wanted: Term) -> float:
    if isinstance(found, int) and isinstance(wanted, int):
        return 1 / (1 + abs(found - wanted))
    return SequenceMatcher(None, str(found)[:80].casefold(), str(wanted)[:80].casefold()).ratio()
