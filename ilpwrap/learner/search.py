"""Learning one field: search for many rules, rank them, and cover the labels with the best."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

from ilpwrap.ilp.task import Learner
from ilpwrap.labels.validation import as_text
from ilpwrap.learner.examples import FieldLabel
from ilpwrap.learner.formats import conflicting_readings, language_of, usual_reading
from ilpwrap.learner.locate import nearest_text
from ilpwrap.learner.propose import Group, Proposer
from ilpwrap.learner.rule import Reading, Rule, in_order
from ilpwrap.learner.sample import Sample
from ilpwrap.learner.score import WEIGHTS, Candidate, LabelKey, Scorer
from ilpwrap.page.nodes import Node
from ilpwrap.schema import Field

MOST_GROUPS = 7
VOTING_SPOTS = 5
GROUP_MARGIN = 0.5  # how far behind the best a group may be, and still be searched for its vote
MOST_PLACES = 8  # of one group
PROBES = 6
LEAST_RULES = 6
RULE_MARGIN = 0.4
MOST_WAYS = 20
MOST_READINGS = 3
MOST_CLAUSES = 8
COMPLEX_COST = 8.0  # a cost
REFINED = 4

SortKey = Callable[[Candidate], tuple[float, float]]


@dataclass
class LearnedField:
    field: Field
    chosen: list[Candidate] = dataclasses.field(
        default_factory=list
    )  # the field's clauses, in order
    rivals: list[Candidate] = dataclasses.field(default_factory=list)  # for the first, best first
    problems: list[str] = dataclasses.field(default_factory=list)
    other_format: Candidate | None = None  # the first clause, in a format that fits as well


class FieldLearner:
    def __init__(
        self, sample: Sample, of: Field, examples: list[FieldLabel], learner: Learner
    ) -> None:
        self.sample, self.field = sample, of
        self.search = Proposer(sample, of, examples, learner)
        self.settings = sample.evidence.settings
        self.examples = examples
        self.scorer = Scorer(sample, of, self.examples)
        self.language = language_of(sample.evidence.documents[0].root)

    def learn(self) -> LearnedField:
        """Covering. In a field of one, a later clause only runs where the earlier read nothing."""
        learned = LearnedField(self.field)
        todo = {
            (each.number, key): None
            for each in self.examples
            for key, bag in each.bags.items()
            if bag or each.earlier.get(key)
        }
        missing = [(e, k) for e in self.examples for k in e.bags if (e.number, k) not in todo]
        examples = [
            e for e in self.examples if self.field.many or all(e is not m for m, _ in missing)
        ]
        while (
            len(todo) > self.settings.noise * bool(learned.chosen)
            and len(learned.chosen) < MOST_CLAUSES
        ):
            ranked = self.ranked(todo, examples, learned.chosen)
            if not ranked:
                break
            if not learned.chosen:
                other = learned.other_format = self.other_format(ranked[0], examples)
                rest = (each for each in ranked[1:] if not other or each.rule != other.rule)
                learned.rivals = [ranked[0], *filter(None, [other]), *rest]
            learned.chosen.append(ranked[0])
            todo = {bag: None for bag in todo if bag not in ranked[0].explained}
            if not self.field.many:
                done = {number for number, _ in ranked[0].explained}
                examples = [each for each in examples if each.number not in done]
        if self.field.many:
            learned.chosen = without_redundant(learned.chosen)
        learned.problems = list(self.problems(missing, list(todo)))
        return learned

    def reformatted(
        self, candidate: Candidate, reading: Reading, examples: list[FieldLabel]
    ) -> Candidate | None:
        """The rule with that reading, if it fits the labels and the other records as well."""
        other = self.scorer.candidate(candidate.rule._replace(reading=reading), examples)
        if other is None or len(other.by_item) < len(candidate.by_item):
            return None
        return other if other.explained >= candidate.explained else None

    def in_usual_format(self, candidate: Candidate, examples: list[FieldLabel]) -> Candidate:
        usual = usual_reading(candidate.rule.reading, self.language)
        if usual is None or usual == candidate.rule.reading:
            return candidate
        return self.reformatted(candidate, usual, examples) or candidate

    def other_format(self, best: Candidate, examples: list[FieldLabel]) -> Candidate | None:
        reading = best.rule.reading
        if usual_reading(reading, self.language) == reading:
            return None
        others = (self.reformatted(best, each, examples) for each in conflicting_readings(reading))
        other = next(filter(None, others), None)
        # Nothing speaks for one format over the other, so they score alike.
        return other and dataclasses.replace(other, terms=dict(best.terms))

    def problems(
        self, missing: list[tuple[FieldLabel, Hashable]], todo: list[LabelKey]
    ) -> Iterator[str]:
        name, within = self.field.name, "its record in " * self.sample.in_record
        for example, key in missing[:3]:
            item, value = example.item, example.values[key]
            near = nearest_text(item.document, item.scope, value)
            page = item.document.page.name
            yield f"{item.where}: {name}: {as_text(value)!r} is not in {within}{page}. {near}"
        if len(todo) > self.settings.noise:
            example = next(each for each in self.examples if each.number == todo[0][0])
            yield (
                f"{example.item.where}: {name}: no clause reads "
                f"{as_text(example.values[todo[0][1]])!r} in {example.item.document.page.name} "
                "and fits the other labels. Check that they all mean the same thing."
            )

    def ranked(
        self, todo: dict[LabelKey, None], examples: list[FieldLabel], chosen: list[Candidate]
    ) -> list[Candidate]:
        """The rules that explain most of what is left, best first."""

        def merit(each: Candidate) -> tuple[float, float]:
            # Two plain clauses are better than one that is bent to fit every label.
            is_bent = each.terms["cost"] < COMPLEX_COST * WEIGHTS["cost"] or each.selects_by_type
            worth = 0.4 if is_bent else 1
            gain = len(each.explained & todo.keys())
            # A list would have twice what an earlier clause reads from another node.
            twice = sum(
                len(other.explained & each.explained)
                for other in chosen
                if not other.explained <= each.explained and set(other.seeds).isdisjoint(each.seeds)
            )
            return -worth * max(0, gain - twice), -each.score

        groups = self.search.groups(todo)
        found: list[Candidate] = []
        for thorough in (False, True):
            spots: set[Node] = set()
            for group in groups[: MOST_GROUPS * (1 + thorough)]:
                best = min(found, key=merit, default=None)
                most = -merit(best)[0] if best else 0
                if len(group.bags) < most or (thorough and len(group.bags) == most):
                    break
                # A whole value in a new spot is worth searching for its vote alone.
                places = next(iter(group.bags.values()))
                new = {self.sample.spot(p.node, p.source) for p in places if p.is_whole} - spots
                margin = GROUP_MARGIN if new and len(spots) < VOTING_SPOTS else 0.0
                rival = best if len(group.bags) == most else None
                if self.scorer.could_rival(rival, group.cost + 1, margin):
                    found += self.candidates(group, examples, thorough, merit, rival)
                    spots |= new
        found = [self.in_usual_format(each, examples) for each in found if merit(each)[0]]
        if not found or not self.settings.rank:
            return sorted(found, key=lambda each: (merit(each)[0], -each.terms["cost"]))
        found.sort(key=merit)
        starts: dict[Hashable, Candidate] = {}
        for each in found:
            starts.setdefault((each.seeds[0], each.rule.reading[0]), each)
        for start in list(starts.values())[:REFINED]:
            if start.score > found[0].score - 2 * GROUP_MARGIN:
                found += self.refinements(start, examples, merit)
        most = min(map(merit, found))[0]
        found = list({each.rule: each for each in found if merit(each)[0] == most}.values())
        self.scorer.add_agreement(found, found)
        return sorted(found, key=merit)

    def candidates(
        self,
        group: Group,
        examples: list[FieldLabel],
        thorough: bool,
        merit: SortKey,
        rival: Candidate | None,
    ) -> list[Candidate]:
        """The group's rules, cheapest first, for as long as one could still be the best."""
        scorer = self.scorer
        ways = sorted(self.search.readings(group), key=scorer.reading_cost)[:MOST_WAYS]
        by_place: dict[Hashable, list[Rule]] = defaultdict(list)
        for rule in self.search.locators(group, examples, thorough) if ways else ():
            by_place[self.sample.labelled_picks(rule)].append(rule)
        found: list[Candidate] = []
        for rules in list(by_place.values())[:MOST_PLACES]:
            rules.sort(key=scorer.locating_cost)
            least = scorer.locating_cost(rules[0]) + scorer.reading_cost(ways[0])
            if not scorer.could_rival(rival, least, GROUP_MARGIN):
                continue
            # Every reading is tried with one rule, and only the best of them with the others.
            probe = self.probe(rules) if len(ways) > 2 else None
            best_ways = ways if probe is None else self.best_readings(probe, ways, examples, merit)
            best = None
            for number, rule in enumerate(rules):
                for way in best_ways:
                    cost = scorer.locating_cost(rule) + scorer.reading_cost(way)
                    margin = RULE_MARGIN if number < LEAST_RULES and way is best_ways[0] else 0.0
                    if (
                        scorer.could_rival(best, cost, margin)
                        and scorer.could_rival(rival, cost, GROUP_MARGIN if number < 3 else 0.0)
                        and (each := scorer.candidate(rule._replace(reading=way), examples))
                    ):
                        found.append(each)
                        best = min(best or each, each, key=merit)
        return found

    def probe(self, rules: list[Rule]) -> Rule:
        for rule in rules[:PROBES]:
            if self.scorer.reach(rule) == len(self.scorer.unlabelled):
                return rule
        return max(rules[:PROBES], key=self.scorer.reach)

    def best_readings(
        self, probe: Rule, ways: list[Reading], examples: list[FieldLabel], merit: SortKey
    ) -> list[Reading]:
        tried = (self.scorer.candidate(probe._replace(reading=way), examples) for way in ways)
        distinct: dict[Hashable, Reading] = {}
        for each in sorted(filter(None, tried), key=merit):
            distinct.setdefault(tuple(each.outputs), each.rule.reading)
        return list(distinct.values())[:MOST_READINGS]

    def refinements(
        self,
        best: Candidate,
        examples: list[FieldLabel],
        merit: SortKey,
    ) -> list[Candidate]:
        """Climb the score, a literal at a time: the labels alone cannot show what a rule lacks."""
        found: list[Candidate] = []
        for _ in range(3):
            tried = (self.scorer.candidate(rule, examples) for rule in self.neighbours(best))
            better = sorted((c for c in tried if c and merit(c) < merit(best)), key=merit)
            if not better:
                break
            found += better[:4]
            best = better[0]
        return found

    def neighbours(self, best: Candidate) -> Iterator[Rule]:
        rule, evidence = best.rule, self.sample.evidence
        for test in in_order(rule.tests):
            yield rule._replace(tests=rule.tests - {test})
            if not self.field.many:
                yield rule._replace(tests=rule.tests - {test}, first=True)
        is_doubtful = any(sum(terms.values()) < 0.4 for terms in best.by_item.values())
        if not (is_doubtful or self.field.many):
            return
        if not self.field.many:
            yield rule._replace(first=True)
        number, node = best.seeds[0]
        is_scoped = self.sample.in_record and not rule.family.looks_back
        scope = self.sample.items[number].scope if is_scoped else None
        for test in evidence.tests_on(rule.family, scope, node):
            if evidence.costs[test] < 3:
                yield rule._replace(tests=rule.tests | {test})


def without_redundant(chosen: list[Candidate]) -> list[Candidate]:
    for each in list(chosen):
        if each.explained <= {
            bag for other in chosen if other is not each for bag in other.explained
        }:
            chosen.remove(each)
    return chosen
