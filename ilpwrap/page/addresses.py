"""From an address, as labels name a picked place, back to its node."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from turbohtml import Element, Text

from ilpwrap.page.embedded import documents, json_children
from ilpwrap.page.nodes import Memo


def node_at(root: Element, address: str, memo: Memo) -> Any:
    """The inverse of `nodes.address`. None if the page has no such node."""
    path, _, route = address.partition("/json(")
    with suppress(LookupError, ValueError, TypeError, AttributeError):
        node: Any = root
        for name, number in re.findall(r"/([^/]+)\[(\d+)\]", path)[1:]:
            node = children_by_name(node, memo)[name][int(number) - 1]
        if route:
            first, piece, *steps = map(int, route.rstrip(")").split(","))
            name = list(node.attrs)[first - 1] if first else ""
            node = documents(node, name, memo)[piece][1]
            for step in steps:
                node = json_children(node)[step]
        return node if path.endswith("]") else None
    return None


def children_by_name(element: Element, memo: Memo) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = memo.setdefault((children_by_name, element), {})
    for child in () if found else element:
        if type(child) in (Element, Text):
            found.setdefault(getattr(child, "tag", "text()"), []).append(child)
    return found
