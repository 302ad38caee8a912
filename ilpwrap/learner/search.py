"""Steps 3 and 4 together: which of a field's proposed rules are worth scoring, and their order."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from ilpwrap.ilp.task import Learner
from ilpwrap.learner.examples import FieldLabel
from ilpwrap.learner.formats import conflicting_readings, language_of, usual_reading
from ilpwrap.learner.propose import Group, Proposer
from ilpwrap.learner.rule import Reading, Rule, in_order
from ilpwrap.learner.sample import Sample
from ilpwrap.learner.score import WEIGHTS, Candidate, LabelKey, Scorer
from ilpwrap.page.nodes import Node
from ilpwrap.schema import Field

MOST_GROUPS = 7
MOST_VOTERS = 5
GROUP_MARGIN = 0.5  # how far behind the best a group may be, and still be searched for its vote
MOST_PLACES = 8  # of one group
PROBES = 6
LEAST_RULES = 6
RULE_MARGIN = 0.4
MOST_WAYS = 20
MOST_READINGS = 3
COMPLEX_COST = 8.0  # a rule that costs more is bent to fit the labels
REFINED = 4

SortKey = Callable[[Candidate], tuple[float, float]]


class RuleSearch:
    def __init__(
        self, sample: Sample, of: Field, examples: list[FieldLabel], learner: Learner
    ) -> None:
        self.sample, self.field = sample, of
        self.proposer = Proposer(sample, of, examples, learner)
        self.settings = sample.evidence.settings
        self.examples = examples
        self.scorer = Scorer(sample, of, self.examples)
        self.language = language_of(sample.evidence.documents[0].root)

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

        groups = self.proposer.groups(todo)
        found: list[Candidate] = []
        for thorough in (False, True):
            voters: set[Node] = set()
            for group in groups[: MOST_GROUPS * (1 + thorough)]:
                best = min(found, key=merit, default=None)
                most = -merit(best)[0] if best else 0
                if len(group.bags) < most or (thorough and len(group.bags) == most):
                    break
                # A whole value in a new node is worth searching for its vote alone.
                places = next(iter(group.bags.values()))
                new = {
                    self.sample.innermost(p.node, p.source) for p in places if p.is_whole
                } - voters
                margin = GROUP_MARGIN if new and len(voters) < MOST_VOTERS else 0.0
                rival = best if len(group.bags) == most else None
                if self.scorer.could_rival(rival, group.cost + 1, margin):
                    found += self.candidates(group, examples, thorough, merit, rival)
                    voters |= new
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
        ways = sorted(self.proposer.readings(group), key=scorer.reading_cost)[:MOST_WAYS]
        by_place: dict[Hashable, list[Rule]] = defaultdict(list)
        for rule in self.proposer.locators(group, examples, thorough) if ways else ():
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
