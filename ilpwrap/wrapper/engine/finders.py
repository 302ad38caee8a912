"""How a plan's nodes are found: from the few that can pass its later tests."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile

from turbohtml import Element, Text

from ilpwrap.logic.terms import Struct, Term, Var
from ilpwrap.page.css import css_name, css_string
from ilpwrap.page.embedded import json_with_key
from ilpwrap.vocabulary.predicate import Predicate, Trait
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.engine import text_search
from ilpwrap.wrapper.engine.plan import Plan, Step
from ilpwrap.wrapper.engine.scopes import flattened
from ilpwrap.wrapper.engine.selectors import is_selectable, take_css


def tests_after(plan: Plan, step: Step) -> list[Step]:
    """The steps that may be tried early: none after a typed reading, whose misfits count."""
    later = plan.steps[plan.steps.index(step) + 1 :]
    untyped = takewhile(lambda each: each.predicate.role != "type", later)
    return [each for each in untyped if each.action != "negation" and each.code != "False"]


class Finder:
    """The step of a generator. The tests that its code makes are taken out of the plan."""

    def __init__(self, plan: Plan, step: Step) -> None:
        self.plan, self.step = plan, step
        self.node = step.goal.args[-1]
        self.css = step.css + (self.loose_css(self.node) if step.goal.name == "inside" else "")

    @property
    def tests(self) -> list[Step]:
        return tests_after(self.plan, self.step)

    def search_code(self) -> str:
        """Return the code that searches all the scopes, which are named `within`."""
        plan, goal = self.plan, self.step.goal
        if goal.name == "json_inside":
            key, source = self.take_test("key"), plan.term(goal.args[1])
            code = self.step.code
            if key:
                code = plan.use(json_with_key, "scope", source, key, "document")
            return plan.use(flattened, f"[{code} for scope in within.scopes]")
        clue, css = self.clue(), self.css or "*"
        kind: type = Element
        if goal.name == "text_inside":
            kind, css = Text, self.parent_css() or "*"
        elif column := self.take_column():
            return f"within.column({column}, {css!r})"
        if clue:
            plan.uses[kind.__name__] = kind
            return f"within.near({kind.__name__}, {css!r}, {clue!r})"
        return f"within.{'texts' if kind is Text else 'elements'}({css!r})"

    def loose_css(self, element: Term) -> str:
        """What an element must match to pass the tests that CSS cannot state exactly."""
        css = ""
        for test in self.tests:
            (node, *_, constant), loose = test.goal.args, test.predicate.loose_css
            if node != element or not loose or not isinstance(constant, str):
                continue
            piece = text_search.spelled_piece(constant)
            name = test.goal.args[1] if len(test.goal.args) == 3 else "id"
            is_name = isinstance(name, str) and is_selectable(VOCABULARY["tag"], name)
            if piece and piece.isprintable() and is_name:
                css += loose.format(css_string(piece), css_name(str(name)))
        return css

    def drop(self, goal: Struct) -> None:
        self.plan.steps.remove(next(test for test in self.tests if test.goal == goal))

    def take_column(self) -> str:
        return self.take_test("column") or self.take_test("column_number")

    def take_test(self, name: str) -> str:
        """Remove a test of the node that has a constant, and give the constant's code."""
        for goal in (test.goal for test in self.tests):
            if (goal.name, goal.args[0]) == (name, self.node) and type(goal.args[1]) is not Var:
                self.drop(goal)
                return self.plan.term(goal.args[1])
        return ""

    def relatives(self) -> dict[Term, tuple[str, ...]]:
        """The steps from the node to each relative that the clause names."""
        ways: dict[Term, tuple[str, ...]] = {self.node: ()}
        for goal in (test.goal for test in self.tests if test.predicate.role == "step"):
            if goal.args[0] in ways and goal.args[1] != Var("_"):
                ways.setdefault(goal.args[1], (*ways[goal.args[0]], goal.name))
        return ways

    def clue(self) -> text_search.Clue | None:
        ways = self.relatives()
        clues = [
            clue
            for test in self.tests
            if test.goal.args[0] in ways and isinstance(constant := test.goal.args[1], str)
            if (clue := clue_for(test.predicate, constant, ways[test.goal.args[0]]))
            if text_search.spelled_piece(constant)
        ]
        self.plan.uses["Clue"] = text_search.Clue
        return min(clues, key=lambda clue: clue.is_distant, default=None)

    def parent_css(self) -> str:
        """What the parent of a text that passes the tests must match."""
        goals = [test.goal for test in self.tests]
        above = next((v for v, way in self.relatives().items() if way == ("parent",)), None)
        bound = [each for each in (self.plan.scope, self.node) if isinstance(each, Var)]
        css = take_css(self.plan.clause, above, list(goals), bound) if type(above) is Var else ""
        css += self.loose_css(above) if above else ""
        for goal in goals:
            if (goal.name, goal.args[0]) == ("under_stem", self.node) and stem_css(goal.args[1]):
                css += ":is({0}, {0} *)".format(stem_css(goal.args[1]))
            if goal.name in ("under_id", "under_class") and goal.args[0] == self.node:
                own = VOCABULARY[goal.name.removeprefix("under_")]
                if own.css and is_selectable(own, goal.args[1]):
                    css += ":is({0}, {0} *)".format(own.css(goal.args[1]))
        return css


def stem_css(stem: Term) -> str:
    """What each element with that stem matches."""
    is_plain = isinstance(stem, str) and is_selectable(VOCABULARY["id"], stem)
    return ":is([class*={0}],[id*={0}])".format(css_string(str(stem))) if is_plain else ""


def clue_for(test: Predicate, constant: str, steps: Iterable[str]) -> text_search.Clue | None:
    if test.near is None:
        return None
    return text_search.Clue(test.near, str(constant), test.has(Trait.CUE), tuple(map(str, steps)))
