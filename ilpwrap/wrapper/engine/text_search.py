"""Quick ways to the nodes that may pass a test, in place of testing every node.

The compiled clause still makes the test, so each function here only has to lose no node.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import lru_cache
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple

from turbohtml import Element, Text

from ilpwrap.page.cues import as_cue, as_heading, caption_node, caption_reach, first_text, worded
from ilpwrap.page.nodes import (
    HIDDEN,
    Memo,
    Scope,
    ancestors,
    is_shown_text,
    node_after,
    node_before,
    root_of,
)
from ilpwrap.page.texts import HEADINGS, is_prose, joined, nested_text
from ilpwrap.page.tree import any_holds, every_text, text_inside
from ilpwrap.vocabulary.predicate import Nearness

DATA = attrgetter("data")
FEW_NODES = 10  # are tested sooner than a text is looked up
BYTES_A_TEST = 1000  # the texts of these take as long to list as one node takes to test
FEW_STEPS = 30  # that a glance at the text before a node takes


class Clue(NamedTuple):
    """A text that a node must stand near. Exported code has these, and not the vocabulary."""

    near: Nearness
    constant: str
    is_cue: bool  # the constant is the whole text, and not only a part
    steps: tuple[str, ...]  # from the node to the relative that stands there

    @property
    def is_distant(self) -> bool:
        return self.near in ("caption", "heading")


def spelled_piece(constant: str) -> str:
    """What the page's own text holds, whatever its whitespace, and in the plural too."""
    return max(constant.split(), key=len, default="").removesuffix("y")


def texts_with(root: Element, piece: str, memo: Memo) -> list[Any]:
    """The page's text nodes that hold the piece. No parser leaves a NUL in a text."""
    if (index := memo.get((texts_with, root))) is None:
        texts = list(every_text(root))
        index = memo[texts_with, root] = texts, "\0".join(map(DATA, texts)) + "\0"
    texts, whole = index
    found, number, end = [], 0, 0
    while 0 <= (at := whole.find(piece, end)) < len(whole) - 1:
        number += whole.count("\0", end, at)
        found.append(texts[number])
        number, end = number + 1, whole.find("\0", at) + 1
    return found


def onward(starts: Iterable[Any], is_last: Callable[[Any], Any], of: type = Text) -> set[Any]:
    """The nodes after each start, up to the first of its kind that is the last."""
    found = set()
    for start in starts:
        for node in start.following if of is Text else chain(start.descendants, start.following):
            if node in found:
                break
            found.add(node)
            if type(node) is of and is_last(node):
                break
    return found


def under_caption(texts: list[Text], name: str, memo: Memo) -> set[Any]:
    """Exactly the nodes whose `caption` it is: up to the next, or to the end of its reach."""
    found: set[Any] = set()
    # A caption's colon may stand in a text after its words.
    later = onward(texts, worded)
    for start in filter(caption_node, {*texts, *(node for node in later if type(node) is Text)}):
        said, holder = caption_reach(start, memo)
        end = node_after(holder)
        for node in start.following if said == name else ():
            if node == end:
                break
            found.add(node)
            if type(node) is Text and caption_node(node):
                break
    return found


def near_text(root: Element, clue: Clue, memo: Memo) -> set[Any]:
    where, constant = clue.near, clue.constant
    if where == "heading":
        headings = root.iter_elements(HEADINGS, include_self=True)
        starts = (each for each in headings if as_heading(each) == constant)
        return onward(starts, lambda node: node.tag in HEADINGS, Element)
    texts = texts_with(root, spelled_piece(constant), memo)
    if clue.is_cue:
        texts = [node for node in texts if as_cue(node.data) == constant]
    if where == "after":
        return onward(texts, worded)
    if where == "caption":
        return under_caption(texts, constant, memo)
    found: set[Any] = set()
    for node in filter(worded, texts) if where != "holds" else texts:
        if where == "before":
            while (node := node_before(node)) is not None and not worded(node):
                found.add(node)
            found.update(() if node is None else (node, *node.ancestors))
            continue
        found.update((node, node.parent))
        for above in islice(ancestors(node), 1, None) if where != "holds" else ():
            if first_text(above) != node.data:
                break
            found.add(above)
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
        found = near_text(root_of(node), clue, memo)
        for step in reversed(clue.steps):
            found = {other for n in found if type(n) is Element for other in stepping_to(n, step)}
        memo[clue] = found
    return found


def index_pays(nodes: int, memo: Memo) -> bool:
    if nodes <= FEW_NODES:
        return False
    tested: int = memo.get(index_pays, 0) + nodes
    memo[index_pays] = tested
    return tested * BYTES_A_TEST > len(memo["page"].content)


def elements_near(scope: Scope, elements: list[Element], clue: Clue, memo: Memo) -> list[Element]:
    """A record's few nodes are quicker to test, unless the way back from each can be long."""
    is_far = clue.is_distant and len(elements) > FEW_NODES
    if not is_far and not (scope is memo.get("root") and index_pays(len(elements), memo)):
        return elements
    found = near(elements[0], clue, memo)
    return [element for element in elements if element in found]


def texts_near(scope: Scope, css: str, clue: Clue, memo: Memo) -> list[Any]:
    """`css` is what the parents of the texts match."""
    is_page = scope is memo.get("root")
    if (
        not is_page
        or type(scope) is not Element
        or not index_pays(2 * len(scope.select(css)), memo)
    ):
        return texts_of(scope, css)
    found = near(scope, clue, memo)
    if len(found) <= FEW_NODES * FEW_NODES:
        texts = [node for node in found if is_shown_text(node) and scope in node.ancestors]
        if len(texts) < 2:  # and so in document order
            return texts
    return [node for node in scope.descendants if node in found and is_shown_text(node)]


def may_follow(node: Any, piece: str) -> bool:
    """False only if the nearest shown words before the node lack the piece."""
    for before in islice(node.preceding, FEW_STEPS):
        if type(before) is Text and not (data := before.data).isspace():
            if piece in data:
                return True
            if worded(before):
                return False
    return True


def texts_of(scope: Scope, css: str) -> list[Any]:
    """The scope's texts, less some whose parent does not match."""
    if type(scope) is not Element:
        return text_inside(scope)
    parents = scope.select(css)
    if scope.matches(css):
        parents.insert(0, scope)
    return shown_children(scope, parents, css)


def shown_children(scope: Scope, parents: list[Element], css: str) -> list[Any]:
    """`parents` are the scope's elements that match."""
    if len(parents) > 1 and any_holds(parents, css):
        # Parents that nest would give their texts out of order.
        among = set(parents)
        return [node for node in text_inside(scope) if node.parent in among]
    return [
        node
        for parent in parents
        if parent.tag not in HIDDEN
        for node in parent
        if type(node) is Text and not node.data.isspace()
    ]


def by_parent(function: Callable[[Any, Memo], Any], node: Any, memo: Memo) -> Any:
    """What the function says of the node, where it says the same of all its siblings."""
    if (known := memo.get(key := (function, node.parent))) is None:
        known = memo[key] = function(node, memo)
    return known


def block_text(block: Element, memo: Memo) -> str:
    """Its `text`. Blocks of one tag that nest are read from the inside out, and each once."""
    known: dict[Element, str] = memo.setdefault(block_text, {})
    if block in known:
        return known[block]
    if block.select_one(block.tag) is None or is_prose(block):
        known[block] = nested_text(block)
    else:
        for inner in reversed(list(block.iter_elements(block.tag, include_self=True))):
            known[inner] = joined(inner, known=known)
    return known[block]


@lru_cache(maxsize=256)
def word_search(word: str) -> Callable[[str], Any]:
    """Finds the word, which is all letters, wherever `words` does."""
    return re.compile(rf"{word}(?<![^\W\d_]{word})(?![^\W\d_])").search


def may_show(element: Element, piece: str) -> bool:
    """False only if the element's shown text lacks the piece, which has no space."""
    if piece in element.text:
        return True
    is_broken = element.select_one("script,style") is not None
    return is_broken and piece in copy(element).remove("script,style").text
