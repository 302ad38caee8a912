"""Giving a landmark to a rule that lacks one, so that the wrapper can have regions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from ilpwrap.learning.document import Document
from ilpwrap.learning.nesting import LearnedRecord
from ilpwrap.learning.regions import LARGEST_SHARE, best_fit, region_notes
from ilpwrap.learning.result import Learning
from ilpwrap.learning.rule import Rule, Test, as_clause
from ilpwrap.learning.writing import opening, rule_clauses
from ilpwrap.logic.terms import Atom, Clause
from ilpwrap.runtime.combine import one_value
from ilpwrap.runtime.shortcuts import quick_clause
from ilpwrap.runtime.wrapper import Wrapper
from ilpwrap.vocabulary.nodes import ancestors
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.vocabulary.tree import classes, own_id

LEAST_PAGES = 4  # on which the rule must read, before a test is trusted to hold on others
MOST_TRIED = 5
CHEAP = 0.08  # a rule whose region costs less than this share of a page is left as it is
WORDS = re.compile(r"[A-Za-z][A-Za-z_-]{3,}")  # a name with digits may be generated


def add_landmarks(record: LearnedRecord, documents: Sequence[Document]) -> None:
    """Add a test that changes no value on any page, but only if regions come of it."""
    if record.field.many or len(documents) < LEAST_PAGES:
        return
    total = sum(cost(c.rule, documents) for inner in record.records for c in inner.chosen)
    changes = []
    for candidate, many in ((c, each.field.many) for each in record.fields for c in each.chosen):
        if total > LARGEST_SHARE:
            return
        least, best = cost(candidate.rule, documents), candidate.rule
        for test in islice(
            true_landmarks(best, many, documents), MOST_TRIED if least > CHEAP else 0
        ):
            rule = candidate.rule._replace(tests=candidate.rule.tests | {test})
            if (share := cost(rule, documents, test.constants[0])) < least / 2:
                least, best = share, rule
                break
        total += least
        if best != candidate.rule:
            changes.append((candidate, candidate.rule, best))
    if changes and total <= LARGEST_SHARE:
        for candidate, _, rule in changes:
            candidate.rule = rule
        wrapper = Wrapper([*opening(record, "html5", None), *rule_clauses(record)])
        if not region_notes(Learning(wrapper, record, list(documents), [], [], [])):
            for candidate, rule, _ in changes:
                candidate.rule = rule


def clause_of(rule: Rule) -> Clause:
    if rule.reading:
        return as_clause(rule, Atom("record"), Atom("field"))
    return as_clause(rule, Atom("record"), functor="record")


def cost(rule: Rule, documents: Sequence[Document], only: str = "") -> float:
    fit = best_fit(clause_of(rule), documents, only=only)
    return 1.0 if fit is None else fit.cost


def true_landmarks(rule: Rule, many: bool, documents: Sequence[Document]) -> Iterator[Test]:
    if rule.family.kind == "json" or rule.family.looks_back:
        return
    read = quick_clause(clause_of(rule))
    found = [(each, readings) for each in documents if (readings := read(each.root, each.memo))]
    if len(found) < LEAST_PAGES:
        return
    # Where nodes inside one another read one value, the innermost is enough.
    is_one = not many and not rule.first
    for name, constant in dict.fromkeys(names_above(found[0][1][-1][0])):
        holds = VOCABULARY[name].function
        for each, readings in found:
            kept = [(node, value) for node, value in readings if constant in holds(node, each.memo)]
            is_same = is_one and kept and one_value([kept]) == one_value([readings])
            if kept != readings and not is_same:
                break
        else:
            yield Test((), name, (constant,))


def names_above(node: Any) -> Iterator[tuple[str, str]]:
    """The ids and classes of its ancestors, nearest first."""
    for element in ancestors(node):
        if element.tag in ("body", "html"):
            return
        yield from (("under_id", name) for name in own_id(element) if WORDS.fullmatch(name))
        yield from (("under_class", name) for name in classes(element) if WORDS.fullmatch(name))
