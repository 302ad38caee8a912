"""A clause as a selector and patterns. docs/topics/export.md has the format."""

from __future__ import annotations

import re
from typing import Any

from ilpwrap.controls import NOT_IN_XML
from ilpwrap.logic.terms import CUT, NOT, Clause, Struct, Term, Var, unnegated, variables
from ilpwrap.vocabulary.facts import predicate_of
from ilpwrap.vocabulary.lxml_forms import collapsed_is, siblings
from ilpwrap.vocabulary.predicate import CutPattern
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.vocabulary.xpaths import xpath_tag
from ilpwrap.wrapper.inspect.xpath import NoXPath, literal_xpath, reading_literals, scope_and_node

SelectorRule = dict[str, Any]

POSITIONS = {"position": "preceding", "position_from_end": "following"}


def constants(goal: Struct, end: int | None = None) -> list[Any]:
    given = list(goal.args[1:end])
    if not all(
        isinstance(c, int) or (isinstance(c, str) and not NOT_IN_XML.search(c)) for c in given
    ):
        raise NoXPath(goal.name)
    return given


def lxml_form(name: str, *constants: str | int) -> str:
    if (form := VOCABULARY[name].lxml) is None:
        raise NoXPath(name)
    return form(*constants)


class Selector:
    """Raises NoXPath with the name of a literal that it cannot state."""

    def __init__(self, clause: Clause) -> None:
        self.scope, self.node = scope_and_node(clause)
        self.is_first = clause.body[-1:] == (CUT,)
        self.reading = reading_literals(clause)
        body = clause.body[:-1] if self.is_first else clause.body
        self.goals = [goal for goal in body if goal not in self.reading]
        self.generator = self.goals[0].name if self.goals else ""

    def xpath(self) -> str:
        if not self.goals and self.node == self.scope:
            return "."
        first = self.goals.pop(0) if self.goals else CUT
        predicate = predicate_of(first)
        if not (predicate and predicate.role == "generator") or first.args != (
            self.scope,
            self.node,
        ):
            raise NoXPath(self.generator or "its clause")
        is_text = self.generator == "text_inside"
        path = self.axis() + self.conditions(self.node, is_text)
        if self.goals:
            raise NoXPath(unnegated(self.goals[0]).name)
        return path

    def tag_of(self, node: Term) -> str:
        tags = (g for g in self.goals if g.indicator == "tag/2" and g.args[0] == node)
        return next((str(constants(goal)[0]) for goal in tags), "")

    def axis(self) -> str:
        """A test that counts from the scope becomes part of the way down from it."""
        tag = self.tag_of(self.node)
        for goal in self.goals if self.generator == "inside" else ():
            number = goal.args[-1] if goal.args[:2] == (self.scope, self.node) else None
            if isinstance(number, int) and (goal.name == "depth" or (goal.name == "nth" and tag)):
                self.goals.remove(goal)
                if goal.name == "nth":
                    return f"descendant-or-self::{xpath_tag(tag)}[{number}]"
                return "/".join("*" * number) or "self::*"
        return lxml_form(self.generator)

    def conditions(self, node: Term, is_text: bool = False) -> str:
        tag = self.tag_of(node)
        own = [goal for goal in self.goals if unnegated(goal).args[:1] == (node,)]
        self.goals = [goal for goal in self.goals if goal not in own]
        found = [(goal, self.condition(goal, tag, is_text)) for goal in own]
        found.sort(key=lambda each: len(each[1]))  # XPath tries them in order, so the cheap first
        return "".join(f"[not({c})]" if goal.name == NOT else f"[{c}]" for goal, c in found)

    def condition(self, goal: Struct, tag: str, is_text: bool) -> str:
        literal = unnegated(goal)
        name, predicate = literal.name, predicate_of(literal)
        if predicate is None:
            raise NoXPath(name)
        if predicate.role == "step" and predicate.xpath:
            other = literal.args[1]
            if other == Var("_"):
                return predicate.xpath()
            if goal.name == NOT or other in (self.node, self.scope):
                raise NoXPath(name)
            return predicate.xpath() + self.conditions(other)
        if name in POSITIONS and (tag or is_text):
            return siblings(POSITIONS[name], constants(literal)[0], tag)
        if name == "text":
            return collapsed_is(".", *constants(literal))
        if name == "attribute":
            return collapsed_is(lxml_form(name, *constants(literal, -1)), constants(literal)[-1])
        if predicate.role == "test" and predicate.lxml:
            return predicate.lxml(*constants(literal))
        try:
            return literal_xpath(predicate, literal)
        except NoXPath:
            raise NoXPath(name) from None


def record_xpath(clause: Clause) -> str:
    selector = Selector(clause)
    # A host cannot go on from a text node.
    if selector.reading or selector.generator not in ("inside", ""):
        raise NoXPath(selector.reading[0].name if selector.reading else selector.generator)
    return f"({selector.xpath()})[1]" if selector.is_first else selector.xpath()


def field_rule(clause: Clause) -> SelectorRule:
    selector = Selector(clause)
    rule: SelectorRule = {"xpath": selector.xpath()}
    if not selector.reading:
        raise NoXPath("a constant value")
    source, *cuts = selector.reading
    is_text = selector.generator == "text_inside"
    if is_text and source.name != "text":
        raise NoXPath(source.name)
    if not is_text:
        rule |= {"read": lxml_form(source.name, *constants(source, -1)), "join": ""}
    text, steps = source.args[-1], list[CutPattern]()
    for goal in cuts:
        literal = unnegated(goal)
        if literal.args[0] != text:
            raise NoXPath(literal.name)
        if literal.name == "contains":
            look = "!" if goal.name == NOT else "="
            steps.append({"search": f"^(?{look}.*{re.escape(constants(literal)[0])})(.*)"})
        elif (cut := predicate_of(goal)) and cut.pattern and list(variables(goal.args[-1])):
            steps.append(cut.pattern(*constants(goal, -1)))
            text = goal.args[-1]
        elif cut and cut.role == "type" and goal is cuts[-1]:
            rule["type"] = [goal.name.removeprefix("to_"), *constants(goal, -1)]
            text = goal.args[-1]
        else:
            raise NoXPath(literal.name)
    if text != clause.head.args[-1]:
        raise NoXPath("a constant value")
    if selector.is_first:
        rule["take"] = "last" if selector.generator == "back_from" else "first"
    return rule | ({"steps": steps} if steps else {})
