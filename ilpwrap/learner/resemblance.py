"""How much a value, or a node's surroundings, resemble the labelled ones. From 0 to 1."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache

from ilpwrap.learner.evidence import Evidence, generated_cost
from ilpwrap.learner.matcher import css_of
from ilpwrap.learner.rule import Family, Test, has, predicate_of
from ilpwrap.learner.scopes import RecordScope
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.nodes import Node, Scope
from ilpwrap.page.places import Constants
from ilpwrap.page.tree import MARKER, inside
from ilpwrap.vocabulary.predicate import Trait
from ilpwrap.vocabulary.table import PREDICATES

Question = tuple[tuple[str, ...], str]

STRANGER = 0.45  # how sure we are that a node with none of the labelled classes is another thing
NAMING_ABOVE: dict[Question, float] = {
    (("parent",), "starts_with"): 0.8,
    (("parent", "parent"), "starts_with"): 0.7,
}
DEAREST = 3.0  # a test that costs more says little about what a node is


@cache
def naming_questions(many: bool) -> dict[Question, float]:
    """The tests that name a value, and how sure a different name makes us that it is another."""
    own: dict[Question, float] = {
        ((), each.name): each.naming[many] for each in PREDICATES if each.naming[many]
    }
    return {**own, **NAMING_ABOVE}


class Surroundings:
    """What the labelled nodes have in common, by which to judge another node."""

    def __init__(
        self,
        evidence: Evidence,
        family: Family,
        seeds: Sequence[tuple[RecordScope, Node]],
        *,
        in_record: bool,
        many: bool,
        only: Trait | None = None,
    ) -> None:
        self.evidence, self.in_record = evidence, in_record and not family.looks_back
        self.pages: list[IndexedDocument] = list(dict.fromkeys(item.document for item, _ in seeds))
        seeds = seeds[:: max(1, len(seeds) // 6)]
        counts = Counter(
            test
            for item, node in seeds
            for test in evidence.tests_on(family, item.scope if self.in_record else None, node)
        )
        groups: dict[tuple[tuple[str, ...], str], dict[Constants, float]] = {}
        for test, count in counts.items():
            if (
                count >= len(seeds)
                and self.is_telling(test, many)
                and (not only or has(test.name, only))
            ):
                groups.setdefault(test[:2], {})[test.constants] = 1 / evidence.costs[test] ** 2
        # A predicate weighs the same however many constants it has.
        self.groups = [
            (
                path,
                name,
                {c: w * max(weights.values()) / sum(weights.values()) for c, w in weights.items()},
            )
            for (path, name), weights in groups.items()
        ]
        self.total = sum(sum(weights.values()) for _, _, weights in self.groups)
        naming = {} if family.kind == "json" else naming_questions(many)
        self.names = {
            question: (sure, names)
            for question, sure in naming.items()
            if sure and (names := self.shared_names(question, [node for _, node in seeds]))
        }
        shared = [test for test, count in counts.items() if count >= len(seeds)]
        self.own_names = [test for test in shared if self.is_own_name(test)]
        self.sole_names = [test for test in self.own_names if is_sole(test, seeds[0][0])]
        self.judged: dict[tuple[Scope | None, Node], tuple[float, float]] = {}

    def is_telling(self, test: Test, many: bool) -> bool:
        if (
            has(test.name, Trait.INCIDENTAL)
            or self.evidence.costs[test] >= DEAREST - 0.5 * predicate_of(test.name).quotes
        ):
            return False
        steps = (*test.path[:1], test.name) if len(test.path) < 2 else ()
        return not (many and any(has(step, Trait.SINGLE) for step in steps))

    def is_own_name(self, test: Test) -> bool:
        """Whether it is a class, id or marker that the site's author gave to the node itself."""
        if test.path or not has(test.name, Trait.NAMES_FIELD) or predicate_of(test.name).quotes:
            return False
        is_named = test.name != "attribute" or MARKER.fullmatch(test.constants[0])
        return bool(is_named) and not generated_cost(test.constants[-1])

    def shared_names(self, question: Question, nodes: Sequence[Node]) -> set[str]:
        names = set.intersection(*(self.names_of(question, node) for node in nodes))
        return {each for each in names if self.is_name(question[1], each, self.pages)}

    def names_of(self, question: Question, node: Node) -> set[str]:
        return {constants[0] for constants in self.evidence.constants(*question, None, node)}

    def is_name(self, name: str, constant: str, pages: Sequence[IndexedDocument]) -> bool:
        """Whether a text names things, and is not itself data."""
        if self.evidence.is_data(constant) or self.evidence.looseness(name, constant) > 1:
            return False
        loose = min(page.looseness[constant] for page in pages)
        if name in ("label", "row_header", "starts_with") and loose > 0.2:
            return False
        return name == "caption" or loose == 0 or self.evidence.is_stable(name, constant)

    def judge(self, item: RecordScope, node: Node) -> tuple[float, float]:
        """How alike its context is, and how surely it stands under another name."""
        scope = item.scope if self.in_record else None
        if (scope, node) not in self.judged:
            groups, total = self.groups, self.total
            if self.evidence.is_translation(item.document, self.pages[0]):
                groups = [group for group in groups if not predicate_of(group[1]).quotes]
                total = sum(sum(weights.values()) for _, _, weights in groups)
            shared = sum(
                weights.get(constants, 0.0)
                for path, name, weights in groups
                for constants in set(self.evidence.constants(path, name, scope, node))
            )
            alike = round(shared / total, 6) if total else 1.0
            self.judged[scope, node] = alike, self.is_neighbour(item.document, node)
        return self.judged[scope, node]

    def is_stranger(self, node: Node) -> bool:
        names = self.own_names
        return bool(names) and not any(self.evidence.holds(test, None, node) for test in names)

    def is_neighbour(self, page: IndexedDocument, node: Node) -> float:
        holds = self.evidence.holds
        surest = STRANGER * self.is_stranger(node)
        for question, (sure, names) in self.names.items():
            name, own = question[1], self.names_of(question, node)
            if own & names:
                if sure == 1.0:
                    return 0.0
                continue
            for other in own:
                if any(other in each.cues for each in self.pages):
                    surest = max(surest, sure * self.is_name(name, other, self.pages))
                elif not (
                    self.evidence.is_translation(page, self.pages[0])
                    or any(holds(test, None, node) for test in self.sole_names)
                    or (len(other) > 15 and get_close_matches(other, names, cutoff=0.75))
                ):
                    surest = max(surest, 0.6 * sure * self.is_name(name, other, [page]))
        return surest


def is_sole(test: Test, item: RecordScope) -> bool:
    css = css_of(test)
    return css is not None and len(inside(item.scope, css)) == 1
