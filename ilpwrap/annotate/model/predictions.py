"""What a wrapper reads in one page, with the node of each value."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from turbohtml import Element, Text

from ilpwrap.labels.validation import as_list
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.nodes import Json, Scope, parts, root_of, runs
from ilpwrap.schema import Field, FieldPath, Record
from ilpwrap.wrapper.engine.clause import compile_clause
from ilpwrap.wrapper.engine.combine import every_value, one_value
from ilpwrap.wrapper.engine.compiled import CompiledEngine
from ilpwrap.wrapper.loaded import LoadedWrapper


@dataclass(eq=False)
class Prediction:
    """One record. Its nodes are unknown where the wrapper does not run on the tree."""

    scope: tuple[Any, ...] = ()
    readings: dict[str, list[tuple[Any, Any]]] = field(default_factory=dict)
    records: dict[str, list[Prediction]] = field(default_factory=dict)


def predict(wrapper: LoadedWrapper, page: IndexedDocument) -> list[Prediction]:
    program, memo = wrapper.program, page.memo
    memo["site"] = wrapper.site
    if not isinstance(wrapper.engine, CompiledEngine):
        return [unplaced(each, wrapper.schema) for each in wrapper.engine.records(page.root, memo)]
    finders = {name: list(map(compile_clause, each)) for name, each in program.records.items()}
    readers = {name: list(map(compile_clause, each)) for name, each in program.fields.items()}

    def is_node(node: Any) -> bool:
        """An `lr` wrapper's nodes are spans of the source, and not in the page's tree."""
        return type(node) in (Element, Text, Json) and root_of(node) == page.root

    def records(outer: Scope, of: Field, path: FieldPath) -> list[Prediction]:
        name = program.record_name(path)
        found = every_value([find(outer, memo) for find in finders.get(name, ())], memo)
        anchors = list(dict.fromkeys(found))
        scopes = runs(anchors) if name in program.runs else anchors
        made = (record(scope, of, path) for scope in scopes)
        filled = [p for p in made if any(p.readings.values()) or any(p.records.values())]
        return filled if of.many else filled[:1]

    def record(scope: Scope, of: Field, path: FieldPath) -> Prediction:
        name = program.record_name(path)
        made = Prediction(tuple(filter(is_node, parts(scope))))
        for each in of.fields:
            if each.type == "record":
                made.records[each.name] = records(scope, each, (*path, each.name))
                continue
            read = [clause(scope, memo) for clause in readers.get((name, each.name), ())]
            values = every_value(read, memo) if each.many else as_list(one_value(read))
            nodes = {v: node for pairs in read[::-1] for node, v in pairs[::-1] if is_node(node)}
            made.readings[each.name] = [(nodes.get(value), value) for value in values]
        return made

    return records(page.root, wrapper.schema, ())


def unplaced(record: Record, of: Field) -> Prediction:
    made = Prediction()
    for each in of.fields:
        values = as_list(record[each.name])
        if each.type == "record":
            made.records[each.name] = [unplaced(inner, each) for inner in values]
        else:
            made.readings[each.name] = [(None, value) for value in values]
    return made
