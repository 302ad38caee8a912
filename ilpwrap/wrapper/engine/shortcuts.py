"""Quicker code for a plan's steps. What the plan reads stays the same."""

from __future__ import annotations

from ilpwrap.logic.terms import Struct, Term, Var
from ilpwrap.page.css import css_name, css_string
from ilpwrap.page.nodes import HIDDEN
from ilpwrap.page.tree import MARKER, url_of
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.engine import columnar, text_search
from ilpwrap.wrapper.engine.apart import may_be_set_apart
from ilpwrap.wrapper.engine.finders import Finder, stem_css, tests_after
from ilpwrap.wrapper.engine.plan import Plan, Step
from ilpwrap.wrapper.engine.selectors import is_selectable

SEARCHES = ("inside", "text_inside", "json_inside")


def is_one_search(plan: Plan) -> bool:
    """Return whether it searches its scope for nodes, and gives all their readings in order."""
    if not plan.steps or not plan.is_ordered or plan.only_first or reads_nothing(plan):
        return False
    first = plan.steps[0]
    is_search = first.action == "each" and first.goal.name in SEARCHES
    return is_search and first.goal.args[0] == plan.scope and first.goal.args[-1] == plan.node


def reads_nothing(plan: Plan) -> bool:
    """Return whether a test cannot hold. The nodes of such a plan may be of any kind."""
    return any(step.code == "False" and step.action == "test" for step in plan.steps)


def quickened(plan: Plan) -> Plan:
    """Change the plan, which is then for `column_lines` alone."""
    if reads_nothing(plan):
        return plan
    if is_one_search(plan):
        first = plan.steps[0]
        first.column, first.action = Finder(plan, first).search_code(), "search"
    for step in list(plan.steps):
        if step.action == "search" or step.code == "False":
            continue
        step.column = column_code(plan, step)
        if step.action in ("test", "negation"):
            step.code = testing(plan, step)
        if step.action != "negation" and (quick := sieve(plan, step)):
            plan.steps.insert(plan.steps.index(step), quick)
    return plan


def sieve(plan: Plan, step: Step) -> Step | None:
    """Return a quick test that most nodes fail, to go ahead of the step itself."""
    goal = step.goal
    if goal.name == "set_apart":
        column = plan.use(may_be_set_apart, f"{plan.term(goal.args[0])}s", "document")
        return Step("test", goal, step.predicate, "", column=column)
    code = glance(plan, step)
    return Step("test", goal, step.predicate, code) if code else None


def column_code(plan: Plan, step: Step) -> str:
    """Return the code that takes the step for all rows at once, if there is any."""
    subject = step.goal.args[0]
    if not isinstance(subject, Var) or subject == plan.scope:
        return ""
    column, kind = f"{plan.term(subject)}s", plan.kinds[subject]
    if step.action in ("test", "negation"):
        is_constant = all(isinstance(arg, str) for arg in step.goal.args[1:])
        return column_test(plan, step, column, kind) if is_constant else ""
    if step.goal.name != "text":
        return ""
    tags = [g.args[-1] for g in plan.clause.body if g.name == "tag" and g.args[0] == subject]
    is_shown = any(isinstance(tag, str) and tag not in HIDDEN for tag in tags)
    return plan.use(columnar.shown_texts_of, column) if is_shown else ""


def column_test(plan: Plan, step: Step, column: str, kind: str) -> str:
    goal, predicate, constant = step.goal, step.predicate, step.goal.args[-1]
    if goal.name == "has_shape":
        return plan.use(columnar.have_shape, column, plan.term(constant))
    if kind == "element" and predicate.css and is_selectable(predicate, constant):
        return plan.use(columnar.match, column, repr(predicate.css(constant)))
    sure = ""  # the code of flags that are true only where the test holds
    if goal.name == "under_stem" and (css := stem_css(constant)):
        sure = plan.use(columnar.are_under_stem, column, plan.term(constant), repr(css))
    elif css := ancestor_css(goal):
        if kind == "text":
            sure = plan.use(columnar.nearest, column, repr(css))
        else:
            sure = plan.use(columnar.match, column, repr(f"{css} *"))
    plain = f"lambda {plan.term(goal.args[0])}: {step.code}"
    return plan.use(columnar.or_else, sure, plain, column) if sure else ""


def ancestor_css(goal: Struct) -> str:
    """Return what only an ancestor matches that makes the test hold."""
    constant = goal.args[-1]
    if goal.name == "under_marker":
        return marker_css(goal.args[1], str(constant))
    if goal.name in ("under_class", "under_id"):
        own = VOCABULARY[goal.name.removeprefix("under_")]
        return own.css(constant) if own.css and is_selectable(own, constant) else ""
    return ""


def glance(plan: Plan, step: Step) -> str:
    """Return the code of a look for a cut's delimiter, as the text of a large element is dear."""
    node, last = step.goal.args[0], step.goal.args[-1]
    if step.goal.name != "text" or plan.kinds.get(node) != "element" or type(last) is not Var:
        return ""
    cuts = (cut for cut in tests_after(plan, step) if cut.goal.args[0] == last != Var("_"))
    parts = (cut.goal.args[at] for cut in cuts for at in cut.predicate.needs)
    pieces = (piece for part in parts if isinstance(part, str) for piece in part.split())
    piece = max(pieces, key=len, default="")
    return plan.use(text_search.may_show, plan.term(node), repr(piece)) if len(piece) > 2 else ""


def testing(plan: Plan, step: Step) -> str:
    node, word = step.goal.args[0], step.goal.args[-1]
    if step.goal.name == "url_word" and isinstance(word, str) and word.isalpha():
        search = plan.use(text_search.word_search, plan.term(word))
        return f"{search}({plan.use(url_of, plan.term(node))})"
    return step.code


def marker_css(name: Term, value: str) -> str:
    """What only an element with that marker matches."""
    is_marker = isinstance(name, str) and MARKER.fullmatch(name)
    is_plain = all(is_selectable(VOCABULARY[p], c) for p, c in (("tag", name), ("id", value)))
    return f"[{css_name(str(name))}={css_string(value)} s]" if is_marker and is_plain else ""
