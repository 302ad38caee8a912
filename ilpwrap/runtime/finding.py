"""Quick ways to the nodes that may pass a test, in place of testing every node.

The compiled clause still makes the test, so each function here only has to lose no node.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from itertools import chain
from typing import Any

from turbohtml import Element, Text

from ilpwrap.vocabulary.context import as_caption, as_heading, worded
from ilpwrap.vocabulary.nodes import Memo, Scope, is_shown_text, node_before, root_of
from ilpwrap.vocabulary.texts import HEADINGS
from ilpwrap.vocabulary.tree import text_inside

FEW_NODES = 3  # are tested sooner than the page's texts are listed
AFTER_TEXT = ("label", "word_before")
BEFORE_TEXT = ("followed_by", "word_after")
AROUND_TEXT = ("starts_with", "first_words", "has_word")
WORDED_TESTS = frozenset((*AFTER_TEXT, *BEFORE_TEXT, *AROUND_TEXT, "caption", "heading"))
# A test's name, its constant, and the steps from a node to the relative that it is made of.
Clue = tuple[str, str, tuple[str, ...]]


def spelled_piece(constant: str) -> str:
    """What the page's own text holds, whatever its whitespace, and in the plural too."""
    return max(constant.split(), key=len, default="").removesuffix("y")


def texts_with(root: Element, piece: str, memo: Memo) -> list[Any]:
    if (index := memo.get((texts_with, root))) is None:
        texts = [node for node in root.descendants if type(node) is Text]
        index = memo[texts_with, root] = texts, [node.data for node in texts]
    texts, strings = index
    return [texts[at] for at, string in enumerate(strings) if piece in string]


def onward(starts: Iterable[Any], is_last: Callable[[Any], Any]) -> set[Any]:
    found = set()
    for start in starts:
        for node in chain(start.descendants, start.following):
            if node in found:
                break
            found.add(node)
            if is_last(node):
                break
    return found


def with_ancestors(node: Any, found: set[Any]) -> None:
    found.add(node)
    found.update(node.ancestors)


def near_text(root: Element, test: str, constant: str, memo: Memo) -> set[Any]:
    if test == "heading":
        headings = root.iter_elements(HEADINGS, include_self=True)
        starts = (each for each in headings if as_heading(each) == constant)
        return onward(starts, lambda node: type(node) is Element and node.tag in HEADINGS)
    texts = texts_with(root, spelled_piece(constant), memo)
    if test in AFTER_TEXT:
        return onward(texts, worded)
    if test == "caption":
        return onward(texts, lambda node: as_caption(node) not in (None, constant))
    found: set[Any] = set()
    for node in texts:
        if test in BEFORE_TEXT:
            if not worded(node):
                continue
            while (node := node_before(node)) is not None and not worded(node):
                found.add(node)
        if node is not None:
            with_ancestors(node, found)
    return found


def stepping_to(node: Any, step: str) -> Iterator[Any]:
    """The nodes from which the step leads to this one."""
    if step == "parent":
        yield from node
        return
    for sibling in node.next_siblings if step == "previous" else node.previous_siblings:
        yield sibling
        if type(sibling) is Element:
            return


def near(node: Any, clue: Clue, memo: Memo) -> set[Any]:
    """The page's nodes that may pass the clue's test. A memo serves one page."""
    found: set[Any] | None = memo.get(clue)
    if found is None:
        test, constant, steps = clue
        found = near_text(root_of(node), test, constant, memo)
        for step in reversed(steps):
            found = {other for n in found if type(n) is Element for other in stepping_to(n, step)}
        memo[clue] = found
    return found


def elements_near(elements: list[Element], clue: Clue, memo: Memo) -> list[Element]:
    if not elements or (len(elements) <= FEW_NODES and clue not in memo):
        return elements
    found = near(elements[0], clue, memo)
    return [element for element in elements if element in found]


def texts_near(scope: Scope, clue: Clue, memo: Memo) -> list[Any]:
    if type(scope) is not Element:
        return text_inside(scope)
    found = near(scope, clue, memo)
    if len(found) < 50 and scope == memo.get("root"):
        texts = [node for node in found if is_shown_text(node) and scope in node.ancestors]
        if len(texts) < 2:  # and so in document order
            return texts
    return [node for node in scope.descendants if node in found and is_shown_text(node)]


def texts_of(scope: Scope, css: str) -> list[Any]:
    """The scope's texts, less some whose parent does not match."""
    if type(scope) is not Element:
        return text_inside(scope)
    parents = scope.select(css) + [scope] * scope.matches(css)
    if len(parents) < 2:
        return [node for parent in parents for node in parent if is_shown_text(node)]
    children = {node for parent in parents for node in parent if type(node) is Text}
    return [node for node in scope.descendants if node in children and is_shown_text(node)]


def may_show(element: Element, piece: str) -> bool:
    """False only if the element's shown text lacks the piece, which has no space."""
    if piece in element.text:
        return True
    is_broken = element.select_one("script,style") is not None
    return is_broken and piece in copy(element).remove("script,style").text
