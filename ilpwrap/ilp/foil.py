"""FOIL, from Quinlan's "Learning Logical Definitions from Relations" (1990).

A clause grows by one literal at a time, chosen by information gain over a table of bindings.
It departs from the paper in three ways. A beam of clauses grows, where FOIL grows one. A
positive is a bag of examples, which counts once when any of them is covered. And a determinate
literal is added together with the test that needs it, not all at once and pruned afterwards.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from math import inf, lgamma, log, log2

from ilpwrap.ilp.bindings import Bindings, Literal
from ilpwrap.ilp.task import Settings, Task, variable
from ilpwrap.ilp.theory import Theory, bits_of_literal
from ilpwrap.logic.terms import Clause, Struct
from ilpwrap.logic.writer import write_term

BEAM = 12
THEORY_BEAM = 4  # where one clause is wanted, and no rivals
MOST_LITERALS = 4  # not counting determinate ones
MOST_SEEDS = 6
CLAUSES_A_SEED = 40
USES_OF_A_LITERAL = 5  # among the clauses that are kept, so that they rest on different evidence
SPARE_BITS = 40  # without these, one example could never pay for a clause


@dataclass(slots=True, eq=False)
class Growing:
    """A clause as it grows. `rows` are those of the table that satisfy its body."""

    table: Bindings
    rows: int
    bags: int
    negatives: int
    body: tuple[Literal, ...] = ()
    gain: float = 0.0  # summed over its literals
    cost: float = 0.0
    bits: float = 0.0

    @classmethod
    def empty(cls, table: Bindings, rows: int) -> Growing:
        return cls(table, rows, table.count_bags(rows), table.count_negatives(rows))

    def opened(self) -> tuple[Bindings, int]:
        """Its table and rows, with the variables that its last literal brings."""
        if not self.body or not self.body[-1].opens:
            return self.table, self.rows
        return self.table.joined(self.rows, self.body[-1])

    def goals(self) -> list[Struct]:
        return list(dict.fromkeys(goal for literal in self.body for goal in literal.goals))


class Foil:
    def __init__(self, settings: Settings = Settings()) -> None:  # noqa: B008
        self.settings = settings

    def theory(self, task: Task) -> list[Clause]:
        theory = Theory(task, self.settings)
        table = Bindings.of(task, self.settings)
        while not theory.is_finished:
            rows = table.negative_rows | sum(table.bag_rows[bag] for bag in theory.left)
            if (best := self.best_clause(Growing.empty(table, rows), theory)) is None:
                break
            bags = best.table.bags_in(best.rows)
            theory.add(as_clause(task, best), bags, best.negatives, best.bits)
        return theory.kept()

    def best_clause(self, empty: Growing, theory: Theory) -> Growing | None:
        def rank(clause: Growing) -> tuple[float, float]:
            return -theory.quality(clause.bags, clause.negatives, clause.bits), clause.cost

        def is_allowed(clause: Growing) -> bool:
            return theory.allows(clause.bags, clause.negatives, len(clause.goals()))

        if not self.settings.prune:
            return min(filter(is_allowed, self.search(empty, None)), key=rank, default=None)
        best = empty if not empty.negatives else None
        beam, limit = [empty], self.settings.most_goals
        for _ in range(MOST_LITERALS if limit == inf else int(limit)):
            least = -rank(best)[0] if best else -inf
            longer = [
                each
                for clause in beam
                # Even with no negative left, it would have to be better.
                if clause.negatives and theory.quality(clause.bags, 0, clause.bits) > least
                if not self.settings.is_late
                for each in self.specialisations(clause, None)
            ]
            ranked = filter(is_allowed, sorted(longer, key=rank))
            best = min(filter(None, (best, next(ranked, None))), key=rank, default=None)
            hopeful = [
                c for c in longer if c.negatives and theory.quality(c.bags, 0, c.bits) > least
            ]
            beam = most_promising(hopeful, THEORY_BEAM)
            self.report(beam, [best] if best else [])
        return best and prune(best, best.negatives, empty.rows)

    def candidates(self, task: Task) -> list[Clause]:
        """Search once from each example of a bag, and again for the bags that are left out."""
        table = Bindings.of(task, self.settings)
        found: list[Growing] = []
        explained: set[int] = set()
        for bag in range(len(task.positives)):
            if bag not in explained and len(found) < 2 * MOST_SEEDS * CLAUSES_A_SEED:
                for seed in table.examples_of(bag)[:MOST_SEEDS]:
                    kept = diverse(self.search(Growing.empty(table, table.all_rows), seed))
                    found += kept
                    explained.update(*(each.table.bags_in(each.rows) for each in kept))
        return list(dict.fromkeys(as_clause(task, each) for each in sorted(found, key=merit)))

    def search(self, empty: Growing, seed: int | None) -> list[Growing]:
        """Consistent clauses. Given a seed example, only those that cover it."""
        if empty.negatives <= self.settings.noise:
            return [empty]
        budget = SPARE_BITS + bits_to_list(empty.bags, empty.bags + empty.negatives)
        consistent: list[Growing] = []
        beam, seen = [empty], set[frozenset[Literal]]()
        for _ in range(MOST_LITERALS):
            open_clauses: list[Growing] = []
            for clause in beam:
                for longer in self.specialisations(clause, seed):
                    if longer.bits <= budget and (key := frozenset(longer.body)) not in seen:
                        seen.add(key)
                        is_done = longer.negatives <= self.settings.noise
                        (consistent if is_done else open_clauses).append(longer)
            beam = most_promising(open_clauses)
            self.report(beam, consistent)
            # A longer clause is dearer, so it is only of use if it explains more.
            most = max((clause.bags for clause in beam), default=0)
            enough = 1 if seed is None else 2 * CLAUSES_A_SEED
            if sum(clause.bags >= most for clause in consistent) >= enough:
                break
        return [
            prune(clause, self.settings.noise, empty.rows)
            for clause in sorted(consistent, key=merit)[:200]
        ]

    def specialisations(self, clause: Growing, seed: int | None) -> list[Growing]:
        """A literal that brings new variables is counted here, and joined only if it is grown."""
        (table, rows), found = clause.opened(), []
        before = information(clause.bags, clause.negatives)
        literals = table.literals(seed)
        bits = clause.bits + bits_of_literal(len(clause.body) + 1, len(literals))
        for literal in literals:
            after = rows & literal.rows
            if (after == rows and not literal.opens) or not (bags := table.count_bags(after)):
                continue
            negatives = table.count_negatives(after)
            gain = bags * (before - information(bags, negatives))
            # A literal with no gain may still bring the variable that the next one needs.
            if gain > 0 or literal.opens:
                body, cost = (*clause.body, literal), clause.cost + literal.cost
                gain += clause.gain
                found.append(Growing(table, after, bags, negatives, body, gain, cost, bits))
        return found

    def report(self, beam: list[Growing], consistent: list[Growing]) -> None:
        if trace := self.settings.trace:
            for clause in [*sorted(consistent, key=merit)[:1], *beam[:3]]:
                body = ", ".join(map(write_term, clause.goals()))
                trace(f"gain {clause.gain:6.2f}  +{clause.bags} -{clause.negatives}  {body}")


def information(positives: int, negatives: int) -> float:
    """The bits needed to signal that an example is positive."""
    return -log2(positives / (positives + negatives))


def bits_to_list(positives: int, examples: int) -> float:
    """A clause may not take more bits than it would to list the examples that it explains."""
    ways = lgamma(examples + 1) - lgamma(positives + 1) - lgamma(examples - positives + 1)
    return log2(examples) + ways / log(2)


def most_promising(clauses: list[Growing], width: int = BEAM) -> list[Growing]:
    """The next beam: most gain for the cost, and no two clauses that cover the same rows."""
    beam: dict[tuple[Bindings, int], Growing] = {}
    openers = [clause for clause in clauses if clause.body[-1].opens]
    for clause in sorted(clauses, key=lambda c: (-c.gain / (1 + c.cost), c.cost, -c.bags)):
        if not clause.body[-1].opens and len(beam) < width:
            beam.setdefault((clause.table, clause.rows), clause)
    # A new variable is of use by the gain that it has, or by the positives that it keeps.
    gaining = sorted(openers, key=lambda clause: -clause.gain)[: width // 4]
    keeping = [each for each in sorted(openers, key=merit) if each not in gaining][: width // 4]
    return [*beam.values(), *gaining, *keeping]


def prune(clause: Growing, noise: int, among: int = -1) -> Growing:
    """Drop the tests that later ones made needless."""
    if len(clause.body) < 2 or any(literal.opens for literal in clause.body):
        return clause
    for literal in sorted(clause.body[:-1], key=lambda each: -each.cost):
        body = tuple(each for each in clause.body if each is not literal)
        rows = clause.table.all_rows & among
        for each in body:
            rows &= each.rows
        if (shorter := Growing.empty(clause.table, rows)).negatives <= noise:
            cost = clause.cost - literal.cost
            clause = replace(shorter, body=body, gain=clause.gain, cost=cost, bits=clause.bits)
    return clause


def merit(clause: Growing) -> tuple[int, float]:
    return -clause.bags, clause.cost


def diverse(clauses: list[Growing]) -> list[Growing]:
    uses: Counter[Literal] = Counter()
    kept: dict[frozenset[Literal], Growing] = {}
    for clause in sorted(clauses, key=merit):
        key = frozenset(clause.body)
        if key not in kept and all(uses[literal] < USES_OF_A_LITERAL for literal in key):
            uses.update(key)
            kept[key] = clause
    return list(kept.values())[:CLAUSES_A_SEED]


def as_clause(task: Task, clause: Growing) -> Clause:
    head = Struct(task.target.predicate, tuple(map(variable, range(len(task.target.args)))))
    return Clause(head, tuple(clause.goals()))
