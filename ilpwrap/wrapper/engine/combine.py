"""From what the clauses read to a field's value, or to a record's anchors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from ilpwrap.page.document import Document
from ilpwrap.page.nodes import Json, Node, Position, Scope, parts, place_in_page, root_of, runs
from ilpwrap.page.tree import in_tree_order
from ilpwrap.schema import Value

FEW_NODES = 200

N = TypeVar("N")
S = TypeVar("S", bound=Scope)
V = TypeVar("V")
# What one clause reads: each node with its value, in document order.
Output = Sequence[tuple[Node, Value]]


def agreed_output(by_clause: Iterable[Sequence[tuple[N, V]]]) -> Sequence[tuple[N, V]]:
    """The reading of the first clause that has any. There is none if it reads different values."""
    for output in by_clause:
        if output:
            value = output[0][1]
            return output[:1] if all(other == value for _, other in output) else ()
    return ()


def joint_output(
    by_clause: Iterable[Sequence[tuple[S, V]]], document: Document
) -> Sequence[tuple[S, V]]:
    """The union of the clauses, in document order. What two clauses read counts once."""
    filled = [output for output in by_clause if output]
    if len(filled) < 2:
        return filled[0] if filled else ()
    union: dict[tuple[S, V, int], None] = {}
    for output in filled:
        seen: Counter[tuple[S, V]] = Counter()
        for node, value in output:
            seen[node, value] += 1
            union[node, value, seen[node, value]] = None
    return in_document_order([(node, value) for node, value, _ in union], document, repeats=True)


def field_output(
    by_clause: Iterable[Sequence[tuple[S, V]]], many: bool, document: Document
) -> Sequence[tuple[S, V]]:
    return joint_output(by_clause, document) if many else agreed_output(by_clause)


def record_scopes(
    by_clause: Iterable[Sequence[tuple[Scope, object]]], is_run: bool, document: Document
) -> list[Scope]:
    anchors = list(dict.fromkeys(anchor for anchor, _ in joint_output(by_clause, document)))
    return runs(anchors) if is_run else anchors


def one_value(by_clause: Iterable[Sequence[tuple[object, V]]]) -> V | None:
    return next((value for _, value in agreed_output(by_clause)), None)


def every_value(by_clause: Iterable[Sequence[tuple[S, V]]], document: Document) -> list[V]:
    return [value for _, value in joint_output(by_clause, document)]


def in_document_order(
    output: Sequence[tuple[S, V]], document: Document, repeats: bool
) -> Sequence[tuple[S, V]]:
    """Several proofs of a reading count once, unless it `repeats` in a text that is split."""
    if len(output) < 2:
        return output
    distinct = output if repeats else dict.fromkeys(output)
    places = places_among([parts(scope)[0] for scope, _ in distinct], document)
    return sorted(distinct, key=lambda reading: places[parts(reading[0])[0]])


def places_among(nodes: list[Node], document: Document) -> dict[Node, Position]:
    """Return a key that sorts each node. The parser orders a few sooner than a page is numbered."""
    if len(nodes) <= FEW_NODES and not any(type(node) is Json for node in nodes):
        with suppress(ValueError):  # a span of the source is a tree of its own
            ordered = in_tree_order(nodes, root_of(nodes[0]))
            return {node: (number,) for number, node in enumerate(ordered)}
    return {node: place_in_page(node, document) for node in nodes}


def is_empty(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(is_empty, value.values()))
    return value is None or value == []
