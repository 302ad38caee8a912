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
from ilpwrap.page.texts import is_prose, joined, nested_text
from ilpwrap.page.tree import own_stems

CODE = "script,style"
FEW_STEPS = 30  # that a glance at the text before a node takes
_BY_PARENT: Cache[tuple[object, TreeNode | None], list[str]] = Cache()
_BLOCK_TEXTS: Cache[Element, str] = Cache()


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


def block_text(block: Element, document: Document) -> str:
    """Its `text`. Blocks of one tag that nest are read from the inside out, and each once."""
    known = _BLOCK_TEXTS.of(document)
    if block in known:
        return known[block]
    if block.select_one(block.tag) is None or is_prose(block):
        known[block] = nested_text(block)
    else:
        for inner in reversed(list(block.iter_elements(block.tag, include_self=True))):
            known[inner] = joined(inner, known=known)
    return known[block]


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


def is_under_stem(node: Dom, stem: str, css: str) -> bool:
    """Only the ancestors that match are asked for their stems."""
    above = node.parent
    while type(above) is Element and (named := above.closest(css)) is not None:
        if stem in own_stems(named):
            return True
        above = named.parent
    return False
