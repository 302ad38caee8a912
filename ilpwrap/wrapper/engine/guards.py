"""A guard's clauses as plans, which find fault with the nodes and values that a clause has read."""

from __future__ import annotations

from ilpwrap.logic.terms import Clause, Struct, Term, Var, variables
from ilpwrap.wrapper.engine.plan import NotCompilable, Plan, plan_of
from ilpwrap.wrapper.engine.verdicts import note_doubt, withhold

NOTING = {"withhold": withhold, "doubt": note_doubt}


def guards_for(clause: Clause, guards: list[Clause]) -> list[Clause]:
    """Return the guard's clauses in the order that they are tried: `withhold` comes first.

    A value that is scanned from the page's source has no node, so only the value is checked.
    """
    if any(goal.name == "scan" for goal in clause.body):
        guards = [each for each in guards if not speaks_of_node(each)]
    return sorted(guards, key=lambda each: each.head.name != "withhold")


def speaks_of_node(guard: Clause) -> bool:
    node = guard.head.args[2]
    return node != Var("_") and node in set(variables(guard.body))


def guard_plan(guard: Clause, reader: Plan) -> Plan:
    """Return the plan of a guard's clause, for the kind of node and value that `reader` gives.

    Its value is why the clause holds. Raises NotCompilable.
    """
    record, field, node, value, why = guard.head.args
    if not (isinstance(node, Var) and isinstance(value, Var)) or node == value != Var("_"):
        raise NotCompilable
    node = Var("?node") if node == Var("_") else node
    value = Var("?value") if value == Var("_") else value
    given: dict[Term, tuple[str, str]] = {
        node: ("node", reader.kinds[reader.node]),
        value: ("value", reader.kinds.get(reader.value, "string")),
    }
    head = Struct("field", (record, field, Var("?scope"), node, why))
    return plan_of(Clause(head, guard.body), given)
