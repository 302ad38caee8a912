"""FOIL, from Quinlan's "Learning Logical Definitions from Relations" (1990).

A clause grows by one literal at a time, chosen by information gain over a table of bindings.
It departs from the paper in three ways. A beam of clauses grows, where FOIL grows one. A
positive is a bag of examples, which counts once when any of them is covered. And a determinate
literal is added together with the test that needs it, not all at once and pruned afterwards.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from math import lgamma, log, log2
from operator import itemgetter

from ilpwrap.ilp.bindings import Bindings, Literal
from ilpwrap.ilp.covering import cover
from ilpwrap.ilp.task import Settings, Task, variable
from ilpwrap.logic.terms import Clause, Struct
from ilpwrap.logic.writer import write_term

BEAM = 12
MOST_LITERALS = 4  # not counting determinate ones
MOST_SEEDS = 6
CLAUSES_A_SEED = 40
USES_OF_A_LITERAL = 5  # among the clauses that are kept, so that they rest on different evidence
SPARE_BITS = 40  # without these, one example could never pay for a clause


@dataclass(frozen=True, slots=True)
class Growing:
    """A clause as it grows. `rows` are those of the table that satisfy its body."""

    table: Bindings
    rows: int
    body: tuple[Literal, ...] = ()
    gain: float = 0.0  # summed over its literals
    cost: float = 0.0
    bits: float = 0.0

    @property
    def bags(self) -> int:
        return self.table.count_bags(self.rows)

    @property
    def negatives(self) -> int:
        return self.table.count_negatives(self.rows)

    def goals(self) -> list[Struct]:
        return list(dict.fromkeys(goal for literal in self.body for goal in literal.goals))


class Foil:
    def __init__(self, settings: Settings = Settings()) -> None:  # noqa: B008
        self.settings = settings

    def theory(self, task: Task) -> list[Clause]:
        def best_clause(left: list[int], _: object) -> tuple[Clause, set[int]] | None:
            rest = replace(task, positives=[task.positives[bag] for bag in left])
            start = Bindings.of(rest, self.settings)
            best = min(self.search(Growing(start, start.all_rows), None), key=merit, default=None)
            if best is None:
                return None
            return as_clause(task, best), {left[at] for at in best.table.bags_in(best.rows)}

        found, _ = cover(range(len(task.positives)), best_clause, itemgetter(1))
        return [clause for clause, _ in found]

    def candidates(self, task: Task) -> list[Clause]:
        """Search once from each example of a bag, and again for the bags that are left out."""
        table = Bindings.of(task, self.settings)
        found: list[Growing] = []
        explained: set[int] = set()
        for bag in range(len(task.positives)):
            if bag not in explained and len(found) < 2 * MOST_SEEDS * CLAUSES_A_SEED:
                for seed in table.examples_of(bag)[:MOST_SEEDS]:
                    kept = diverse(self.search(Growing(table, table.all_rows), seed))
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
            prune(clause, self.settings.noise) for clause in sorted(consistent, key=merit)[:200]
        ]

    def specialisations(self, clause: Growing, seed: int | None) -> list[Growing]:
        table, found = clause.table, []
        before = information(clause.bags, clause.negatives)
        literals = table.literals(seed)
        bits = 1 + log2(len(literals) or 1)
        for literal in literals:
            if literal.opens is None:
                after, rows = table, clause.rows & literal.rows
                if rows == clause.rows:
                    continue
            else:
                after = table.joined(clause.rows, literal)
                rows = after.all_rows
            if not (bags := after.count_bags(rows)):
                continue
            gain = bags * (before - information(bags, after.count_negatives(rows)))
            # A literal with no gain may still bring the variable that the next one needs.
            if gain > 0 or literal.opens is not None:
                found.append(
                    Growing(
                        after,
                        rows,
                        (*clause.body, literal),
                        clause.gain + gain,
                        clause.cost + literal.cost,
                        clause.bits + bits - log2(len(clause.body) + 1),
                    )
                )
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


def most_promising(clauses: list[Growing]) -> list[Growing]:
    """The next beam: most gain for the cost, and no two clauses that cover the same rows."""
    beam: dict[tuple[Bindings, int], Growing] = {}
    for clause in sorted(clauses, key=lambda c: (-c.gain / (1 + c.cost), c.cost, -c.bags)):
        beam.setdefault((clause.table, clause.rows), clause)
    kept = list(beam.values())
    openers = [clause for clause in kept[BEAM:] if clause.body[-1].opens is not None]
    return kept[:BEAM] + sorted(openers, key=merit)[:BEAM]


def prune(clause: Growing, noise: int) -> Growing:
    """Drop the tests that later ones made needless."""
    if len(clause.body) < 2 or any(literal.opens for literal in clause.body):
        return clause
    for literal in sorted(clause.body[:-1], key=lambda each: -each.cost):
        body = tuple(each for each in clause.body if each is not literal)
        rows = clause.table.all_rows
        for each in body:
            rows &= each.rows
        if clause.table.count_negatives(rows) <= noise:
            clause = replace(clause, rows=rows, body=body, cost=clause.cost - literal.cost)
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
