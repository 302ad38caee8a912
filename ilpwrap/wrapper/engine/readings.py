"""A page's records with the nodes that they were read from."""

from __future__ import annotations

from dataclasses import dataclass, field

from turbohtml import Element, Text

from ilpwrap.page.document import Document
from ilpwrap.page.nodes import Json, Node, Scope, root_of
from ilpwrap.schema import Field, Record, Value


@dataclass(eq=False)
class RecordReading:
    """A node is None, and a scope empty, where it is unknown or is not in the page's tree."""

    scope: tuple[Node, ...] = ()
    readings: dict[str, list[tuple[Node | None, Value]]] = field(default_factory=dict)
    records: dict[str, list[RecordReading]] = field(default_factory=dict)

    def record(self, of: Field) -> Record:
        found: Record = {}
        for each in of.fields:
            values: list[Record] | list[Value]
            if each.type == "record":
                values = [inner.record(each) for inner in self.records[each.name]]
            else:
                values = [value for _, value in self.readings[each.name]]
            found[each.name] = values if each.many else next(iter(values), None)
        return found

    @property
    def is_empty(self) -> bool:
        return not any(self.readings.values()) and not any(self.records.values())


def in_tree(node: Scope | None, document: Document) -> Node | None:
    """An `lr` wrapper's nodes are spans of the source, which stand outside the tree."""
    is_node = isinstance(node, Element | Text | Json) and root_of(node) == document.root
    return node if is_node and not isinstance(node, tuple) else None
