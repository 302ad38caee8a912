"""Second thoughts about a record's fields, once all of them are ranked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

from ilpwrap.learner.score import Candidate, weighted
from ilpwrap.learner.search import LearnedField

FALLBACK_SCORE = 0.7  # that a second clause needs in every record that it fills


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
