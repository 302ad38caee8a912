"""A plan as Python: the loops around its steps.

A clause's function takes a scope and a document, and gives each (node, value) that it reads.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ilpwrap.logic.terms import Clause, Struct, unnegated
from ilpwrap.page.document import Document
from ilpwrap.page.nodes import Scope
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.engine.combine import Output, in_document_order
from ilpwrap.wrapper.engine.plan import Plan, Step, last_kind, plan_of
from ilpwrap.wrapper.engine.verdicts import note_misfit

CompiledClause = Callable[[Scope, Document], Output]


def loop_lines(plan: Plan, ending: str) -> list[str]:
    """The ending is run for each reading, and takes its `{node}` and `{value}`."""
    lines, depth = [], 0
    for step in plan.steps:
        failing = "continue" if depth else "return found"
        lines += ["    " * depth + line for line in step_lines(plan, step, failing)]
        depth += step.action == "each"
    node, value = plan.term(plan.node), plan.term(plan.value)
    return [*lines, "    " * depth + ending.format(node=node, value=value)]


def step_lines(plan: Plan, step: Step, failing: str) -> Iterator[str]:
    goal, predicate, code, name = step.goal, step.predicate, step.code, step.target
    match step.action:
        case "test":
            yield f"if not ({code}): {failing}"
        case "parse":
            yield "if scope is None: scope = document.root"
        case "negation":
            yield f"if {code}: {failing}"
        case "each":
            yield f"for {name} in {f'dict.fromkeys({code})' if predicate.role == 'test' else code}:"
        case "one":
            yield f"{name} = {code}"
            if predicate.role == "type":
                field = tuple(map(str, plan.clause.head.args[:2]))
                why, text = misfit(goal), plan.term(goal.args[0])
                noted = plan.use(note_misfit, "document", repr(field), "scope", text, repr(why))
                yield f"if {name} is None: {noted}"
            if last_kind(predicate) == "string":
                yield f"if not {name}: {failing}"
            else:
                is_blank = "" if predicate.role == "step" else f" or {name} == ''"
                yield f"if {name} is None{is_blank}: {failing}"


def misfit(goal: Struct) -> str:
    """Return why a typed reading left a text out."""
    return f"cannot be read {VOCABULARY[goal.name].english.format(*goal.args[1:])}"


def function_lines(plan: Plan) -> list[str]:
    ending = "return [({node}, {value})]" if plan.only_first else "found.append(({node}, {value}))"
    result = "found"
    if not plan.is_ordered:
        result = plan.use(
            in_document_order, result, "document", f"repeats={may_repeat(plan.clause)}"
        )
    return ["found = []", *loop_lines(plan, ending), f"return {result}"]


def may_repeat(clause: Clause) -> bool:
    """Whether it can read a value twice from one text."""
    return any(unnegated(goal).indicator == "split/3" for goal in clause.body)


def compile_clause(clause: Clause) -> CompiledClause:
    """Return the clause's function, with no shortcuts. Raises NotCompilable."""
    plan = plan_of(clause)
    source = "\n    ".join(["def clause(scope, document):", *function_lines(plan)])
    namespace: dict[str, Any] = dict(plan.uses)
    exec(source, namespace)
    function: CompiledClause = namespace["clause"]
    return function
