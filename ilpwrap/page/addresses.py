"""From an address, as labels name a picked place, back to its node."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from turbohtml import Element, Text

from ilpwrap.page.document import Cache, Document
from ilpwrap.page.embedded import json_children, json_pieces
from ilpwrap.page.nodes import Dom, Node, step_name

_CHILDREN: Cache[Element, dict[str, list[Dom]]] = Cache()


def node_at(address: str, document: Document) -> Node | None:
    """The inverse of `nodes.address`. None if the page has no such node."""
    path, _, route = address.partition("/json(")
    with suppress(LookupError, ValueError, TypeError, AttributeError):
        node: Any = document.root
        for name, number in re.findall(r"/([^/]+)\[(\d+)\]", path)[1:]:
            node = children_by_name(node, document)[name][int(number) - 1]
        if route:
            first, piece, *steps = map(int, route.rstrip(")").split(","))
            name = list(node.attrs)[first - 1] if first else ""
            node = json_pieces(node, name, document)[piece][1]
            for step in steps:
                node = json_children(node)[step]
        return node if path.endswith("]") else None
    return None


def children_by_name(element: Element, document: Document) -> dict[str, list[Dom]]:
    found = _CHILDREN.of(document).setdefault(element, {})
    for child in () if found else element:
        if isinstance(child, Element | Text):
            found.setdefault(step_name(child), []).append(child)
    return found
