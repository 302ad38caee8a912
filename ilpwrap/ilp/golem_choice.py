"""Which of the clauses that GOLEM offers in a round joins the theory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from operator import and_
from typing import Any

from ilpwrap.ilp.golem_table import AnswerTable
from ilpwrap.ilp.task import Settings
from ilpwrap.ilp.theory import PATIENCE, Theory, bits_of_literal
from ilpwrap.logic.terms import Clause, Struct

Offer = dict[Struct, int]  # each literal, with the examples that it is true of


class Choice:
    def __init__(
        self, table: AnswerTable, settings: Settings, spell: Callable[[Sequence[Struct]], Clause]
    ) -> None:
        self.table, self.spell = table, spell
        self.theory = Theory(table.task, settings)
        self.hopeless: set[int] = set()  # bags that were seeds, and gave no clause

    def choose(self, round: Any) -> tuple[int, ...]:
        """Takes what prolog/golem.pl offers, and gives the bags to go on with."""
        offers, sample = round.args
        theory, table = self.theory, self.table
        pruned = [self.pruned(dict(pair.args for pair in offer)) for offer in offers]
        for offer in sorted(pruned, key=lambda offer: (-self.quality(offer), len(offer))):
            clause, (bags, negatives) = self.spell(list(offer)), self.coverage(offer)
            if theory.allows(len(bags & theory.left), negatives, len(clause.body)):
                theory.add(clause, bags, negatives, self.bits(offer))
                break
        else:
            self.hopeless.update(sample)
        is_stuck = theory.settings.prune and len(self.hopeless) >= PATIENCE * len(sample)
        left = (table.bags[at] for at in sorted(theory.left))
        is_over = theory.is_finished or (is_stuck and bool(theory.clauses))
        return () if is_over else tuple(bag for bag in left if bag and bag not in self.hopeless)

    def bits(self, offer: Offer) -> float:
        return sum(bits_of_literal(at + 1, self.table.measured) for at in range(len(offer)))

    def coverage(self, offer: Offer) -> tuple[set[int], int]:
        cover = reduce(and_, offer.values(), -1)
        bags = {at for at, bag in enumerate(self.table.bags) if bag & cover}
        return bags, (cover & self.table.negatives).bit_count()

    def quality(self, offer: Offer) -> float:
        bags, negatives = self.coverage(offer)
        return self.theory.quality(len(bags & self.theory.left), negatives, self.bits(offer))

    def pruned(self, offer: Offer) -> Offer:
        """Less each literal that keeps out more positives than it is worth."""
        while self.theory.settings.tolerant and len(offer) > 1:
            shorter = ({k: v for k, v in offer.items() if k != literal} for literal in offer)
            if self.quality(best := max(shorter, key=self.quality)) <= self.quality(offer):
                break
            offer = best
        return offer
