"""The clause compiler, taught to start from the few nodes that can pass a clause's tests."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import takewhile

from turbohtml import Element

from ilpwrap.logic.terms import Clause, Struct, Term, Var, variables
from ilpwrap.page.css import css_name, css_string
from ilpwrap.page.cues import first_text
from ilpwrap.page.embedded import json_with_key
from ilpwrap.page.nodes import HIDDEN
from ilpwrap.page.tables import in_column
from ilpwrap.page.texts import collapse, nested_text
from ilpwrap.page.tree import LAST_NTH, MARKER, url_of
from ilpwrap.vocabulary.facts import predicate_of
from ilpwrap.vocabulary.predicate import Predicate, Trait
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.engine import text_search
from ilpwrap.wrapper.engine.clause import ClauseCompiler, is_selectable

NESTING = ("div", "table", "tr", "td", "li", "ul", "section")

# The searches that are made in all scopes at once, each with the variable for one scope's nodes.
Searches = dict[str, str]


class QuickCompiler(ClauseCompiler):
    def __init__(
        self,
        clause: Clause,
        uses: dict[str, Callable[..., object]],
        searches: Searches | None = None,
    ) -> None:
        """With `searches`, the clause's first search is left to the caller, and noted there."""
        super().__init__(clause, uses)
        self.searches = searches

    def literal(self, goal: Struct, later: list[Struct]) -> None:
        self.later = later
        if goal.indicator == "text/2" and self.kinds.get(goal.args[0]) == "element":  # type: ignore[arg-type]
            self.skip_unless_shown(goal)
        elif self.predicate(goal).near in ("after", "starts"):
            self.glance(goal)
        super().literal(goal, later)

    def glance(self, goal: Struct) -> None:
        """A quick look that most nodes fail, ahead of the test itself."""
        node, quoted = goal.args
        piece = text_search.spelled_piece(quoted) if isinstance(quoted, str) else ""
        if not piece or not self.applies(goal):
            return
        if self.predicate(goal).near == "starts":
            self.require(f"{piece!r} in {self.term(node)}.text")
        else:
            self.require(self.use(text_search.may_follow, self.term(node), repr(piece)))

    def condition(self, goal: Struct) -> str:
        plain, constant = super().condition(goal), goal.args[-1]
        if plain == "False" or not isinstance(constant, str):
            return plain
        node = self.term(goal.args[0])
        if goal.name == "url_word" and constant.isalpha():
            search = self.use(text_search.word_search, self.term(constant))
            return f"{search}({self.use(url_of, node)})"
        if goal.name == "first_words" and constant.split(" ") == (start := constant.split()[:3]):
            size = len(start)
            return f"{self.use(first_text, node)}.split(None, {size})[:{size}] == {start!r}"
        if goal.name == "attribute" and constant and constant == collapse(constant):
            return f"{node}.attr({self.term(goal.args[1])}) == {self.term(constant)} or {plain}"
        if goal.name == "under_marker" and (css := marker_css(goal.args[1], constant)):
            return f"{node}.parent.closest({css!r}) or {plain}"
        return plain

    def tests(self, later: list[Struct]) -> list[Struct]:
        """The goals that may be tried early: none after a typed reading, whose misfits count."""
        known = takewhile(
            lambda g: g.name not in VOCABULARY or VOCABULARY[g.name].role != "type", later
        )
        return [
            g for g in known if g.name in VOCABULARY and VOCABULARY[g.name].indicator == g.indicator
        ]

    def use(self, function: Callable[..., object], *args: str) -> str:
        self.uses[function.__name__] = function
        return f"{function.__name__}({', '.join(args)})"

    def skip_unless_shown(self, goal: Struct) -> None:
        """The text of a large element is dear, and most lack the delimiter that is looked for."""
        node, text = goal.args
        cuts = (cut for cut in self.tests(self.later) if cut.args[0] == text != Var("_"))
        parts = (cut.args[at] for cut in cuts for at in VOCABULARY[cut.name].needs)
        pieces = (piece for part in parts if isinstance(part, str) for piece in part.split())
        if isinstance(text, Var) and len(piece := max(pieces, key=len, default="")) > 2:
            self.require(self.use(text_search.may_show, self.term(node), repr(piece)))

    def take_css(self, node: Var, later: list[Struct]) -> str:
        css = super().take_css(node, later)
        for goal in self.tests(later) if node.name != "_" else ():
            constant = goal.args[-1]
            if goal.args[0] != node or not isinstance(constant, str):
                continue
            loose = VOCABULARY[goal.name].loose_css
            if loose and (piece := text_search.spelled_piece(constant)).isprintable():
                name = goal.args[1] if len(goal.args) == 3 else "id"
                if piece and isinstance(name, str) and is_selectable(VOCABULARY["tag"], name):
                    css += loose.format(css_string(piece), css_name(name))
        return css

    def call(self, goal: Struct, predicate: Predicate, css: str = "") -> str:
        plain, node = super().call(goal, predicate, css), goal.args[-1]
        if goal.name == "text":
            return self.text_call(goal.args[0], plain)
        if goal.name == "parent":
            self.uses["Element"] = Element
            return (
                f"(above if type(above := {self.term(goal.args[0])}.parent) is Element else None)"
            )
        if goal.name == "under_label":
            return self.use(text_search.by_parent, goal.name, self.term(goal.args[0]), "document")
        is_new = isinstance(node, Var) and node not in self.names and node.name != "_"
        if not predicate.has(Trait.IN_ORDER) or not is_new:
            return plain
        assert isinstance(node, Var)
        scope, clue = self.term(goal.args[0]), self.clue(node)
        is_first = not self.lines and scope == "scope"
        if self.searches is not None and is_first and goal.name != "json_inside":
            search = self.search(goal, node, css or "*")
            if clue and (clue.near, clue.steps) == ("caption", ()):
                self.later.remove(Struct("caption", (node, clue.constant)))
                search = f"only_near(each.{search}, {clue!r})"
            elif clue and clue.near not in ("starts", "holds"):
                search = f"near(each.{search}, {clue!r})"
            return self.searches.setdefault(search, f"nodes{len(self.searches)}")
        if goal.name == "json_inside":
            key = self.take_test(node, "key")
            source = self.term(goal.args[1])
            return self.use(json_with_key, scope, source, key, "document") if key else plain
        if goal.name == "text_inside":
            css = self.parent_css(node)
            if clue:
                return self.use(
                    text_search.texts_near, scope, repr(css or "*"), repr(clue), "document"
                )
            return self.use(text_search.texts_of, scope, repr(css)) if css else plain
        if column := self.take_column(node):
            return self.use(in_column, scope, column, repr(css or "*"), "document")
        if css:
            self.uses["Element"] = Element
            is_simple = f"type({scope}) is Element and not {scope}.matches({css!r})"
            plain = f"({scope}.select({css!r}) if {is_simple} else {plain})"
        return (
            self.use(text_search.elements_near, scope, plain, repr(clue), "document")
            if clue
            else plain
        )

    def text_call(self, node: Term, plain: str) -> str:
        name = self.term(node)
        if isinstance(node, Var) and self.kinds.get(node) == "text":
            return self.use(collapse, f"{name}.data")
        if not self.is_shown_element(node):
            return plain
        if self.is_nesting(node):
            nested = self.use(text_search.block_text, name, "document")
        else:
            nested = self.use(nested_text, name)
        leaf = self.use(collapse, f"{name}.text")
        return f"({nested} if {name}.select_one('*') else {leaf})"

    def search(self, goal: Struct, node: Var, css: str) -> str:
        """The call of a method of `Scopes` that stands for the goal."""
        if goal.name == "text_inside":
            css = self.parent_css(node)
            self.drop_parent_tag(node)
            return f"texts({css or '*'!r})"
        if column := self.take_column(node):
            return f"column({column}, {css!r})"
        for test in self.tests(self.later) if css.isalnum() else ():
            number = test.args[-1]
            is_nth = test.name == "nth" and test.args[:2] == goal.args
            if is_nth and isinstance(number, int) and 0 < number <= LAST_NTH:
                self.later.remove(test)
                return f"nth({css!r}, {number})"
        return f"elements({css!r})"

    def drop_parent_tag(self, node: Var) -> None:
        """Where a text's parent is only asked for its tag, the search has made the test."""
        match self.later:
            case [Struct("parent", (child, Var() as above)), Struct("tag", (of, str(tag))), *rest]:
                is_alone = above not in (Var("_"), *variables((self.clause.head, *rest)))
                is_own = (child, of) == (node, above)
                if is_own and is_alone and is_selectable(VOCABULARY["tag"], tag):
                    del self.later[:2]

    def is_shown_element(self, node: Term) -> bool:
        tags = [g.args[-1] for g in self.clause.body if (g.name, g.args[:1]) == ("tag", (node,))]
        is_element = isinstance(node, Var) and self.kinds.get(node) == "element"
        return is_element and any(isinstance(tag, str) and tag not in HIDDEN for tag in tags)

    def take_column(self, node: Var) -> str:
        return self.take_test(node, "column") or self.take_test(node, "column_number")

    def is_nesting(self, node: Term) -> bool:
        """Whether it is a block of which the clause may read several, one inside another."""
        tests = [goal for goal in self.clause.body if goal.args[:1] == (node,)]
        is_block = any(goal.name == "tag" and goal.args[1] in NESTING for goal in tests)
        return is_block and not any(
            each.has(Trait.IDENTIFIES) for each in filter(None, map(predicate_of, tests))
        )

    def take_test(self, node: Var, name: str) -> str:
        """Remove a test of the node that has a constant, and give the constant's source."""
        for goal in self.tests(self.later):
            if (goal.name, goal.args[0]) == (name, node) and isinstance(goal.args[1], str | int):
                self.later.remove(goal)
                return self.term(goal.args[1])
        return ""

    def relatives(self, node: Var) -> dict[Term, tuple[str, ...]]:
        """The steps from the node to each relative that the clause names."""
        ways: dict[Term, tuple[str, ...]] = {node: ()}
        for goal in self.tests(self.later):
            if (
                VOCABULARY[goal.name].role == "step"
                and goal.args[0] in ways
                and goal.args[1] != Var("_")
            ):
                ways.setdefault(goal.args[1], (*ways[goal.args[0]], goal.name))
        return ways

    def clue(self, node: Var) -> text_search.Clue | None:
        ways = self.relatives(node)
        clues = [
            clue
            for goal in self.tests(self.later)
            if goal.args[0] in ways and isinstance(constant := goal.args[1], str)
            if (clue := clue_for(VOCABULARY[goal.name], constant, ways[goal.args[0]]))
            if text_search.spelled_piece(constant)
        ]
        self.uses["Clue"] = text_search.Clue
        return min(clues, key=lambda clue: clue.is_distant, default=None)

    def parent_css(self, node: Var) -> str:
        """What the parent of a text that passes the tests must match."""
        tests = self.tests(self.later)
        above = next((v for v, way in self.relatives(node).items() if way == ("parent",)), None)
        css = self.take_css(above, list(tests)) if isinstance(above, Var) else ""
        for goal in tests:
            if goal.name in ("under_id", "under_class") and goal.args[0] == node:
                own = VOCABULARY[goal.name.removeprefix("under_")]
                if own.css and is_selectable(own, goal.args[1]):
                    css += ":is({0}, {0} *)".format(own.css(goal.args[1]))
        return css


def clue_for(test: Predicate, constant: str, steps: Iterable[str]) -> text_search.Clue | None:
    if test.near is None:
        return None
    return text_search.Clue(test.near, str(constant), test.has(Trait.CUE), tuple(map(str, steps)))


def marker_css(name: Term, value: str) -> str:
    """What only an element with that marker matches."""
    is_marker = isinstance(name, str) and MARKER.fullmatch(name)
    is_plain = all(is_selectable(VOCABULARY[p], c) for p, c in (("tag", name), ("id", value)))
    return f"[{css_name(str(name))}={css_string(value)} s]" if is_marker and is_plain else ""
