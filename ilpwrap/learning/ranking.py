"""The score of a field's rule: a short sum of named terms, measured on unlabelled records."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from math import exp, log2
from typing import Any

from ilpwrap.labels.checking import as_text
from ilpwrap.learning.evidence import single_cost
from ilpwrap.learning.examples import Example, key_of
from ilpwrap.learning.readings import reading_cost
from ilpwrap.learning.resemblance import Likeness, Surroundings
from ilpwrap.learning.rule import Rule
from ilpwrap.learning.table import Output, Table
from ilpwrap.schema import Field
from ilpwrap.vocabulary.table import VOCABULARY

WEIGHTS = {
    "cost": -0.16,  # of the literals and the reading
    "named": 0.1,  # a constant has a word of the field's name
    "context": 2.0,  # the nodes' surroundings are like the labelled nodes'
    "likeness": 1.6,  # the values look like the labels
    "neighbour": -2.0,  # the nodes stand under another label or header
    "ambiguous": -0.15,  # it reads different values where one is wanted
    "constant": -0.6,  # it reads the same text everywhere
    "agreement": 0.7,  # rules that look elsewhere read the same
    "length": 0.25,  # a list has more values
    "repeats": -1.0,  # a list has values twice
    "taken": -0.8,  # another field reads the same from the same node
}
# A resemblance counts against a rule below the first figure, and no more for it above the second.
CONTEXT_RANGE = 0.5, 0.9
LIKENESS_RANGE = 0.55, 0.9
VOTE_SHARPNESS = 3.0
MOST_JUDGED = 12  # values of one list

Bag = tuple[int, Hashable]  # an item's number, and one of its labelled values


@dataclass(eq=False)
class Candidate:
    rule: Rule
    outputs: Sequence[Output]  # for each item
    explained: frozenset[Bag]
    seeds: tuple[tuple[int, Any], ...]  # the labelled nodes that it reads
    by_item: dict[int, dict[str, float]]  # the terms, in each unlabelled item where it fires
    terms: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return round(sum(self.terms.values()), 6)

    def values(self, number: int) -> tuple[Hashable, ...]:
        return tuple(key_of(value) for _, value in self.outputs[number])


class Ranker:
    def __init__(self, table: Table, of: Field, examples: Sequence[Example]) -> None:
        self.table, self.field, self.examples = table, of, examples
        labelled = {example.number for example in examples if example.wanted is not None}
        self.unlabelled = [n for n in range(len(table.items)) if n not in labelled]
        self.likeness = Likeness(as_text(v) for each in examples for v in each.values.values())
        self.words = {w.removesuffix("s") for w in re.findall(r"[a-z]{3,}", of.name.lower())}
        self.place_costs = {
            (place.node, place.source): place.cost
            for each in examples
            for bag in (*each.bags.values(), *each.earlier.values())
            for place in reversed(bag)
        }
        self.surroundings: dict[Any, Surroundings] = {}
        self.judged: dict[Any, Candidate | None] = {}

    def candidate(self, rule: Rule, examples: Sequence[Example]) -> Candidate | None:
        """None if the rule contradicts these labels, or explains none."""
        picks = self.table.picks(rule)
        key = (rule.family, picks, rule.reading, rule.first, len(examples))
        if key not in self.judged:
            self.judged[key] = self.judge(rule, examples)
        if (like := self.judged[key]) is None:
            return None
        terms = like.terms | self.prior(rule, like.seeds)
        return Candidate(rule, like.outputs, like.explained, like.seeds, like.by_item, terms)

    def prior(self, rule: Rule, seeds: Sequence[tuple[int, Any]]) -> dict[str, float]:
        costs = self.table.evidence.costs
        cost = sum(sorted(costs[test] for test in rule.tests)) + reading_cost(rule.reading)
        cost += VOCABULARY[rule.family.generator.name].cost + 0.9 * rule.first
        cost += min(self.place_costs.get((node, rule.reading[0]), 0.0) for _, node in seeds)
        # A tag alone is weak evidence, unless it says what the element is.
        cost += 0.0 if rule.tests or is_telling(rule) else 1.0
        if self.field.many and rule.reading[-1].name != "split":
            for test in rule.tests:
                steps = (*test.path[:1], test.name)
                cost += single_cost(steps[0]) or 0.4 * single_cost(test.name)
        tests = (*rule.tests, *filter(None, [rule.family.test]), *rule.reading)
        said = " ".join(str(c) for test in tests for c in test.constants).lower()
        return weighted(cost=cost, named=any(word in said for word in self.words))

    def judge(self, rule: Rule, examples: Sequence[Example]) -> Candidate | None:
        explained, seeds, wrong, repeats = set(), [], 0, 0.0
        for example in examples:
            output = self.table.output(rule, example.number, self.field.many)
            keys = Counter(key_of(value) for _, value in output)
            if not is_allowed(keys, output, example):
                wrong += 1
                if wrong > self.table.evidence.settings.noise:
                    return None
            elif example.wanted:
                explained |= {(example.number, key) for key in keys}
                seeds += [(example.number, node) for node, _ in output]
                if self.field.many and output:
                    repeats = max(repeats, (keys - example.wanted).total() / len(output))
        if not explained:
            return None
        outputs = [
            self.table.output(rule, n, self.field.many) for n in range(len(self.table.items))
        ]
        by_item = self.measure(rule, outputs, seeds)
        candidate = Candidate(rule, outputs, frozenset(explained), tuple(seeds), by_item)
        sums: dict[str, float] = defaultdict(float)
        for terms in by_item.values():
            for name, value in terms.items():
                sums[name] += value
        candidate.terms = {name: value / self.room for name, value in sums.items()}
        is_constant = self.is_constant(rule, outputs, seeds)
        candidate.terms |= weighted(
            repeats=repeats, constant=is_constant * len(by_item) / self.room
        )
        return candidate

    @property
    def room(self) -> float:
        """What the sums are divided by: a few unlabelled records say less than many."""
        return len(self.unlabelled) + 0.3

    def measure(
        self, rule: Rule, outputs: Sequence[Output], seeds: list[tuple[int, Any]]
    ) -> dict[int, dict[str, float]]:
        table, many, source = self.table, self.field.many, rule.reading[0]
        distinct = seeds if many else list(dict(reversed(seeds)).items())
        key = (rule.family, tuple(distinct))
        if key not in self.surroundings:
            self.surroundings[key] = Surroundings(
                table.evidence,
                rule.family,
                [(table.items[number], node) for number, node in distinct],
                in_record=table.in_record,
                many=many and len(rule.reading) == 1 or len(distinct) > len(self.examples),
            )
        around = self.surroundings[key]
        is_cut = len(rule.reading) > 1 and source.name != "script_text"
        sources = Likeness(table.texts[source, node] for _, node in seeds) if is_cut else None
        by_item = {}
        for number in self.unlabelled:
            if not (output := outputs[number]):
                continue
            if not many and len(output) > 1:
                by_item[number] = weighted(ambiguous=1)
                continue
            judged = output[:: -(-len(output) // MOST_JUDGED)]
            context = neighbour = likeness = 0.0
            for node, value in judged:
                alike, other = around.judge(table.items[number], node)
                like = self.likeness[as_text(value)]
                if sources is not None:
                    like = 0.7 * like + 0.3 * sources[table.texts[source, node]]
                context += within(alike, CONTEXT_RANGE) / len(judged)
                likeness += within(like, LIKENESS_RANGE) / len(judged)
                neighbour += other / len(judged)
            by_item[number] = weighted(context=context, likeness=likeness, neighbour=neighbour)
            if many:
                distinct_values = len({value for _, value in output})
                by_item[number] |= weighted(
                    length=min(log2(distinct_values), 3),
                    repeats=0.5 * (1 - distinct_values / len(output)),
                )
        return by_item

    def is_constant(
        self, rule: Rule, outputs: Sequence[Output], seeds: list[tuple[int, Any]]
    ) -> bool:
        texts, source = self.table.texts, rule.reading[0]
        labelled = {texts[source, node] for _, node in seeds}
        return all(
            texts[source, node] in labelled for n in self.unlabelled for node, _ in outputs[n]
        )

    def add_agreement(self, candidates: Sequence[Candidate], voters: Iterable[Candidate]) -> None:
        """Each labelled place has one vote in each item, which its best rule there casts."""
        voters = sorted(voters, key=lambda each: -each.score)
        best = voters[0].score
        votes: dict[int, dict[Any, float]] = {n: defaultdict(float) for n in self.unlabelled}
        strength: dict[Any, float] = {}
        cast: set[tuple[int, Any]] = set()
        for voter in voters:
            place = self.table.spot(*voter.seeds[0], voter.rule.reading[0])
            weight = exp(VOTE_SHARPNESS * (voter.score - best))
            strength.setdefault(place, weight)
            for number, terms in voter.by_item.items():
                if (number, place) not in cast and sum(terms.values()) > 0:
                    cast.add((number, place))
                    votes[number][voter.values(number)] += weight
        total = sum(strength.values())
        shares: dict[int, float] = {}
        for each in candidates:
            if id(each.outputs) not in shares:
                share = sum(votes[n].get(each.values(n), 0.0) for n in each.by_item)
                shares[id(each.outputs)] = share / total / self.room
            each.terms |= weighted(agreement=shares[id(each.outputs)])


def is_allowed(keys: Counter[Hashable], output: Output, example: Example) -> bool:
    if not example.rejected.isdisjoint(keys):
        return False
    if example.picked and output and example.picked.isdisjoint(node for node, _ in output):
        return False
    return example.wanted is None or all(key in example.wanted for key in keys)


def is_telling(rule: Rule) -> bool:
    test = rule.family.test
    return test is not None and (test.name == "key" or test.constants[0] in ("h1", "title", "time"))


def within(resemblance: float, bounds: tuple[float, float]) -> float:
    return min(resemblance, bounds[1]) - bounds[0]


def weighted(**terms: float) -> dict[str, float]:
    return {name: WEIGHTS[name] * value for name, value in terms.items()}
