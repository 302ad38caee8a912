"""Quicker code for a plan's steps. What the plan reads stays the same."""

from __future__ import annotations

from turbohtml import Element

from ilpwrap.logic.terms import Term, Var
from ilpwrap.page.css import css_name, css_string
from ilpwrap.page.cues import first_text
from ilpwrap.page.nodes import HIDDEN
from ilpwrap.page.texts import collapse, nested_text
from ilpwrap.page.tree import MARKER, url_of
from ilpwrap.vocabulary.facts import predicate_of
from ilpwrap.vocabulary.predicate import Trait
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.engine import glances, text_search
from ilpwrap.wrapper.engine.finders import Finder, Searches, stem_css, tests_after
from ilpwrap.wrapper.engine.plan import Plan, Step
from ilpwrap.wrapper.engine.selectors import is_selectable

NESTING = ("div", "table", "tr", "td", "li", "ul", "section")


def quickened(plan: Plan, searches: Searches | None = None) -> Plan:
    """Changes the plan. With `searches`, its first search is noted there for the caller."""
    if any(step.code == "False" and step.action == "test" for step in plan.steps):
        return plan  # it reads nothing, and its nodes may be of any kind
    for step in list(plan.steps):
        if step not in plan.steps or step.code == "False":
            continue
        if step.action == "each":
            step.code = finding(plan, step, searches)
        else:
            step.code = reading(plan, step) if step.action == "one" else testing(plan, step)
        if step.action != "negation" and (code := glance(plan, step)):
            plan.steps.insert(plan.steps.index(step), Step("test", step.goal, step.predicate, code))
    return plan


def finding(plan: Plan, step: Step, searches: Searches | None) -> str:
    goal = step.goal
    if goal.name == "under_label":
        return plan.use(glances.by_parent, goal.name, plan.term(goal.args[0]), "document")
    if goal.name not in ("inside", "text_inside", "json_inside") or goal.args[-1] == Var("_"):
        return step.code
    finder, is_first = Finder(plan, step), step is plan.steps[0] and goal.args[0] == plan.scope
    if searches is not None and is_first and goal.name != "json_inside":
        return searches.setdefault(finder.in_all_scopes(), f"nodes{len(searches)}")
    return finder.in_one_scope()


def glance(plan: Plan, step: Step) -> str:
    """A quick look that most nodes fail, ahead of the step itself."""
    node, last = step.goal.args[0], step.goal.args[-1]
    if step.goal.name == "text" and plan.kinds.get(node) == "element" and type(last) is Var:
        # The text of a large element is dear, and most lack the delimiter that is looked for.
        cuts = (cut for cut in tests_after(plan, step) if cut.goal.args[0] == last != Var("_"))
        parts = (cut.goal.args[at] for cut in cuts for at in cut.predicate.needs)
        pieces = (piece for part in parts if isinstance(part, str) for piece in part.split())
        piece = max(pieces, key=len, default="")
        return plan.use(glances.may_show, plan.term(node), repr(piece)) * (len(piece) > 2)
    if not isinstance(last, str) or not (piece := text_search.spelled_piece(last)):
        return ""
    if step.predicate.near == "starts":
        return f"{piece!r} in {plan.term(node)}.text"
    if step.predicate.near == "after":
        return plan.use(glances.may_follow, plan.term(node), repr(piece))
    return ""


def testing(plan: Plan, step: Step) -> str:
    goal, plain, constant = step.goal, step.code, step.goal.args[-1]
    if not isinstance(constant, str):
        return plain
    node = plan.term(goal.args[0])
    if goal.name == "url_word" and constant.isalpha():
        search = plan.use(glances.word_search, plan.term(constant))
        return f"{search}({plan.use(url_of, node)})"
    if goal.name == "first_words" and constant.split(" ") == (start := constant.split()[:3]):
        size = len(start)
        return f"{plan.use(first_text, node)}.split(None, {size})[:{size}] == {start!r}"
    if goal.name == "attribute" and constant and constant == collapse(constant):
        return f"{node}.attr({plan.term(goal.args[1])}) == {plan.term(constant)} or {plain}"
    if goal.name == "under_marker" and (css := marker_css(goal.args[1], constant)):
        return f"{node}.parent.closest({css!r}) or {plain}"
    if goal.name == "under_stem" and (css := stem_css(constant)):
        return plan.use(glances.is_under_stem, node, plan.term(constant), repr(css))
    if goal.name == "under_label":
        labels = plan.use(glances.by_parent, goal.name, node, "document")
        return f"{plan.term(constant)} in {labels}"
    return plain


def reading(plan: Plan, step: Step) -> str:
    node = step.goal.args[0]
    name, kind = plan.term(node), plan.kinds.get(node)
    if step.goal.name == "parent":
        plan.uses["Element"] = Element
        return f"(above if type(above := {name}.parent) is Element else None)"
    if step.goal.name != "text":
        return step.code
    if kind == "text":
        return plan.use(collapse, f"{name}.data")
    tests = [goal for goal in plan.clause.body if goal.args[:1] == (node,)]
    tags = [goal.args[-1] for goal in tests if goal.name == "tag"]
    if kind != "element" or not any(isinstance(tag, str) and tag not in HIDDEN for tag in tags):
        return step.code
    is_identified = any(
        each.has(Trait.IDENTIFIES) for each in filter(None, map(predicate_of, tests))
    )
    if any(tag in NESTING for tag in tags) and not is_identified:  # it may read one inside another
        nested = plan.use(glances.block_text, name, "document")
    else:
        nested = plan.use(nested_text, name)
    return f"({nested} if {name}.select_one('*') else {plan.use(collapse, f'{name}.text')})"


def marker_css(name: Term, value: str) -> str:
    """What only an element with that marker matches."""
    is_marker = isinstance(name, str) and MARKER.fullmatch(name)
    is_plain = all(is_selectable(VOCABULARY[p], c) for p, c in (("tag", name), ("id", value)))
    return f"[{css_name(str(name))}={css_string(value)} s]" if is_marker and is_plain else ""
