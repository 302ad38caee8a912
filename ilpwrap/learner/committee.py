"""Query by committee: how doubtful a field's value is in each record, and what else it could be.

The committee is the rival clauses, which all fit the labels. A weight is from 0 to 1.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from math import exp
from statistics import median
from typing import NamedTuple

from ilpwrap.learner.cover import LearnedField
from ilpwrap.learner.rule import as_clause
from ilpwrap.learner.scopes import RecordScope
from ilpwrap.learner.score import Candidate
from ilpwrap.page.equality import key_of
from ilpwrap.wrapper.engine.clause import compile_clause
from ilpwrap.wrapper.engine.combine import Output, field_output

# A rival's vote falls to 1/e when it is this far behind the chosen clause. Where a label stands in
# two places, only the user knows which is meant, so the best clause for each place falls slowly.
PLACE_VOTE_DECAY = 2.1
VOTE_DECAY = (
    0.7  # for the other clauses, and in lists, whose many records have told the ranking more
)
SEEN_TERMS = ("context", "likeness", "constant")  # measured on pages, so they weigh more
SHARPNESS = 2.5  # of the fall, when its value looks worse than the chosen one's in this record
USUAL = 0.65  # the share of pages that makes a field usually filled
USUAL_IN_A_LIST = 0.97
NEAR = 0.35  # a rival this close that reads nothing speaks against an odd value
MOST_ELSEWHERE = 2  # rivals that are run on the records outside the ranking's sample

DISAGREE = "Clauses that fit the labels disagree here."
RIVAL_READS = "It is empty here, but another clause that fits the labels reads a value."
AMBIGUOUS = "Its clause reads several values here, so it is left empty."
ODD = "The value or its surroundings are unlike the labelled ones."


class Dissent(NamedTuple):
    weight: float
    reason: str
    item: RecordScope
    current: Output
    rivals: list[Output]  # likeliest first


class Committee:
    def __init__(self, learned: LearnedField, items: Sequence[RecordScope], in_list: bool) -> None:
        self.chosen, self.items, self.many = learned.chosen, items, learned.field.many
        self.best, name = learned.chosen[0], learned.field.name
        # Clauses that read the same from the same nodes share their outputs, and have one seat.
        self.members = list({id(each.outputs): each for each in learned.rivals[::-1]}.values())
        self.members.sort(key=lambda each: -each.score)
        leaders = {each.seeds[0]: each for each in self.members[::-1]}
        self.leaders = [each for each in self.members if leaders[each.seeds[0]] is each]
        self.in_list = in_list
        self.open = [n for n, item in enumerate(items) if name not in (item.label or {})]
        self.current = [
            self.given([c.outputs[n] for c in self.chosen], item) for n, item in enumerate(items)
        ]
        merits = [self.merit(number) for number in self.open if self.current[number]]
        self.usual_merit = median(merits) if merits else 0.0
        self.filled = sum(map(bool, self.current))
        may_be_absent = any(not self.current[n] for n in set(range(len(items))) - set(self.open))
        usual = (USUAL_IN_A_LIST if in_list else USUAL) * len(items)
        self.is_usually_filled = self.filled >= usual and not may_be_absent

    def given(self, outputs: Sequence[Output], item: RecordScope) -> Output:
        return field_output(outputs, self.many, item.document)

    def merit(self, number: int, clause: Candidate | None = None) -> float:
        """How much a value and its node look like the labelled ones."""
        clause = clause or next((c for c in self.chosen if c.outputs[number]), self.best)
        return sum(clause.by_item.get(number, {}).values())

    def dissents(self) -> Iterator[Dissent]:
        for number in self.open:
            votes = self.votes(number)
            signs = list(self.signs(number))
            if votes:
                signs.append((votes[0][0], DISAGREE if self.current[number] else RIVAL_READS))
            if signs:
                weight, reason = max(signs)
                # Two signs in one record count for a little more than either.
                weight += 0.25 * (1 - weight) * (sum(each for each, _ in signs) - weight)
                rivals = [output for _, output in votes]
                yield Dissent(weight, reason, self.items[number], self.current[number], rivals)

    def votes(self, number: int) -> list[tuple[float, Output]]:
        """Each other answer, with the weight of the best clause that gives it."""
        current, merit = self.current[number], self.merit(number)
        own = keys(current)
        votes: dict[Hashable, tuple[float, Output]] = {}
        for rival in self.members:
            output = self.given(
                [each.outputs[number] for each in (rival, *self.chosen[1:])], self.items[number]
            )
            if output and (answer := keys(output)) != own:
                weight, other = self.vote_weight(rival, bool(current)), self.merit(number, rival)
                if current:
                    weight *= exp(-SHARPNESS * max(0.0, merit - other))
                else:
                    weight *= min(1.0, max(0.0, 0.7 + other / 2))
                    weight /= 2 if self.fills_alike(rival) else 1
                if answer not in votes or weight > votes[answer][0]:
                    votes[answer] = weight, output
        if not current:
            for read in self.best.outputs[number]:
                votes.setdefault(keys((read,)), (0.0, (read,)))
        return sorted(votes.values(), key=lambda vote: -vote[0])

    def vote_weight(self, rival: Candidate, contradicts: bool) -> float:
        """A clause that only fills a gap gets less: it often reads a neighbour's value."""
        seen = sum(self.best.terms.get(name, 0) - rival.terms.get(name, 0) for name in SEEN_TERMS)
        behind = max(0.0, self.best.score - rival.score) + 3 * max(0.0, seen)
        is_other_place = contradicts and rival in self.leaders and not self.in_list
        return exp(-behind / (PLACE_VOTE_DECAY if is_other_place else VOTE_DECAY))

    def fills_alike(self, rival: Candidate) -> bool:
        """Whether it reads one text in all the gaps that it fills, which is then the template's."""
        read = [rival.outputs[n] for n in self.open if rival.outputs[n] and not self.current[n]]
        return len(read) > 1 and len(set(map(keys, read))) == 1

    def signs(self, number: int) -> Iterator[tuple[float, str]]:
        """What is wrong with the answer itself."""
        if self.current[number]:
            lack = min(1.5, self.usual_merit - self.merit(number))
            has_silent_rival = any(
                not rival.outputs[number] and rival.score > self.best.score - NEAR
                for rival in self.members
            )
            if lack > 0.3:
                yield 0.1 + 0.28 * lack + 0.22 * has_silent_rival, ODD
        elif self.best.outputs[number]:
            yield 0.9, AMBIGUOUS
        elif self.is_usually_filled:
            yield 0.5, f"It is empty here, but filled in {self.filled} of {len(self.items)}."

    def dissents_in(self, others: Sequence[RecordScope]) -> Iterator[Dissent]:
        """In records that the ranking did not see. Only a rival that looks elsewhere is asked."""
        rivals = [
            each
            for each in self.leaders
            if each.seeds[0] != self.best.seeds[0] and not each.rule.uses_background
            if all(keys(each.outputs[n]) == keys(self.current[n]) for n in self.open)
        ][:MOST_ELSEWHERE]
        if not (others and rivals) or any(each.rule.uses_background for each in self.chosen):
            return
        readers = [compile_clause(as_clause(c.rule, "", "")) for c in (*self.chosen, *rivals)]
        for item in others:
            outputs = [tuple(read(item.scope, item.document)) for read in readers]
            current = self.given(outputs[: len(self.chosen)], item)
            for rival, read in zip(rivals, outputs[len(self.chosen) :], strict=True):
                if (output := self.given([read], item)) and keys(output) != keys(current):
                    weight = self.vote_weight(rival, bool(current)) ** 0.5  # it was right so far
                    yield Dissent(
                        weight, DISAGREE if current else RIVAL_READS, item, current, [output]
                    )
                    break


def keys(output: Output) -> frozenset[Hashable]:
    return frozenset(key_of(value) for _, value in output)
