"""The XPaths that a person might write for a clause. Only pages can tell which of them are right.

Each test of the clause stays, in a plainer form. A label, a parent or an ancestor leads the way
to the node, as in //th[normalize-space()='UPC']/following-sibling::td[1].
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

from ilpwrap.exporting.selectors import POSITIONS, Selector, constants, lxml_form
from ilpwrap.logic.terms import Clause, Struct, Term, Var, unnegated
from ilpwrap.vocabulary.facts import predicate_of
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.vocabulary.xpaths import short_equal, xpath_string, xpath_tag

MOST_FORMS = 24  # of one node's step
ANCESTOR = re.compile(r"ancestor::(.*)", re.S)
HEADER_ROWS = ("../../tr[1]", "../../../thead/tr", "../../../tr[1]")  # from a cell

# The steps that select an element which shows just this cue.
CueSteps = Callable[[str], list[str]]


class ShortPaths:
    """For a clause that has a full XPath."""

    def __init__(self, clause: Clause, cue_steps: CueSteps) -> None:
        self.selector, self.cue_steps = Selector(clause), cue_steps
        self.goals = self.selector.goals[1:]

    def from_scope(self, is_page: bool) -> list[str]:
        """The shortest first."""
        selector = self.selector
        is_counted = any(unnegated(goal).args[0] == selector.scope for goal in self.goals)
        if selector.generator not in ("inside", "text_inside") or is_counted:
            return []
        starts = ("//",) if is_page else (".//", "self::", "descendant-or-self::")
        paths = sorted(dict.fromkeys(self.paths(selector.node)), key=rank)
        return [start + path for path in paths for start in starts]

    def paths(self, node: Term) -> Iterator[str]:
        """Each starts with a step, and ends at the node."""
        name, tests = self.name(node), self.tests(node)
        for test in tests:
            others = [each for each in tests if each is not test]
            for way, is_child in self.ways(test, name):
                yield from (way + rest for rest in self.conditions(others, name, is_child))
        yield from (name + rest for rest in self.conditions(tests, name, is_child=True))

    def name(self, node: Term) -> str:
        if node == self.selector.node and self.selector.generator == "text_inside":
            return "text()"
        return xpath_tag(tag) if (tag := self.selector.tag_of(node)) else "*"

    def tests(self, node: Term) -> list[Struct]:
        return [g for g in self.goals if unnegated(g).args[0] == node and g.name != "tag"]

    def ways(self, test: Struct, name: str) -> Iterator[tuple[str, bool]]:
        """Paths to a node so named that make the test. With whether they end in a child's step."""
        predicate = predicate_of(test)
        if predicate is None or test.args[-1] == Var("_"):
            return
        if test.name == "parent":
            yield from ((f"{path}/{name}", True) for path in self.paths(test.args[1]))
        elif test.name == "previous":
            yield from ((f"{path}/{following(name)}", False) for path in self.paths(test.args[1]))
        elif test.name == "column":
            cells = [f"td[count({h} | {h}/preceding-sibling::*)]" for h in self.headers(test)]
            ending = "" if name == "td" else f"//{name}"
            yield from ((cell + ending, bool(ending)) for cell in cells)
        elif predicate.near in ("after", "row", "caption", "heading") or test.name == "under_label":
            yield from self.after_cue(str(test.args[1]), name)
        elif predicate.role == "test":
            above = map(ANCESTOR.fullmatch, self.forms(test, name))
            yield from ((f"{found[1]}//{name}", True) for found in above if found)

    def headers(self, test: Struct) -> list[str]:
        return [f"{row}/{cue}" for cue in self.cue_steps(str(test.args[1])) for row in HEADER_ROWS]

    def after_cue(self, cue: str, name: str) -> Iterator[tuple[str, bool]]:
        for step in self.cue_steps(cue):
            yield f"{step}/{following(name)}", False
            yield f"{step}/following-sibling::*[1]//{name}", True
        for tag in ("li", "p", "td", "div", "span"):
            yield f"{tag}[starts-with(normalize-space(), {xpath_string(cue)})]/{name}", True

    def conditions(self, tests: Sequence[Struct], name: str, is_child: bool) -> Iterator[str]:
        """A child's place among its siblings is a number, if it comes before all other tests."""
        place = next((test for test in tests if test.name in POSITIONS and is_child), None)
        forms = [self.forms(test, name) for test in tests if test is not place]
        start = numbered(place, name) if place else ""
        for chosen in islice(product(*forms), MOST_FORMS):
            yield start + "".join(f"[{each}]" for each in chosen)

    def forms(self, test: Struct, name: str) -> list[str]:
        """The ways to write a test as a condition."""
        literal = unnegated(test)
        predicate = VOCABULARY[literal.name]
        if test is not literal:
            return [f"not({each})" for each in self.forms(literal, name)]
        if predicate.role == "step" and predicate.xpath:
            other = literal.args[1]
            tag, tests = self.name(other), self.tests(other)
            step = predicate.xpath() + f"[self::{tag}]" * (tag != "*")
            step = f"parent::{tag}" if literal.name == "parent" else step
            return [step + rest for rest in self.conditions(tests, tag, is_child=False)]
        if literal.name in ("attribute", "text"):
            *names, value = constants(literal)
            return short_equal(lxml_form("attribute", *names) if names else ".", value)
        tag = self.selector.tag_of(literal.args[0])
        full = self.selector.condition(literal, tag, is_text=name == "text()")
        return [*(predicate.short(*constants(literal)) if predicate.short else ()), full]


def following(name: str) -> str:
    """The next sibling if it is so named, and never a later one, which would be a neighbour's."""
    is_next = name in ("*", "td", "text()")
    return f"following-sibling::{name}[1]" if is_next else f"following-sibling::*[1]/self::{name}"


def numbered(place: Struct, name: str) -> str:
    [number] = constants(place)
    from_end = "last()" + f" - {number - 1}" * (number > 1)
    shown = "[normalize-space()]" * (name == "text()")
    return f"{shown}[{number if place.name == 'position' else from_end}]"


def rank(path: str) -> tuple[int, int]:
    """A test for a part of a text lets more through, on pages that were not seen."""
    return ("re:test" in path) * 100 + path.count("contains(") + path.count("starts-with("), len(
        path
    )
