"""Step 5, cover: take a field's best rule, and go on with the labels that it leaves."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from ilpwrap.ilp.covering import cover
from ilpwrap.ilp.task import Learner
from ilpwrap.learner.examples import FieldLabel
from ilpwrap.learner.hints import not_found, not_read
from ilpwrap.learner.sample import Sample
from ilpwrap.learner.score import Candidate, LabelKey, weighted
from ilpwrap.learner.search import RuleSearch
from ilpwrap.schema import Field

FALLBACK_SCORE = 0.7  # that a second clause needs in every record that it fills
MOST_CLAUSES = 8


def learn_field(
    sample: Sample, of: Field, examples: list[FieldLabel], learner: Learner
) -> LearnedField:
    """In a field of one value, a later clause only runs where the earlier ones read nothing."""
    learned, search = LearnedField(of), RuleSearch(sample, of, examples, learner)
    found = [
        (e.number, key)
        for e in examples
        for key, bag in e.bags.items()
        if bag or e.earlier.get(key)
    ]
    missing = [
        (e, key) for e in examples for key in e.bags if not (e.bags[key] or e.earlier.get(key))
    ]

    def best_clause(left: list[LabelKey], chosen: list[Candidate]) -> Candidate | None:
        done = {number for each in chosen for number, _ in each.explained}
        done.update(example.number for example, _ in missing)
        binding = [each for each in examples if of.many or each.number not in done]
        ranked = search.ranked(dict.fromkeys(left), binding, chosen)
        if ranked and not chosen:
            other = learned.other_format = search.other_format(ranked[0], binding)
            rest = (each for each in ranked[1:] if not other or each.rule != other.rule)
            learned.rivals = [ranked[0], *filter(None, [other]), *rest]
        return next(iter(ranked), None)

    noise = sample.evidence.settings.noise
    chosen, left = cover(
        found, best_clause, attrgetter("explained"), spare=noise, most=MOST_CLAUSES
    )
    learned.chosen = without_redundant(chosen) if of.many else chosen
    learned.problems = [not_found(of, *each, sample.in_record) for each in missing[:3]]
    if len(left) > noise:
        number, key = left[0]
        learned.problems.append(not_read(of, next(e for e in examples if e.number == number), key))
    return learned


def add_fallback(learned: LearnedField) -> None:
    """Where the rule reads nothing, a rival that agrees with it elsewhere may read the value."""
    if learned.field.many or len(learned.chosen) != 1:
        return
    best = learned.chosen[0]

    def gain(rival: Candidate) -> float:
        is_cut = rival.rule.reading[1:] not in ((), best.rule.reading[1:])
        if (
            is_cut
            or rival.rule[:2] == best.rule[:2]
            or rival.terms["cost"] < best.terms["cost"] - 0.4
        ):
            return 0.0
        scores = []
        for number, terms in rival.by_item.items():
            if not best.outputs[number] and "context" in terms:
                scores.append(sum(terms.values()))
            elif len(rival.outputs[number]) == len(best.outputs[number]) == 1 and (
                rival.values(number) != best.values(number)
            ):
                return 0.0
        return len(scores) + rival.terms["cost"] if min(scores, default=0) > FALLBACK_SCORE else 0.0

    if gain(fallback := max(learned.rivals, key=gain)) > 0:
        learned.chosen.append(fallback)


def yield_to_others(fields: Sequence[LearnedField], unlabelled: Sequence[int]) -> None:
    """Where two fields read the same values, the weaker takes its next best rule."""
    taken: dict[int, set[Hashable]] = defaultdict(set)
    for learned in sorted((f for f in fields if f.chosen), key=lambda f: -f.chosen[0].score):
        if len(learned.chosen) == 1:
            explained = learned.chosen[0].explained
            for each in learned.rivals:
                clashes = sum(each.values(n) in taken[n] for n in each.by_item)
                each.terms |= weighted(taken=clashes / (len(unlabelled) or 1))
            learned.rivals.sort(key=lambda each: (not each.explained >= explained, -each.score))
            learned.chosen = learned.rivals[:1]
        for number in unlabelled:
            taken[number].add(learned.chosen[0].values(number))


@dataclass
class LearnedField:
    field: Field
    chosen: list[Candidate] = dataclasses.field(default_factory=list)  # its clauses, in order
    rivals: list[Candidate] = dataclasses.field(default_factory=list)  # for the first, best first
    problems: list[str] = dataclasses.field(default_factory=list)
    other_format: Candidate | None = None  # the first clause, in a format that fits as well


def without_redundant(chosen: list[Candidate]) -> list[Candidate]:
    for each in list(chosen):
        if each.explained <= {
            bag for other in chosen if other is not each for bag in other.explained
        }:
            chosen.remove(each)
    return chosen
