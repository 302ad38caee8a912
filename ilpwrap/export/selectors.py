"""A clause as a selector and patterns. docs/export.md has the format."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ilpwrap.export.conditions import CONDITIONS, SHOWN, VISIBLE, attribute, siblings
from ilpwrap.logic.terms import CUT, NOT, Clause, Struct, Term, Var, unnegated, variables
from ilpwrap.vocabulary.cuts import TOKENS, pattern_search
from ilpwrap.vocabulary.facts import predicate_of
from ilpwrap.vocabulary.selectors import xpath_class, xpath_tag
from ilpwrap.wrapper.inspect.xpath import NoXPath, literal_xpath, reading_literals, scope_and_node

SelectorRule = dict[str, Any]
CutPattern = dict[str, Any]

NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
AXES = {
    "inside": "descendant-or-self::*",
    "text_inside": f"descendant::{SHOWN}",
    "back_from": "(preceding::* | ancestor::* | descendant-or-self::*)",
}
POSITIONS = {"position": "preceding", "position_from_end": "following"}
SOURCES: dict[str, Callable[..., str]] = {
    "text": lambda: f"descendant::text()[{VISIBLE}]",
    "own_text": lambda: f"text()[{VISIBLE}]",
    "attribute": attribute,
    "script_text": lambda: "self::script/text()",
    "text_without": lambda tag: f"descendant::text()[{VISIBLE}][not(ancestor::{xpath_tag(tag)})]",
    "text_without_class": lambda name: (
        f"descendant::text()[{VISIBLE}][not(ancestor::*[{xpath_class(name)}])]"
    ),
}
E = re.escape
CUTS: dict[str, Callable[..., CutPattern]] = {
    "delimited": lambda left, right: {"search": f"{E(left)}(.*?){E(right) or '$'}"},
    "until": lambda right: {"search": f"^(.*?)(?:{E(right) or '$'}|$)"},
    "after_last": lambda left: {"search": f"^.*{E(left) or '(?!)'}(.*)"},
    "before_last": lambda right: {"search": f"^(.*){E(right) or '(?!)'}"},
    "token": lambda kind, number: {"findall": TOKENS[kind], "index": number - (number > 0)},
    "pattern": lambda shape: {"search": f"({pattern_search(shape).pattern})"},
    "before_pattern": lambda shape: {"search": f"^(.*?){pattern_search(shape).pattern}"},
    "split": lambda separator: {"split": E(separator) or "(?!)"},
    "to_url": lambda: {"urljoin": True},
}


def constants(goal: Struct, end: int | None = None) -> list[Any]:
    given = list(goal.args[1:end])
    if not all(isinstance(c, int) or (isinstance(c, str) and not NOT_XML.search(c)) for c in given):
        raise NoXPath(goal.name)
    return given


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
        if self.generator not in AXES or self.goals.pop(0).args != (self.scope, self.node):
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
        return AXES[self.generator]

    def conditions(self, node: Term, is_text: bool = False) -> str:
        tag, order = self.tag_of(node), list(CONDITIONS)
        own = [goal for goal in self.goals if unnegated(goal).args[:1] == (node,)]
        self.goals = [goal for goal in self.goals if goal not in own]
        own.sort(key=lambda g: order.index(n) if (n := unnegated(g).name) in order else -1)
        found = [(goal, self.condition(goal, tag, is_text)) for goal in own]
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
        if name in CONDITIONS:
            return CONDITIONS[name](*constants(literal))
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
    if source.name not in (("text",) if is_text else SOURCES):
        raise NoXPath(source.name)
    if not is_text:
        rule |= {"read": SOURCES[source.name](*constants(source, -1)), "join": ""}
    text, steps = source.args[-1], []
    for goal in cuts:
        literal = unnegated(goal)
        if literal.args[0] != text:
            raise NoXPath(literal.name)
        if literal.name == "contains":
            look = "!" if goal.name == NOT else "="
            steps.append({"search": f"^(?{look}.*{E(constants(literal)[0])})(.*)"})
        elif goal.name in CUTS and list(variables(goal.args[-1])):
            steps.append(CUTS[goal.name](*constants(goal, -1)))
            text = goal.args[-1]
        else:
            raise NoXPath(literal.name)
    if text != clause.head.args[-1]:
        raise NoXPath("a constant value")
    if selector.is_first:
        rule["take"] = "last" if selector.generator == "back_from" else "first"
    return rule | ({"steps": steps} if steps else {})
