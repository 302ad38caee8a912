"""Learning one field: search for many rules, rank them, and cover the labels with the best."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ilpwrap.labels.checking import as_text
from ilpwrap.learning.examples import Example, key_of
from ilpwrap.learning.locate import Place, nearest_text
from ilpwrap.learning.matching import members
from ilpwrap.learning.ranking import WEIGHTS, Bag, Candidate, Ranker, weighted
from ilpwrap.learning.readings import list_readings, readings
from ilpwrap.learning.rule import Family, Reading, Rule, Step, cut, in_order, tests_of
from ilpwrap.learning.sampling import spread
from ilpwrap.learning.table import Table
from ilpwrap.logic.task import Learner
from ilpwrap.schema import Field
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.vocabulary.tree import paths

MOST_GROUPS = 7
VOTING_GROUPS = 4
GROUP_MARGIN = 0.5  # how far behind the best a group may be, and still be searched for its vote
MOST_PLACES = 8  # of one group
PROBES = 6
LEAST_RULES = 8
RULE_MARGIN = 0.4
MOST_BAGS = 12  # that the search is given; every label checks what it finds
MOST_NEGATIVES = 1500
MOST_READINGS = 3
MOST_CLAUSES = 8
BENT = 9.0  # a cost
FALLBACK_SCORE = 0.7
REFINED = 4

Merit = Callable[[Candidate], tuple[float, float]]


class Group(NamedTuple):
    """Places that one clause could read: alike in their kind of node and their source."""

    family: Family
    source: Step
    bags: dict[Bag, list[Place]]

    @property
    def cost(self) -> float:
        cheapest = [min(p.cost + (not p.is_whole) for p in bag) for bag in self.bags.values()]
        own = VOCABULARY[self.source.name].cost + VOCABULARY[self.family.generator.name].cost
        return own + sum(cheapest) / len(cheapest)


@dataclass
class LearnedField:
    field: Field
    chosen: list[Candidate] = field(default_factory=list)  # the field's clauses, in order
    rivals: list[Candidate] = field(default_factory=list)  # for the first, best first
    problems: list[str] = field(default_factory=list)


class FieldLearner:
    def __init__(self, table: Table, of: Field, examples: list[Example], learner: Learner) -> None:
        self.table, self.field, self.learner = table, of, learner
        self.settings = table.evidence.settings
        self.examples = examples
        self.ranker = Ranker(table, of, self.examples)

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
            ranked = self.ranked(todo, examples)
            if not ranked:
                break
            learned.rivals = learned.rivals or ranked
            learned.chosen.append(ranked[0])
            todo = {bag: None for bag in todo if bag not in ranked[0].explained}
            if not self.field.many:
                done = {number for number, _ in ranked[0].explained}
                examples = [each for each in examples if each.number not in done]
        if self.field.many:
            learned.chosen = without_redundant(learned.chosen)
        learned.problems = list(self.problems(missing, list(todo)))
        return learned

    def problems(self, missing: list[tuple[Example, Any]], todo: list[Bag]) -> Iterator[str]:
        name, within = self.field.name, "its record in " * self.table.in_record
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

    def ranked(self, todo: dict[Bag, None], examples: list[Example]) -> list[Candidate]:
        """The rules that explain most of what is left, best first."""

        def merit(each: Candidate) -> tuple[float, float]:
            # Two plain clauses are better than one that is bent to fit every label.
            worth = 0.4 if each.terms["cost"] < BENT * WEIGHTS["cost"] else 1
            return -worth * len(each.explained & todo.keys()), -each.score

        groups = self.groups(todo)
        found: list[Candidate] = []
        for thorough in (False, True):
            for number, group in enumerate(groups[: MOST_GROUPS * (1 + thorough)]):
                best = min(found, key=merit, default=None)
                most = -merit(best)[0] if best else 0
                if len(group.bags) < most or (thorough and len(group.bags) == most):
                    break
                margin = GROUP_MARGIN if number < VOTING_GROUPS else 0.0
                if len(group.bags) > most or self.ranker.could_rival(best, group.cost + 1, margin):
                    found += self.candidates(group, examples, thorough, merit)
        found = [each for each in found if merit(each)[0]]
        if not found or not self.settings.rank:
            return sorted(found, key=lambda each: (merit(each)[0], -each.terms["cost"]))
        found.sort(key=merit)
        starts: dict[Any, Candidate] = {}
        for each in found:
            starts.setdefault((each.seeds[0], each.rule.reading[0]), each)
        for start in list(starts.values())[:REFINED]:
            if start.score > found[0].score - 2 * GROUP_MARGIN:
                found += self.refinements(start, examples, merit)
        most = min(map(merit, found))[0]
        found = list({each.rule: each for each in found if merit(each)[0] == most}.values())
        self.ranker.add_agreement(found, found)
        return sorted(found, key=merit)

    def groups(self, todo: dict[Bag, None]) -> list[Group]:
        bags: dict[Any, dict[Bag, list[Place]]] = defaultdict(lambda: defaultdict(list))
        looks_back = any(place for each in self.examples for place in each.earlier.values())
        for example in self.examples:
            for key, own in example.bags.items():
                if (bag := (example.number, key)) not in todo:
                    continue
                found = [(place, False) for place in own]
                if looks_back:
                    back = (*own, *example.earlier.get(key, ()))
                    found += [(place, True) for place in back if hasattr(place.node, "tag")]
                for place, earlier in found:
                    family = Family.of(place.node, place.json, earlier)
                    if self.table.evidence.allows((family.generator.name, place.source.name)):
                        # A list's values are whole in one place, and cut in another.
                        bags[family, place.source, place.is_whole][bag].append(place)
                        bags[family, place.source, None][bag].append(place)
        groups = [
            Group(family, source, each)
            for (family, source, whole), each in bags.items()
            if whole is not None
            or all(len(each) > len(bags.get((family, source, w), ())) for w in (True, False))
        ]
        return sorted(groups, key=lambda group: (-len(group.bags), group.cost))

    def candidates(
        self,
        group: Group,
        examples: list[Example],
        thorough: bool,
        merit: Merit,
    ) -> list[Candidate]:
        ways = self.readings(group)
        by_place: dict[Any, list[Rule]] = defaultdict(list)
        for rule in self.locators(group, examples, thorough) if ways else ():
            by_place[self.table.labelled_picks(rule)].append(rule)
        found: list[Candidate] = []
        for rules in list(by_place.values())[:MOST_PLACES]:
            rules.sort(key=self.ranker.locating_cost)
            # Every reading is tried with one rule, and only the best of them with the others.
            probe = max(rules[:PROBES], key=self.ranker.reach) if len(ways) > 2 else None
            best_ways = ways if probe is None else self.best_readings(probe, ways, examples, merit)
            best = None
            for number, rule in enumerate(rules):
                for way in best_ways:
                    cost = self.ranker.locating_cost(rule) + self.ranker.reading_cost(way)
                    margin = RULE_MARGIN if number < LEAST_RULES else 0.0
                    if self.ranker.could_rival(best, cost, margin) and (
                        each := self.ranker.candidate(rule._replace(reading=way), examples)
                    ):
                        found.append(each)
                        best = min(best or each, each, key=merit)
        return found

    def best_readings(
        self, probe: Rule, ways: list[Reading], examples: list[Example], merit: Merit
    ) -> list[Reading]:
        tried = (self.ranker.candidate(probe._replace(reading=way), examples) for way in ways)
        distinct: dict[Any, Reading] = {}
        for each in sorted(filter(None, tried), key=merit):
            distinct.setdefault(tuple(each.outputs), each.rule.reading)
        return list(distinct.values())[:MOST_READINGS]

    def readings(self, group: Group) -> list[Reading]:
        proposed: dict[Reading, None] = {}
        by_node: dict[Any, dict[Bag, Place]] = defaultdict(dict)
        for bag, places in group.bags.items():
            for place in places:
                by_node[place.node].setdefault(bag, place)
        for together in islice((t for t in by_node.values() if len(t) > 1 and self.field.many), 4):
            places = list(together.values())
            proposed |= dict.fromkeys(list_readings(places[0], places))
        for places in spread(list(group.bags.values()), 4):
            for place in sorted(places, key=lambda each: each.cost)[:4]:
                proposed |= dict.fromkeys(readings(place, self.field.many))
        reach: Counter[Reading] = Counter()
        for (number, key), places in spread(list(group.bags.items()), MOST_BAGS):
            memo = self.table.items[number].document.memo
            texts = list(dict.fromkeys(place.text for place in places))[:8]
            for way in proposed:
                reach[way] += any(key in map(key_of, cut(way[1:], text, memo)) for text in texts)
        allowed = [
            w for w in proposed if reach[w] and self.table.evidence.allows(s.name for s in w)
        ]
        most = max((reach[way] for way in allowed), default=0)
        return sorted((way for way in allowed if reach[way] == most), key=self.ranker.reading_cost)[
            :24
        ]

    def locators(self, group: Group, examples: list[Example], thorough: bool) -> list[Rule]:
        """The learner's part: the tests that tell the group's places from the other nodes."""
        back = group.family.looks_back
        found: dict[Rule, None] = {}
        for first in (False, True) if thorough and not (self.field.many or back) else (back,):
            for bags in self.variants(group):
                positives, negatives = self.labelled_nodes(group, bags, examples, first)
                task = self.table.evidence.task(
                    group.family,
                    positives,
                    negatives,
                    in_record=self.table.in_record and not back,
                    many=self.field.many,
                    negated=thorough,
                )
                search = self.learner.candidates if self.settings.rank else self.learner.theory
                found |= {Rule(group.family, tests_of(c), (), first): None for c in search(task)}
                if not negatives and positives:
                    # Nothing here needs a test, but other records may have more of these nodes.
                    _, node = positives[0][0]
                    evidence = self.table.evidence
                    tests = evidence.tests_on(group.family, None, node)
                    cheap = (frozenset({t}) for t in tests if evidence.costs[t] < 1.5)
                    found |= {Rule(group.family, each, (), first): None for each in cheap}
        # A reading's delimiters may be all the test that is needed.
        return list(found | {Rule(group.family, frozenset(), (), back): None})

    def variants(self, group: Group) -> Iterator[dict[Bag, list[Place]]]:
        """Where a page shows a list twice, each copy is learned by itself as well."""
        yield group.bags
        if self.field.many and group.family.kind != "json":
            copies: dict[str, dict[Bag, list[Place]]] = defaultdict(lambda: defaultdict(list))
            for bag, places in group.bags.items():
                for place in places:
                    copies[paths(place.node)[-1]][bag].append(place)
            whole = [copy for copy in copies.values() if len(copy) == len(group.bags)]
            yield from whole[:2] if len(whole) > 1 and len(group.bags) > 1 else ()

    def labelled_nodes(
        self, group: Group, bags: dict[Bag, list[Place]], examples: list[Example], first: bool
    ) -> tuple[list[list[tuple[Any, Any]]], list[tuple[Any, Any]]]:
        items, table = self.table.items, self.table
        positives = [
            list(
                dict.fromkeys(
                    (items[number].scope, p.node) for p in sorted(places, key=lambda p: p.cost)
                )
            )
            for (number, _), places in spread(list(bags.items()), MOST_BAGS)
        ]
        own: dict[int, set[Any]] = defaultdict(set)
        for (number, _), places in bags.items():
            own[number].update(place.node for place in places)
        negatives = []
        for example in spread(
            [each for each in examples if each.wanted is not None], 2 * MOST_BAGS
        ):
            item, good = example.item, own[example.number]
            nodes = members(group.family, item.document, item.scope)
            if group.family.looks_back:
                end = item.document.extent(item.scope)[1]
                nodes = [node for node in reversed(nodes) if item.document.position(node) < end]
            if first and good:
                nodes = nodes[: next(at for at, node in enumerate(nodes) if node in good)]
            if bags is group.bags:
                good = good | {
                    place.node
                    for places in example.bags.values()
                    for place in places
                    if place.source == group.source and place.is_whole
                }
            negatives += [
                (item.scope, node)
                for node in nodes
                if node not in good and table.has_text(group.source, node)
            ]
        return positives, spread(negatives, MOST_NEGATIVES)

    def refinements(
        self,
        best: Candidate,
        examples: list[Example],
        merit: Merit,
    ) -> list[Candidate]:
        """Climb the score, a literal at a time: the labels alone cannot show what a rule lacks."""
        found: list[Candidate] = []
        for _ in range(3):
            tried = (self.ranker.candidate(rule, examples) for rule in self.neighbours(best))
            better = sorted((c for c in tried if c and merit(c) < merit(best)), key=merit)
            if not better:
                break
            found += better[:4]
            best = better[0]
        return found

    def neighbours(self, best: Candidate) -> Iterator[Rule]:
        rule, evidence = best.rule, self.table.evidence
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
        is_scoped = self.table.in_record and not rule.family.looks_back
        scope = self.table.items[number].scope if is_scoped else None
        for test in evidence.tests_on(rule.family, scope, node):
            if evidence.costs[test] < 3:
                yield rule._replace(tests=rule.tests | {test})


def add_fallback(learned: LearnedField) -> None:
    """Where the rule reads nothing, a rival that agrees with it elsewhere may read the value."""
    if learned.field.many or len(learned.chosen) != 1:
        return
    best = learned.chosen[0]

    def gain(rival: Candidate) -> float:
        scores = []
        for number, terms in rival.by_item.items():
            if not best.outputs[number] and "context" in terms:
                scores.append(sum(terms.values()) - FALLBACK_SCORE)
            elif len(rival.outputs[number]) == len(best.outputs[number]) == 1 and (
                rival.values(number) != best.values(number)
            ):
                return 0.0
        is_safe = min(scores, default=0.0) > 0 and rival.terms["cost"] > best.terms["cost"] - 0.4
        return len(scores) + rival.terms["cost"] if is_safe else 0.0

    if gain(fallback := max(learned.rivals, key=gain)) > 0:
        learned.chosen.append(fallback)


def without_redundant(chosen: list[Candidate]) -> list[Candidate]:
    for each in list(chosen):
        if each.explained <= {
            bag for other in chosen if other is not each for bag in other.explained
        }:
            chosen.remove(each)
    return chosen


def yield_to_others(fields: Sequence[LearnedField], unlabelled: Sequence[int]) -> None:
    """Where two fields read the same from one node, the weaker takes its next best rule."""
    taken: dict[int, set[Any]] = defaultdict(set)
    for learned in sorted((f for f in fields if f.chosen), key=lambda f: -f.chosen[0].score):
        if len(learned.chosen) == 1:
            explained = learned.chosen[0].explained
            for each in learned.rivals:
                clashes = sum(not taken[n].isdisjoint(each.outputs[n]) for n in each.by_item)
                each.terms |= weighted(taken=clashes / (len(unlabelled) or 1))
            learned.rivals.sort(key=lambda each: (not each.explained >= explained, -each.score))
            learned.chosen = learned.rivals[:1]
        for number in unlabelled:
            taken[number].update(learned.chosen[0].outputs[number])
