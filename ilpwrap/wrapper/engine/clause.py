"""A clause as the source of a Python function.

The function takes a scope and a document, and gives each (node, value) that the clause reads. Tests
that CSS can state go into the selector that finds the nodes. Constants go in through `repr`, so
page text stays text.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Self

from turbohtml import parse_fragment

from ilpwrap.logic.terms import CUT, NOT, Clause, Struct, Term, Var, unnegated, variables
from ilpwrap.page.document import Document
from ilpwrap.page.nodes import Scope
from ilpwrap.page.tree import LONGEST_PATH
from ilpwrap.vocabulary.predicate import Predicate, Trait
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.engine.combine import Output, in_document_order
from ilpwrap.wrapper.engine.misfits import note_typed

NODE_KINDS = ("element", "text", "json")
DEEPEST_LOOP = 15  # Python refuses 20


CompiledClause = Callable[[Scope, Document], Output]


class NotCompilable(Exception):
    """The clause needs SWI-Prolog."""


class ClauseCompiler:
    def __init__(self, clause: Clause, uses: dict[str, Callable[..., object]]) -> None:
        self.clause = clause
        self.uses = uses  # the functions that the source calls, by name
        self.names: dict[Var, str] = {}
        self.kinds: dict[Var, str] = {}
        self.lines: list[str] = []
        self.loops = 0
        self.is_ordered = True  # whether the loops give each node once, in document order

    def compile(self) -> Self:
        """Writes the lines of the function's loops."""
        args = self.clause.head.args
        scope, node, value = (*args[1:], args[2]) if len(args) == 3 else args[2:]
        if not isinstance(scope, Var):
            raise NotCompilable
        self.names[scope], self.kinds[scope] = "scope", "scope"
        goals = list(self.clause.body)
        only_first = goals[-1:] == [CUT]
        self.node = node
        self.conjunction(goals[:-1] if only_first else goals)
        if not isinstance(node, Var) or self.kinds.get(node) not in ("scope", *NODE_KINDS):
            raise NotCompilable
        is_read = isinstance(value, Var) and self.kinds.get(value) in ("string", "typed")
        if len(args) == 5 and not is_read and not (isinstance(value, str) and value):
            raise NotCompilable
        reading = f"({self.term(node)}, {self.term(value)})"
        self.emit(f"return [{reading}]" if only_first else f"found.append({reading})")
        return self

    def source(self, name: str) -> str:
        result = "found"
        if not self.is_ordered:
            self.uses["in_document_order"] = in_document_order
            result = f"in_document_order(found, document, repeats={splits(self.clause)})"
        return "\n".join(
            [f"def {name}(scope, document):", "    found = []", *self.lines, f"    return {result}"]
        )

    def conjunction(self, goals: list[Struct]) -> None:
        while goals:
            goal = goals.pop(0)
            if goal.name == NOT and isinstance(inner := goal.args[0], Struct):
                self.require(f"not ({self.condition(inner)})")
            else:
                self.literal(goal, goals)

    def literal(self, goal: Struct, later: list[Struct]) -> None:
        predicate, result = self.predicate(goal), goal.args[-1] if goal.args else None
        if predicate.boolean or not isinstance(result, Var) or result in self.names:
            self.require(self.condition(goal))
            return
        if not self.applies(goal):
            self.require("False")
        css = self.take_css(result, later) if predicate.name in ("inside", "back_from") else ""
        call = self.call(goal, predicate, css)
        name = f"v{len(self.lines)}"
        if result.name != "_":
            self.names[result] = name
        self.kinds[result] = last_kind(predicate)
        if predicate.many:
            is_walk = predicate.has(Trait.IN_ORDER) and result == self.node and not self.loops
            self.is_ordered &= is_walk or predicate.role == "cut"
            answers = f"dict.fromkeys({call})" if predicate.role == "test" else call
            self.emit(f"for {name} in {answers}:")
            self.loops += 1
            if self.loops > DEEPEST_LOOP:
                raise NotCompilable
            return
        self.emit(f"{name} = {call}")
        if predicate.role == "type":
            self.uses["note_typed"] = note_typed
            english = predicate.english.format(*goal.args[1:-1])
            field, text = tuple(map(str, self.clause.head.args[:2])), self.term(goal.args[0])
            self.emit(f"note_typed(document, {field!r}, scope, {text}, {english!r}, {name})")
        is_there = f"{name} is not None"
        if self.kinds[result] == "string":
            self.require(name)
        else:
            self.require(is_there if predicate.role == "step" else f"{is_there} and {name} != ''")

    def condition(self, goal: Struct) -> str:
        predicate = self.predicate(goal)
        if not self.applies(goal):
            return "False"
        call, result = self.call(goal, predicate), goal.args[-1]
        if predicate.role == "type":
            raise NotCompilable
        # Python would take the name li for the string "li", and a run for no node at all.
        kind = self.kinds[result] if isinstance(result, Var) and result in self.names else None
        if kind not in (None, last_kind(predicate)):
            raise NotCompilable
        if predicate.boolean:
            return call
        if result == Var("_"):
            return f"any(True for _ in {call})" if predicate.many else f"{call} not in (None, '')"
        if result == "" and not predicate.many:
            return "False"
        return f"{self.term(result)} {'in' if predicate.many else '=='} {call}"

    def predicate(self, goal: Struct) -> Predicate:
        predicate = VOCABULARY.get(goal.name)
        if predicate is None or predicate.indicator != goal.indicator:
            raise NotCompilable
        return predicate

    def applies(self, goal: Struct) -> bool:
        """Whether its node is of a kind that the predicate takes."""
        predicate = VOCABULARY[goal.name]
        for role, arg in zip(predicate.args[:-1], goal.args, strict=False):
            if not isinstance(arg, Var):
                continue
            kind = self.kinds.get(arg)
            if role == "node" and kind in NODE_KINDS:
                if kind not in predicate.on:
                    return False
            elif kind not in (("scope", "element") if role == "scope" else ("string",)) or (
                role in ("node", "name", "integer")
            ):
                raise NotCompilable
        return True

    def call(self, goal: Struct, predicate: Predicate, css: str = "") -> str:
        args = [self.term(arg) for arg in (goal.args if predicate.boolean else goal.args[:-1])]
        args += ["document"] * predicate.wants_document + [repr(css)] * bool(css)
        self.uses[predicate.function.__name__] = predicate.function
        return f"{predicate.function.__name__}({', '.join(args)})"

    def take_css(self, node: Var, later: list[Struct]) -> str:
        """Move the later goals that CSS can state about the element into a selector."""
        if CUT in later or node.name == "_":
            return ""
        tag, rest = "", ""
        for goal in list(later):
            test = goal.args[0] if goal.name == NOT else goal
            if goal not in later or not isinstance(test, Struct) or test.args[:1] != (node,):
                continue
            predicate, last = self.predicate(test), test.args[-1]
            if predicate.css and is_selectable(predicate, last):
                css = predicate.css(last)
                if test is not goal:
                    rest += f":not({css})"
                elif test.name == "tag" and not tag:
                    tag = css
                else:
                    rest += f":is({css})" if test.name == "tag" else css
                later.remove(goal)
            elif (
                test is goal
                and predicate.combinator
                and isinstance(last, Var)
                and self.is_new(last, goal, later)
                and (other := self.take_css(last, later))
            ):
                rest += f":is({other} {predicate.combinator} *)"
                used = [self.clause.head, *(each for each in later if each is not goal)]
                if not any(last in variables(each) for each in used):
                    later.remove(goal)
        return tag + rest

    def is_new(self, variable: Var, goal: Struct, later: list[Struct]) -> bool:
        earlier = self.clause.body[: self.clause.body.index(goal)]
        return variable not in (*self.names, goal.args[0], *variables(earlier))

    def term(self, term: Term) -> str:
        if isinstance(term, Var) and term in self.names:
            return self.names[term]
        if isinstance(term, str | int):
            return repr(str(term) if isinstance(term, str) else term)
        raise NotCompilable

    def require(self, condition: str) -> None:
        self.emit(f"if not ({condition}): {'continue' if self.loops else 'return found'}")

    def emit(self, line: str) -> None:
        self.lines.append("    " * (self.loops + 1) + line)


def last_kind(predicate: Predicate) -> str:
    """A kind of node, or name, string, integer or typed."""
    if predicate.role == "type":
        return "typed"
    return {"node": predicate.gives, "value": "string"}.get(predicate.args[-1], predicate.args[-1])


def splits(clause: Clause) -> bool:
    """Whether it can read a value twice from one text."""
    return any(unnegated(goal).indicator == "split/3" for goal in clause.body)


def is_selectable(predicate: Predicate, constant: Term) -> bool:
    """CSS ignores the case of a tag or an attribute's name, and the vocabulary does not."""
    is_name = predicate.args[-1] == "name" or predicate.name == "path"
    return is_expressible(predicate, constant) and not (is_name and has_capitals(str(constant)))


@lru_cache(maxsize=1024)
def has_capitals(names: str) -> bool:
    """As they are written, or as the parser spells them in SVG: "clipPath" for "clippath"."""
    markup = "".join(f"<svg><{name} {name}>" for name in names.split("/"))
    spelled = (n for e in parse_fragment(markup).iter_elements() for n in (e.tag, *e.attrs))
    return any(name != name.lower() for name in (names, *spelled))


def is_expressible(predicate: Predicate, constant: Term) -> bool:
    """CSS and XPath have no empty names, nor ones with spaces, NUL or lone surrogates."""
    if isinstance(constant, str):
        names = constant.removeprefix("/").split("/")
        if predicate.name == "path" and constant[:1] != "/" and not 1 < len(names) <= LONGEST_PATH:
            return False
        return constant.isprintable() and " " not in constant and "" not in names
    return isinstance(constant, int) and 0 < constant < 2**31


def compile_clause(clause: Clause) -> CompiledClause:
    namespace: dict[str, Any] = {}
    exec(ClauseCompiler(clause, namespace).compile().source("clause"), namespace)
    function: CompiledClause = namespace["clause"]
    return function
