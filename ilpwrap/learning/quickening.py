"""In a list, a rule runs once for each record, so a near tie goes to the rule that is quicker."""

from __future__ import annotations

from ilpwrap.learning.fields import LearnedField
from ilpwrap.learning.nesting import LearnedRecord
from ilpwrap.learning.rule import Rule, predicate_of

MARGIN = 0.07  # of score
NAMES = frozenset({"class", "under_class"})


def quicken(record: LearnedRecord, in_list: bool = False) -> None:
    in_list = in_list or record.field.many
    for learned in record.fields if in_list else ():
        prefer_names(learned)
    for inner in record.records:
        quicken(inner, in_list)


def prefer_names(learned: LearnedField) -> None:
    """A class is found by a selector, and the words around a node take far longer to read.

    The rival must read just the same. A position is as quick, but breaks sooner, so is not taken.
    """
    if len(learned.chosen) != 1 or not quotes_page((best := learned.chosen[0]).rule):
        return
    for rival in learned.rivals:
        is_tie = rival.score > best.score - MARGIN and rival.explained == best.explained
        is_alike = rival.rule._replace(tests=best.rule.tests) == best.rule
        if is_tie and is_alike and is_named(rival.rule) and rival.outputs == best.outputs:
            learned.rivals.remove(rival)
            learned.rivals.insert(0, rival)
            learned.chosen = [rival]
            return


def quotes_page(rule: Rule) -> bool:
    return any(predicate_of(test.name).quotes for test in rule.tests)


def is_named(rule: Rule) -> bool:
    return bool(rule.tests) and all(
        test.name in NAMES and not test.negated and set(test.path) <= {"parent"}
        for test in rule.tests
    )
