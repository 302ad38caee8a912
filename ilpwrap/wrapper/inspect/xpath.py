"""A clause as XPath 1.0, where the vocabulary has an exact XPath for each locating literal."""

from __future__ import annotations

import re

from ilpwrap.logic.terms import CUT, NOT, Clause, Struct, Term, Var, unnegated, variables
from ilpwrap.vocabulary.facts import predicate_of
from ilpwrap.vocabulary.predicate import Predicate
from ilpwrap.wrapper.engine.selectors import is_expressible

EVERY_ELEMENT = "descendant-or-self::*"
OWN_TAG = re.compile(r"self::([a-z][a-z\d-]*)")


class NoXPath(Exception):
    """A literal has no exact XPath."""


def clause_xpath(clause: Clause) -> str | None:
    """Selects the nodes that the clause locates, from its scope, which must not be a run.

    The literals of `reading_literals`, and a final cut, are still to be applied to those nodes.
    """
    scope, node = scope_and_node(clause)
    reading = reading_literals(clause)
    body = clause.body[:-1] if clause.body[-1:] == (CUT,) else clause.body
    goals = [goal for goal in body if goal not in reading]
    if not goals:
        return "." if node == scope else None
    first = goals.pop(0)
    if first.indicator != "inside/2" or first.args[0] != scope or first.args[1] == scope:
        return None
    try:
        path = path_to(node, first.args[1], EVERY_ELEMENT, goals, {scope})
    except NoXPath:
        return None
    return None if goals else path


def scope_and_node(clause: Clause) -> tuple[Term, Term]:
    """Of record/3, or of a rule whose head ends in the scope, the node and the value."""
    args = clause.head.args
    return (args[1], args[2]) if clause.head.indicator == "record/3" else (args[-3], args[-2])


def reading_literals(clause: Clause) -> list[Struct]:
    """The literals that read a text from the clause's node, and cut or test that text."""
    node, texts, found = scope_and_node(clause)[1], set[Term](), []
    for goal in clause.body:
        predicate = predicate_of(literal := unnegated(goal))
        if predicate is None:
            continue
        reads_node = predicate.role == "source" and predicate.args[0] == "node"
        is_source = reads_node and literal is goal and goal.args[0] == node
        if literal.args[0] in texts or (is_source and isinstance(goal.args[-1], Var)):
            found.append(goal)
            texts.update(variables(literal.args[-1]))
    return found


def path_to(target: Term, at: Term, step: str, goals: list[Struct], seen: set[Term]) -> str:
    """From the step that binds `at`, on to the target. It takes the goals that it uses."""
    if at in seen or not isinstance(at, Var):
        raise NoXPath
    if at.name == "_":
        return step
    seen.add(at)
    tests, onward = [], ""
    for goal in [goal for goal in goals if unnegated(goal).args[:1] == (at,)]:
        if goal not in goals:
            continue
        goals.remove(goal)
        literal = unnegated(goal)
        predicate = predicate_of(literal)
        if predicate is None:
            raise NoXPath
        if predicate.role != "step" or predicate.xpath is None:
            test = literal_xpath(predicate, literal)
        elif goal.name == NOT and literal.args[1] != Var("_"):
            raise NoXPath
        else:
            is_on_the_way = leads_to(literal.args[1], target, goals)
            test = path_to(target, literal.args[1], predicate.xpath(), goals, seen)
            if is_on_the_way:
                onward = "/" + test
                continue
        tests.append(f"not({test})" if goal.name == NOT else test)
    if step == EVERY_ELEMENT and target not in seen:
        raise NoXPath
    if step.endswith("::*") and (tag := next(filter(None, map(OWN_TAG.fullmatch, tests)), None)):
        tests.remove(tag[0])
        step = step[:-1] + tag[1]
    return step + "".join(f"[{test}]" for test in tests) + onward


def leads_to(start: Term, target: Term, goals: list[Struct]) -> bool:
    reached = {start}
    for goal in goals:
        if len(goal.args) == 2 and goal.args[0] in reached:
            reached.add(goal.args[1])
    return target in reached


def literal_xpath(predicate: Predicate, literal: Struct) -> str:
    constants = literal.args[1:]
    if predicate.xpath is None or not all(is_expressible(predicate, c) for c in constants):
        raise NoXPath
    return predicate.xpath(*constants)
