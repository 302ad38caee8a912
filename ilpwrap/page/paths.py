"""A node's path, which the nodes of one field have in common."""

from __future__ import annotations

from turbohtml import Element

from ilpwrap.page.names import is_steady, steady_classes
from ilpwrap.page.nodes import Json, Node, lineage

StepPath = tuple[str, ...]


def plain_step(node: Node) -> str:
    """An element's tag, or a JSON value's key."""
    if type(node) is Element:
        return node.tag
    return f"#json {node.key}" if isinstance(node, Json) else "#text"


def named_step(node: Node) -> str:
    """With what the page calls the element, as in "span.price"."""
    if type(node) is not Element or node.tag in ("html", "body", "tr"):
        return plain_step(node)
    if not node.attrs:
        return node.tag
    name = node.attr("itemprop") or next(iter(steady_classes(node)), "")
    if not name and is_steady(own := node.attr("id") or ""):
        name = own
    return f"{node.tag}.{name}" if name else node.tag


def path_of(node: Node, named: int = 0) -> StepPath:
    """From the node up to its root. So many of the nearest steps are named."""
    line = lineage(node)
    return (*map(named_step, line[:named]), *map(plain_step, line[named:]))
