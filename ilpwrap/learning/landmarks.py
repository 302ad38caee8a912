"""Choosing, among rules that read the same, those that can be run on small regions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from ilpwrap.learning.document import Document
from ilpwrap.learning.fields import LearnedField
from ilpwrap.learning.nesting import LearnedRecord
from ilpwrap.learning.ranking import Candidate
from ilpwrap.learning.regions import (
    HIT_BYTES,
    LARGEST_SHARE,
    LOOKED_OVER,
    best_fit,
    page_bytes,
    region_notes,
)
from ilpwrap.learning.result import Learning
from ilpwrap.learning.rule import Rule, Step, Test, as_clause
from ilpwrap.learning.writing import opening, rule_clauses
from ilpwrap.logic.terms import Atom, Clause
from ilpwrap.pages.between import FORMATTING, SHIELDS
from ilpwrap.runtime.combine import one_value
from ilpwrap.runtime.landmarks import landmarks, upset_by
from ilpwrap.runtime.shortcuts import quick_clause
from ilpwrap.runtime.wrapper import Wrapper
from ilpwrap.vocabulary.embedded import json_tops
from ilpwrap.vocabulary.nodes import ancestors
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.vocabulary.tree import classes, own_id

LEAST_PAGES = 4  # on which the rule must read, unless it reads on all
MOST_TRIED = 4  # tests, and as many rivals
MOST_RIVALS = 12  # that are looked at
MARGIN = 0.15  # how far a rival's score may be below the chosen rule's
CHEAP = 0.06  # a rule whose region costs less than this share of a page is left as it is
LARGE_JSON = 20_000  # characters
# A name with digits, or with capitals in odd places, may be generated.
WORDS = re.compile(r"(?=.{4})(?:[A-Z]?[a-z]{2,}+[_-]*+|[a-z][_-]++)++")


class Change(NamedTuple):
    field: LearnedField
    number: int  # of the clause
    candidate: Candidate


def add_landmarks(record: LearnedRecord, documents: Sequence[Document]) -> None:
    """Change rules in ways that change no value on any page, but only if speed comes of it."""
    if record.field.many or len(documents) < 2:
        return
    avoid_large_json(record, documents)
    total = sum(cost(c.rule, documents) for inner in record.records for c in inner.chosen)
    changes = []
    clauses = [(each, number) for each in record.fields for number in range(len(each.chosen))]
    # One rule that stays without a landmark settles it, so those come first.
    clauses.sort(key=lambda at: any(landmarks(clause_of(at[0].chosen[at[1]].rule))))
    for each, number in clauses:
        if total > LARGEST_SHARE:
            return
        best = cheapest(each, number, documents)
        total += cost(best.rule, documents)
        if best is not each.chosen[number]:
            changes.append(Change(each, number, best))
    if changes and total <= LARGEST_SHARE:
        before = [(each, list(each.chosen), each.rivals) for each in record.fields]
        for change in changes:
            make(change)
        wrapper = Wrapper([*opening(record, "html5", None), *rule_clauses(record)])
        if not region_notes(Learning(wrapper, record, list(documents), [], [], [])):
            for each, chosen, rivals in before:
                each.chosen, each.rivals = chosen, rivals


def make(change: Change) -> None:
    field, number, candidate = change
    if number == 0:
        # A rule that has gained a test is no rival of itself.
        old = field.chosen[0]
        gone = (candidate.rule, old.rule) if candidate.terms is old.terms else (candidate.rule,)
        field.rivals = [candidate, *(each for each in field.rivals if each.rule not in gone)]
    field.chosen[number] = candidate


def equals(field: LearnedField, number: int) -> Iterator[Candidate]:
    """The rivals that are about as good as the clause, and read the same on every page."""
    own = field.chosen[number]
    items = range(len(own.outputs))
    for rival in field.rivals if number == 0 else ():
        is_close = rival.score >= own.score - MARGIN and rival.explained == own.explained
        if is_close and rival is not own and all(rival.values(n) == own.values(n) for n in items):
            yield rival


def json_size(rule: Rule, document: Document) -> int:
    if rule.family.kind != "json":
        return 0
    tops = json_tops(document.root, rule.family.generator.constants[0], document.memo)
    return sum(len(host.text) for host in {top.host for top in tops} if host.tag == "script")


def avoid_large_json(record: LearnedRecord, documents: Sequence[Document]) -> None:
    """A script is decoded once for all its rules, so either all of them leave it or none does."""
    document = documents[0]
    leaving: dict[Step, list[Change | None]] = {}
    for field in record.fields:
        for number, own in enumerate(field.chosen):
            if (size := json_size(own.rule, document)) > LARGE_JSON:
                bar = min(size / len(document.page.content), LARGEST_SHARE)
                rival = cheaper_rival(field, number, documents, bar, size // 4)
                change = Change(field, number, rival) if rival else None
                leaving.setdefault(own.rule.family.generator, []).append(change)
    for changes in filter(all, leaving.values()):
        for change in filter(None, changes):
            make(change)


def cheapest(field: LearnedField, number: int, documents: Sequence[Document]) -> Candidate:
    """The clause with a landmark added or else a rival, if that halves the work of its region."""
    own = field.chosen[number]
    least = effort(own.rule, documents)
    if least <= CHEAP:
        return own
    best, bar = own, least / 2
    # A test that is added leaves the rule as open to formatting elements as it was.
    if cost(own.rule, documents) > CHEAP:
        for test in islice(true_landmarks(own.rule, field.field.many, documents), MOST_TRIED):
            rule = own.rule._replace(tests=own.rule.tests | {test})
            if (share := effort(rule, documents, test.constants[0])) < bar:
                best, bar = replace(own, rule=rule), share / 2
                break
    if bar <= CHEAP / 2:
        return best
    size = max(LARGE_JSON, json_size(own.rule, documents[0]))
    return cheaper_rival(field, number, documents, bar, size) or best


def cheaper_rival(
    field: LearnedField, number: int, documents: Sequence[Document], bar: float, size: int
) -> Candidate | None:
    """The first whose region takes less work than the bar, and that reads no more JSON."""
    hopeful = (
        rival
        for rival in islice(equals(field, number), MOST_RIVALS)
        if json_size(rival.rule, documents[0]) <= size and may_pay(rival.rule, bar, documents[0])
    )
    return next((r for r in islice(hopeful, MOST_TRIED) if effort(r.rule, documents) < bar), None)


def may_pay(rule: Rule, bar: float, document: Document) -> bool:
    """A guess from one page's bytes, which spares most rivals a trial."""
    clause, data = clause_of(rule), page_bytes(document)
    for landmark in landmarks(clause):
        needle = landmark.needle.encode()
        work: float = HIT_BYTES * data.count(needle)
        tag = rule.family.test.constants[0] if rule.family.test else ""
        if upset_by(clause, landmark.literal, False) == FORMATTING and tag not in SHIELDS:
            work += LOOKED_OVER * data.find(needle)
        if work < bar * len(data):
            return True
    return False


def clause_of(rule: Rule) -> Clause:
    if rule.reading:
        return as_clause(rule, Atom("record"), Atom("field"))
    return as_clause(rule, Atom("record"), functor="record")


def cost(rule: Rule, documents: Sequence[Document]) -> float:
    fit = best_fit(clause_of(rule), documents)
    return 1.0 if fit is None else fit.cost


def effort(rule: Rule, documents: Sequence[Document], only: str = "") -> float:
    fit = best_fit(clause_of(rule), documents, only=only)
    return 1.0 if fit is None else fit.effort


def true_landmarks(rule: Rule, many: bool, documents: Sequence[Document]) -> Iterator[Test]:
    if rule.family.kind == "json" or rule.family.looks_back:
        return
    read = quick_clause(clause_of(rule))
    found = [(each, readings) for each in documents if (readings := read(each.root, each.memo))]
    if len(found) < min(LEAST_PAGES, len(documents)):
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
