"""The kinds of node, the scopes that hold them, and their order in the page."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, count, islice
from typing import Any, TypeAlias

from turbohtml import Element, Text

HIDDEN = frozenset({"script", "style"})
UNNOTED_STEPS = 4  # most searches end within these, sooner than they could be noted


class Json:
    """A value in the JSON of a script or attribute. A key's list is no node: its items are."""

    __slots__ = ("host", "index", "key", "made", "parent", "route", "value")

    def __init__(
        self,
        value: Any,
        key: str,
        index: int | None,
        parent: Json | None,
        host: Element,
        route: tuple[int, ...],
    ) -> None:
        self.value = value
        self.key = key
        self.index = index  # in its list
        self.parent = parent
        self.host = host
        self.route = route  # orders the values inside their host
        self.made: list[Json] | dict[int, Json] | None = None  # all its children, or some


Dom: TypeAlias = Element | Text
Node: TypeAlias = Element | Text | Json
# A record's anchor, or a run: the anchor and its later siblings, up to the next anchor.
Scope: TypeAlias = Node | tuple[Dom, ...]
# What has been worked out about a page. Under "page" it holds the Page itself.
Memo: TypeAlias = dict[Any, Any]


def parts(scope: Scope) -> tuple[Any, ...]:
    return scope if isinstance(scope, tuple) else (scope,)


def runs(anchors: list[Any]) -> list[Scope]:
    starts = set(anchors)
    scopes: list[Scope] = []
    for anchor in anchors:
        if type(anchor) is tuple or type(anchor) is Json:
            scopes.append(parts(anchor))
            continue
        run = [anchor]
        for sibling in anchor.next_siblings:
            if sibling in starts:
                break
            if type(sibling) is Text or type(sibling) is Element:
                run.append(sibling)
        scopes.append(tuple(run))
    return scopes


def parent(node: Dom) -> Element | None:
    above = node.parent
    return above if type(above) is Element else None


def ancestors(node: Any) -> Iterator[Any]:
    """The node's parent, then its parent's, and so on."""
    while type(node := node.parent) in (Element, Json):
        yield node


def root_of(node: Node) -> Element:
    top: Any = node.host if isinstance(node, Json) else node
    while type(above := top.parent) is Element:
        top = above
    root: Element = top
    return root


def order(node: Dom, memo: Memo) -> int:
    """The node's number in document order."""
    numbers: dict[Any, int] = memo.setdefault(order, {})
    if node not in numbers:
        root = root_of(node)
        numbers.update(zip(chain((root,), root.descendants), count()))
    return numbers[node]


def place_in_page(node: Node, memo: Memo) -> tuple[int, ...]:
    """Sorts nodes of any kind into document order."""
    if isinstance(node, Json):
        return (order(node.host, memo), *node.route)
    return (order(node, memo),)


def last_inside(node: Any) -> Any:
    while type(node) is Element and len(node):
        node = node[-1]
    return node


def node_before(node: Any) -> Any:
    if (before := node.previous_sibling) is None:
        return node.parent
    return last_inside(before) if type(before) is Element else before


def node_after(node: Any) -> Any:
    """The next node that is not inside this one."""
    while node is not None and (after := node.next_sibling) is None:
        node = node.parent
    return None if node is None else after


def next_node(node: Any) -> Any:
    return next(iter(node), None) or node_after(node)


def nearest(
    node: Any, step: Callable[[Any], Any], read: Callable[[Any], str | None], memo: Memo
) -> str | None:
    """The first thing that `read` finds, stepping from node. The memo keeps a page linear."""
    for _ in range(UNNOTED_STEPS):
        if node is None or (found := read(node)) is not None:
            return None if node is None else found
        node = step(node)
    known: dict[Any, str | None] = memo.setdefault((step, read), {})
    passed = []
    while node is not None:
        if node in known:
            found = known[node]
            break
        passed.append(node)
        if (found := read(node)) is not None:
            break
        node = step(node)
    for each in passed:
        known[each] = found
    return found


def nearest_text(node: Dom, axis: str, read: Callable[[Text], Any], memo: Memo) -> Any:
    """As `nearest`, for a reading of texts alone, along "preceding" or "following"."""
    others = getattr(node, axis)
    for other in islice(others, UNNOTED_STEPS):
        if type(other) is Text and (found := read(other)) is not None:
            return found
    known: dict[Any, Any] = memo.setdefault((axis, read), {})
    passed, found = [], None
    for other in others:
        if other in known:
            found = known[other]
            break
        passed.append(other)
        if type(other) is Text and (found := read(other)) is not None:
            break
    known.update(dict.fromkeys(passed, found))
    return found


def is_shown_text(node: Any) -> bool:
    return type(node) is Text and not node.data.isspace() and node.parent.tag not in HIDDEN  # type: ignore[union-attr]


def address(node: Node) -> str:
    """The node's absolute path, as labels name a picked place."""
    if isinstance(node, Json):
        return f"{address(node.host)}/json({','.join(map(str, node.route))})"
    steps = []
    for each in (node, *ancestors(node)):
        if type(each) is Text:
            before = sum(type(other) is Text for other in each.previous_siblings)
            steps.append(f"text()[{before + 1}]")
        else:
            tag = each.tag
            before = sum(type(o) is Element and o.tag == tag for o in each.previous_siblings)
            steps.append(f"{tag}[{before + 1}]")
    return "/" + "/".join(reversed(steps))
