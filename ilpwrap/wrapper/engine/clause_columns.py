"""A plan as a Python function that takes each step for all of its rows at once. See rows.py."""

from __future__ import annotations

from collections.abc import Iterator

from ilpwrap.logic.terms import Term, Var
from ilpwrap.wrapper.engine.clause import misfit
from ilpwrap.wrapper.engine.plan import Plan, Step, last_kind
from ilpwrap.wrapper.engine.rows import branched, failing, note_misfits, passing


def column_lines(plan: Plan, given: list[str], notes_misfits: bool = True) -> Iterator[str]:
    """Yield the lines that lead from the `given` variables' columns to the plan's rows."""
    bound = list(given)
    for number, step in enumerate(plan.steps):
        later = [arg for each in plan.steps[number + 1 :] for arg in each.goal.args]
        needed = {plan.names.get(term) for term in (*later, plan.node, plan.value)}
        carried = ", ".join(["owners", *(f"{name}s" for name in bound if name in needed)])
        target, answers = f"{step.target}s", step.column or comprehension(plan, step, bound)
        if step.action == "search":
            yield f"owners, {target} = {answers}"
        elif step.action == "each":
            yield f"{carried}, {target} = {plan.use(branched, answers, carried)}"
        elif step.action == "one":
            yield f"{target} = {answers}"
            if step.predicate.role == "type" and notes_misfits:
                yield misfits_line(plan, step)
            yield f"{carried}, {target} = {plan.use(passing, presence(step), carried, target)}"
        else:
            yield from test_lines(plan, step, answers, carried)
        bound = [name for name in (*bound, step.target) if name and name in needed]


def test_lines(plan: Plan, step: Step, answers: str, carried: str) -> Iterator[str]:
    """Yield the lines that keep the rows that pass. In a guard's clause, mostly none does."""
    is_negated = step.action == "negation"
    yield f"flags = {answers}"
    yield f"if {'all' if is_negated else 'not any'}(flags): return [], [], []"
    yield f"[{carried}] = {plan.use(failing if is_negated else passing, 'flags', carried)}"


def comprehension(plan: Plan, step: Step, bound: list[str]) -> str:
    """Return the code of a list with the step's answer for each row."""
    mentioned = dict.fromkeys(plan.names.get(arg) for arg in step.goal.args)
    names = [name for name in mentioned if name in (*bound, "scope")]
    columns = ["within.at(owners)" if name == "scope" else f"{name}s" for name in names]
    code = step.code
    if step.action == "each":
        code = f"list({f'dict.fromkeys({code})' if step.predicate.role == 'test' else code})"
    if len(names) > 1:
        return f"[{code} for {', '.join(map(str, names))} in zip({', '.join(columns)})]"
    return f"[{code} for {names[0]} in {columns[0]}]" if names else f"[{code} for _ in owners]"


def presence(step: Step) -> str:
    """Return the code of a list that is true where the step has an answer. A zero is one."""
    column = f"{step.target}s"
    if last_kind(step.predicate) == "string" or step.predicate.role == "step":
        return column
    return f"[answer is not None and answer != '' for answer in {column}]"


def misfits_line(plan: Plan, step: Step) -> str:
    key = tuple(map(str, plan.clause.head.args[:2]))
    texts, values = column_of(plan, step.goal.args[0]), f"{step.target}s"
    noted = repr(key), repr(misfit(step.goal)), "within", "owners", texts, values
    return f"if None in {values}: {plan.use(note_misfits, *noted)}"


def column_of(plan: Plan, term: Term) -> str:
    if not isinstance(term, Var):
        return f"[{plan.term(term)}] * len(owners)"
    return "within.at(owners)" if plan.term(term) == "scope" else f"{plan.term(term)}s"


def rows_code(plan: Plan) -> str:
    return f"owners, {column_of(plan, plan.node)}, {column_of(plan, plan.value)}"
