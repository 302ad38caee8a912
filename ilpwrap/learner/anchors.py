"""Learning a record's clause from a few labelled records.

The rest of a page is unlabelled, not negative. So the search separates the anchors from what
surely is no record, and the ranking prefers the rule that covers most of what resembles them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import sqrt

from turbohtml import Element

from ilpwrap.containers import LazyDict, spread
from ilpwrap.ilp.task import Learner
from ilpwrap.learner.align import Alignment
from ilpwrap.learner.evidence import Evidence, single_cost
from ilpwrap.learner.matcher import Matcher, Picks
from ilpwrap.learner.resemblance import Surroundings
from ilpwrap.learner.rule import Family, Rule, Test, has, in_order, predicate_of, tests_of
from ilpwrap.learner.scopes import RecordScope
from ilpwrap.page.boilerplate import is_advert, is_hidden_list
from ilpwrap.page.nodes import Json, Node, Scope, ancestors, is_dom, tag_name
from ilpwrap.page.repeats import structure
from ilpwrap.vocabulary.predicate import Trait

COST_WEIGHT = 0.3  # in records
THRESHOLD = 0.55  # a node that resembles the labelled records less counts against a rule
BARE_COST = 1.9
BOILERPLATE = 0.3
STRANGER = 0.4
MOST_ANCHORS = 12
MOST_NEGATIVES = 600

Inner = Callable[[RecordScope, Node], float]  # how much what a node holds is like a record


@dataclass(eq=False)
class RecordCandidate:
    rule: Rule
    picks: Picks
    explained: int
    terms: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return round(sum(self.terms.values()), 6)

    def merit(self) -> tuple[int, float]:
        return -self.explained, -self.score


class AnchorLearner:
    """Learns the rules for the labelled anchors of one family."""

    def __init__(
        self,
        evidence: Evidence,
        learner: Learner,
        outers: Sequence[RecordScope],
        aligned: dict[int, Alignment],
        family: Family,
        *,
        closed: set[int],
        nested: bool,
    ) -> None:
        self.evidence, self.learner, self.outers = evidence, learner, outers
        self.family, self.nested = family, nested
        self.matcher = Matcher(evidence, family, outers)
        self.members = self.matcher.picks(frozenset())
        self.spans = [
            (number, span)
            for number, alignment in aligned.items()
            for span in alignment.spans
            if span and span[0] in self.matcher.owners
        ]
        self.holders = {
            node: above
            for node in self.matcher.owners
            if (above := [a for a in islice(ancestors(node), 4) if a in self.matcher.owners])
        }
        self.anchors = {span[0] for _, span in self.spans}
        self.is_run = any(each.is_run for each in aligned.values())
        self.forbidden = self.surely_no_records(aligned, closed)
        seeds = [(outers[number], span[0]) for number, span in self.spans]
        self.around = Surroundings(
            evidence, family, seeds, in_record=nested, many=True, only=Trait.PLACING
        )
        self.reach = max(len(span) for _, span in self.spans)
        shapes = [self.structure_at(span[0]) for _, span in self.spans[:MOST_ANCHORS]]
        self.common = set.intersection(*shapes)
        self.sizes = [self.size(span[0]) for _, span in self.spans]

    def surely_no_records(self, aligned: dict[int, Alignment], closed: set[int]) -> set[Node]:
        """What holds a labelled record or is inside one, and the rest of a complete page."""
        spans = [span for each in aligned.values() for span in each.spans if span]
        within = {node for span in spans for node in span}
        found: set[Node] = {above for span in spans for above in ancestors(span[0])}
        for number in {*aligned, *closed}:
            for node in self.members[number]:
                if number in closed or not within.isdisjoint((node, *ancestors(node))):
                    found.add(node)
        return (found & self.matcher.owners.keys()) - self.anchors

    def stretch(self, node: Node) -> tuple[Node, ...]:
        """What the node's scope would be, about."""
        found = [node]
        for sibling in node.next_siblings if self.is_run else ():
            if len(found) >= min(self.reach, 40):
                break
            if isinstance(sibling, Element) or (is_dom(sibling) and sibling.text.strip()):
                found.append(sibling)
        return tuple(found)

    def structure_at(self, node: Node) -> set[Hashable]:
        first, *rest = self.stretch(node)
        found = structure(first)
        for at, sibling in enumerate(rest[:3]):
            found |= {(at, mark) for mark in (tag_name(sibling), *structure(sibling))}
        return found

    def size(self, node: Node) -> int:
        return 1 if isinstance(node, Json) else sum(len(p.text.split()) for p in self.stretch(node))

    def by_structure(self, outer: RecordScope, node: Node) -> float:
        shared = len(self.common & self.structure_at(node))
        is_empty = not self.size(node) and min(self.sizes) > 0
        return 0.0 if is_empty else sqrt((shared + 1) / (len(self.common) + 1))

    def worths(self, inner: Inner) -> dict[Node, float]:
        """What each node adds to the score of a rule that covers it."""
        pages: dict[str, set[Hashable]] = defaultdict(set)
        everywhere = len(self.matcher.documents)

        def words(node: Node) -> str:
            return "" if isinstance(node, Json) else "".join(p.text for p in self.stretch(node))

        likeness = {}
        unwanted = [
            test for test in (is_hidden_list, is_advert) if not any(map(test, self.anchors))
        ]
        for node, (number, *_) in self.matcher.owners.items():
            outer = self.outers[number]
            placing = 0.0 if node in self.forbidden else self.around.judge(outer, node)[0]
            placing *= not (placing and any(is_such(node) for is_such in unwanted))
            likeness[node] = (
                placing and placing > 0.3 and (0.3 + 0.7 * placing) * inner(outer, node)
            )
            if likeness[node] > THRESHOLD:
                pages[words(node)].add(outer.document)
        alike = [node for node, like in likeness.items() if like > THRESHOLD]
        strangers = list(filter(self.around.is_stranger, alike))
        # Where they are many, they are the even rows among the odd.
        for node in strangers if 3 * len(strangers) < len(alike) else ():
            likeness[node] *= STRANGER
        repeated = {text for text, found in pages.items() if len(found) == everywhere > 1 and text}
        if repeated and repeated.isdisjoint(map(words, self.anchors)):
            for node, like in likeness.items():
                # The pages of a listing may overlap, so a good likeness is not doubted.
                if THRESHOLD < like < (0.97 if everywhere > 2 else 0.8) and words(node) in repeated:
                    likeness[node] = like * BOILERPLATE
        return {
            node: 1.0 if node in self.anchors else max(-1.0, (like - THRESHOLD) / (1 - THRESHOLD))
            for node, like in likeness.items()
        }

    def ranked(self, inner: Inner) -> list[RecordCandidate]:
        worth = self.worths(inner)
        tried: LazyDict[frozenset[Test], RecordCandidate | None] = LazyDict(
            lambda tests: self.candidate(tests, worth)
        )
        found = [each for tests in self.searched(worth) if (each := tried[tests])]
        if not self.evidence.settings.rank:
            return found
        found.sort(key=RecordCandidate.merit)
        for best in list({each.picks: each for each in reversed(found)}.values())[::-1][:2]:
            for _ in range(4):
                steps = [each for tests in self.neighbours(best, worth) if (each := tried[tests])]
                better = min(steps, key=RecordCandidate.merit, default=best)
                if better.merit() >= best.merit():
                    break
                best = better
                found.append(best)
        return sorted(dict.fromkeys(found), key=RecordCandidate.merit)

    def searched(self, worth: dict[Node, float]) -> Iterator[frozenset[Test]]:
        def example(node: Node) -> tuple[Scope, Node]:
            return self.outers[self.matcher.owners[node][0]].scope, node

        labelled = dict.fromkeys(number for number, _ in self.spans)
        positives = [[example(span[0])] for _, span in spread(self.spans, MOST_ANCHORS)]
        sure = [node for node in self.matcher.owners if node in self.forbidden]
        unlike = [n for number in labelled for n in self.members[number] if worth[n] < -0.5]
        explains_all = False
        for nodes, negated in (([*sure, *unlike], False), (sure, False), (sure, True)):
            if negated and explains_all:
                break
            negatives = list(map(example, spread(list(dict.fromkeys(nodes)), MOST_NEGATIVES)))
            task = self.evidence.task(
                self.family, positives, negatives, in_record=self.nested, many=True, negated=negated
            )
            search = self.learner.candidates if self.evidence.settings.rank else self.learner.theory
            for tests in map(tests_of, search(task)):
                covered = (node for nodes in self.matcher.picks(tests) for node in nodes)
                explains_all = explains_all or self.anchors.issubset(covered)
                yield tests

    def candidate(self, tests: frozenset[Test], worth: dict[Node, float]) -> RecordCandidate | None:
        picks = self.matcher.picks(tests)
        nodes = [node for found in picks for node in found]
        explained = len(self.anchors.intersection(nodes))
        if not explained or len(self.forbidden.intersection(nodes)) > self.evidence.settings.noise:
            return None
        cost = sum(sorted(self.evidence.costs[test] + wordy_cost(test) for test in tests))
        # With no test at all, any node of that tag on a later page would be a record.
        cost = cost if tests or self.nested else BARE_COST
        chosen = set(nodes)
        terms = {
            "resemblance": sum(max(0.0, worth[node]) for node in nodes),
            "unlike": sum(min(0.0, worth[node]) for node in nodes),
            "nested": -2.0
            * sum(not chosen.isdisjoint(self.holders[n]) for n in chosen & self.holders.keys()),
            "cost": -COST_WEIGHT * cost,
        }
        return RecordCandidate(Rule(self.family, tests), picks, explained, terms)

    def neighbours(
        self, best: RecordCandidate, worth: dict[Node, float]
    ) -> Iterator[frozenset[Test]]:
        tests = best.rule.tests

        def tests_on(node: Node) -> list[Test]:
            scope = self.outers[self.matcher.owners[node][0]].scope if self.nested else None
            return self.evidence.tests_on(self.family, scope, node)

        own = [tests_on(span[0]) for _, span in spread(self.spans, 4)]
        shared = [test for test in own[0] if all(test in others for others in own[1:])]
        bad = [node for nodes in best.picks for node in nodes if worth[node] < 0]
        for test in in_order(tests):
            yield tests - {test}
        for test in shared:
            if self.evidence.costs[test] < 3.5:
                if bad:
                    yield tests | {test}
                if len(tests) < 2:
                    yield frozenset({test})
        for node in spread(bad, 3):
            for test in tests_on(node):
                is_negatable = has(test.name, Trait.NEGATABLE) or test.name == "starts_with"
                is_cheap = self.evidence.costs[test] < 2.8
                if is_negatable and is_cheap and not test.path and test not in own[0]:
                    yield tests | {test._replace(negated=True)}


def wordy_cost(test: Test) -> float:
    """Text that merely comes before a list says less about it than its own markup does."""
    is_distant = has(test.name, Trait.DISTANT) or bool(test.path) or test.negated
    is_of_content = has(test.name, Trait.CONTENT)
    is_of_content &= test.constants != ("td",)
    is_wordy = is_distant and predicate_of(test.name).quotes
    return single_cost(test.name) + 0.7 * is_of_content + is_wordy
