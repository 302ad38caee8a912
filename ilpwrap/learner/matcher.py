"""Which nodes a rule's tests pick in each record. Rules that share tests share the work."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from ilpwrap.learner.evidence import Evidence
from ilpwrap.learner.rule import Family, Test, in_order, predicate_named, takes_scope
from ilpwrap.page.embedded import json_inside
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.nodes import Node, Scope, tag_name
from ilpwrap.page.tree import inside, text_inside
from ilpwrap.site.scopes import RecordScope
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.engine.finders import clue_for
from ilpwrap.wrapper.engine.selectors import is_selectable
from ilpwrap.wrapper.engine.text_search import near

Picks = tuple[tuple[Node, ...], ...]  # for each item, its nodes in the order of the generator
LOOK_BACK = 3
MANY_NODES = 60  # more than these are not tested one by one


@lru_cache(maxsize=10_000)
def css_of(test: Test) -> str | None:
    predicate = VOCABULARY.get(test.name)
    if test.negated or not (
        predicate and predicate.css and is_selectable(predicate, *test.constants)
    ):
        return None
    selector = predicate.css(*test.constants)
    for step in reversed(test.path):
        if not VOCABULARY[step].combinator:
            return None
        selector = f":is({selector} {VOCABULARY[step].combinator} *)"
    return selector


def members(family: Family, document: IndexedDocument, scope: Scope) -> Sequence[Node]:
    wanted = family.test.constants[0] if family.test else None
    if family.kind == "json":
        nodes = json_inside(scope, family.generator.constants[0], document)
        return [node for node in nodes if node.key == wanted]
    if family.kind == "text":
        return [node for node in text_inside(scope) if tag_name(node.parent) == wanted]
    within = document.root if family.looks_back else scope
    if css := family.test and css_of(family.test):
        return inside(within, css)
    return [element for element in inside(within) if element.tag == wanted]


class Matcher:
    def __init__(self, evidence: Evidence, family: Family, items: Sequence[RecordScope]) -> None:
        self.evidence, self.family, self.items = evidence, family, items
        self.documents = list(dict.fromkeys(item.document for item in items))
        self.owners: dict[Node, list[int]] = defaultdict(list)
        if family.looks_back:
            for number, document in enumerate(self.documents):
                for node in members(family, document, document.root):
                    self.owners[node].append(number)
        else:
            for number, item in enumerate(items):
                for node in members(family, item.document, item.scope):
                    self.owners[node].append(number)
        self.passing: dict[tuple[Test, ...], list[Node]] = {(): list(self.owners)}
        self.picked: dict[frozenset[Test], Picks] = {}

    def picks(self, tests: frozenset[Test]) -> Picks:
        if tests not in self.picked:
            plain = [test for test in in_order(tests) if not takes_scope(test.name)]
            plain.sort(key=lambda test: css_of(test) is None)
            scoped = [test for test in tests if takes_scope(test.name)]
            found: list[list[Node]] = [[] for _ in self.items]
            for node in self.nodes(tuple(plain)):
                for number in self.owners[node]:
                    scope = self.items[number].scope
                    if not scoped or all(self.evidence.holds(t, scope, node) for t in scoped):
                        found[number].append(node)
            self.picked[tests] = tuple(
                map(tuple, self.back(found) if self.family.looks_back else found)
            )
        return self.picked[tests]

    def nodes(self, tests: tuple[Test, ...]) -> list[Node]:
        if tests not in self.passing:
            nodes, test = self.nodes(tests[:-1]), tests[-1]
            clue = clue_for(
                predicate_named(test.name), "".join(map(str, test.constants)), test.path
            )
            if len(nodes) > MANY_NODES and clue and not test.negated:
                close = set().union(*(near(d.root, clue, d) for d in self.documents))
                nodes = list(filter(close.__contains__, nodes))
            if len(nodes) > MANY_NODES and self.family.kind == "element" and (css := css_of(test)):
                tag = self.family.test and css_of(self.family.test)
                css = f"{tag or ''}:is({css})"
                selected = {node for each in self.documents for node in inside(each.root, css)}
                self.passing[tests] = list(filter(selected.__contains__, nodes))
            elif test.path or test.negated:
                self.passing[tests] = [n for n in nodes if self.evidence.holds(test, None, n)]
            else:
                answers, wanted = self.evidence.answers[test.name], test.constants
                self.passing[tests] = [node for node in nodes if wanted in answers[node,]]
        return self.passing[tests]

    def back(self, by_document: list[list[Node]]) -> list[list[Node]]:
        found = []
        for item in self.items:
            document = item.document
            nodes = by_document[self.documents.index(document)]
            end = bisect_left(nodes, document.extent(item.scope)[1], key=document.position)
            found.append(nodes[max(0, end - LOOK_BACK) : end][::-1])
        return found
