"""What every learner is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import Any, Literal, NamedTuple, Protocol

from ilpwrap.logic.terms import Clause, Struct, Term, Var, substitute

# Values are opaque to a learner: it only compares them. Only constants need to be terms.
Example = tuple[Hashable, ...]
Bag = Sequence[Example]
# Given a mode's + arguments, all answers: each holds its - and # arguments, in their order.
Relation = Callable[[Example], Sequence[tuple[Any, ...]]]


class Arg(NamedTuple):
    role: Literal["+", "-", "#"]  # a bound variable, a variable that may be new, a constant
    type: str


@dataclass(frozen=True, eq=False)
class Mode:
    predicate: str
    args: tuple[Arg, ...]
    cost: float = 1.0
    determinate: bool = False  # it may have at most one answer, which is then checked
    negatable: bool = False
    pattern: tuple[Term, ...] | None = None  # the literal's arguments, if these stand inside terms

    def goal(self, args: Sequence[Term]) -> Struct:
        if self.pattern is None:
            return Struct(self.predicate, tuple(args))
        bindings = dict(zip(map(variable, range(len(args))), args, strict=True))
        return Struct(self.predicate, tuple(substitute(each, bindings) for each in self.pattern))

    @property
    def indicator(self) -> str:
        return f"{self.predicate}/{len(self.pattern or self.args)}"


@dataclass(frozen=True)
class Task:
    """Explain each bag by covering at least one of its examples, and avoid the negatives.

    A mode with the target's predicate allows recursion; its relation holds the positives.
    """

    target: Mode
    modes: Sequence[Mode]
    solve: Callable[[Mode], Relation]  # lazy, and cached by whoever made the task
    positives: Sequence[Bag]
    negatives: Sequence[Example]
    # Added to a literal's cost, given its # arguments. Infinity rules the literal out.
    constant_cost: Callable[[Mode, tuple[object, ...]], float] = lambda mode, constants: 0.0
    # Tells `solve` of inputs that are to come, where many are answered as quickly as one.
    foresee: Callable[[Mode, Iterable[Example]], None] = lambda mode, inputs: None
    most_variables: int = 16  # that FOIL keeps in a table


@dataclass(frozen=True)
class Settings:
    """The settings for study."""

    rank: bool = True
    seed: int = 0
    noise: int = 0  # negatives that a clause may cover
    depth: int = 3  # GOLEM's i: the longest chain of determinate literals
    inputs: int = 2  # GOLEM's j: the most bound variables in a determinate literal
    without: frozenset[str] = frozenset()
    trace: Callable[[str], None] | None = None
    # For a whole theory. theory.py says how it is pruned.
    prune: bool = False
    tolerant: bool = False  # pruning, and not `noise`, says how many negatives a clause may cover
    most_goals: float = inf  # in a body
    least_positives: int = 1
    least_accuracy: float = 0.0
    deadline: float = inf  # by time.monotonic
    progress: Callable[[str], None] | None = None

    @property
    def is_late(self) -> bool:
        return monotonic() > self.deadline


class Learner(Protocol):
    """A clause's head is the target, with `variable(0)`, `variable(1)`, ... as its arguments."""

    def theory(self, task: Task) -> list[Clause]:
        """Clauses that together explain the positives: the bare algorithm."""

    def candidates(self, task: Task) -> list[Clause]:
        """Many rival clauses, each consistent and explaining all the bags it can, best first."""


def variable(number: int) -> Var:
    lap, letter = divmod(number, 26)
    return Var(f"{chr(ord('A') + letter)}{lap or ''}")
