"""Quicker ways to test or read one node. Each gives what the plain predicate would."""

from __future__ import annotations

import re
from collections.abc import Callable
from copy import copy
from functools import lru_cache
from itertools import islice

from turbohtml import Element, Text
from turbohtml import Node as TreeNode

from ilpwrap.page.cues import (
    worded,
)
from ilpwrap.page.document import Cache, Document
from ilpwrap.page.nodes import (
    Dom,
)

CODE = "script,style"
FEW_STEPS = 30  # that a glance at the text before a node takes
_BY_PARENT: Cache[tuple[object, TreeNode | None], list[str]] = Cache()


def may_follow(node: Dom, piece: str) -> bool:
    """False only if the nearest shown words before the node lack the piece."""
    for before in islice(node.preceding, FEW_STEPS):
        if type(before) is Text and not (data := before.data).isspace():
            if piece in data:
                return True
            if worded(before):
                return False
    return True


def by_parent(
    function: Callable[[Dom, Document], list[str]], node: Dom, document: Document
) -> list[str]:
    """What the function says of the node, where it says the same of all its siblings."""
    known = _BY_PARENT.of(document)
    if (key := (function, node.parent)) not in known:
        known[key] = function(node, document)
    return known[key]


@lru_cache(maxsize=256)
def word_search(word: str) -> Callable[[str], re.Match[str] | None]:
    """Finds the word, which is all letters, wherever `words` does."""
    return re.compile(rf"{word}(?<![^\W\d_]{word})(?![^\W\d_])").search


def without_code(element: Element) -> str:
    return (copy(element).remove(CODE) if element.select_one(CODE) else element).text


def may_show(element: Element, piece: str) -> bool:
    """False only if the element's shown text lacks the piece, which has no space."""
    return piece in element.text or bool(
        element.select_one(CODE) and piece in without_code(element)
    )
