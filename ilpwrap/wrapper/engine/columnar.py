"""Predicates for a whole column of nodes or texts. Each gives what the plain one would for each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import compress, repeat
from operator import attrgetter
from typing import Any

from turbohtml import Element

from ilpwrap.page.shapes import URL_STARTS, shape_of
from ilpwrap.page.texts import NOT_INLINE, collapse, is_prose, joined, nested_text
from ilpwrap.page.tree import own_stems

RAW_TEXT = attrgetter("text")
ONE_DIGIT = bytes.maketrans(b"0123456789", b"9" * 10)
LONGEST_CACHED = 80  # characters


def collapsed(texts: Sequence[str]) -> list[str]:
    stripped = list(map(str.strip, texts))
    whole = "|".join(stripped)
    return list(map(collapse, stripped)) if "  " in whole or not whole.isprintable() else stripped


def shown_texts_of(elements: list[Element]) -> list[str]:
    """Return the `text` of each element, none of which is a script or a style."""
    holds_blocks = list(map(Element.select_one, elements, repeat(NOT_INLINE)))
    if not any(holds_blocks):
        return collapsed(list(map(RAW_TEXT, elements)))
    # Blocks that nest are read from the inside out, so that each is read once.
    known: dict[Element, str] = {}
    for element in reversed(list(compress(elements, holds_blocks))):
        is_quick = is_prose(element)
        known[element] = nested_text(element) if is_quick else joined(element, known=known)
    return [known[each] if each in known else collapse(each.text) for each in elements]


def match(elements: list[Element], css: str) -> list[bool]:
    return list(map(Element.matches, elements, repeat(css)))


def nearest(nodes: list[Any], css: str) -> list[Element | None]:
    return list(map(type(nodes[0]).closest, nodes, repeat(css))) if nodes else []


def are_under_stem(nodes: list[Any], stem: str, css: str) -> list[bool]:
    """Return True for each node whose nearest ancestor that matches has the stem."""
    holders = nearest(nodes, css)
    named = {each for each in set(holders) if each is not None and stem in own_stems(each)}
    return list(map(named.difference(nodes).__contains__, holders))


def or_else(flags: list[Any], test: Callable[[Any], object], nodes: list[Any]) -> list[Any]:
    """Return the flags, with the test's answer in place of each that is false."""
    if all(flags):
        return flags
    return [flag or test(node) for flag, node in zip(flags, nodes, strict=True)]


def with_one_digit(texts: list[str]) -> list[str]:
    """Return the texts with 9 for every digit. A column then has few different ones."""
    whole = "\0".join(texts).encode("utf-8", "replace").translate(ONE_DIGIT)
    changed = whole.decode().split("\0")
    return changed if len(changed) == len(texts) else texts


cached_shape = lru_cache(maxsize=4096)(shape_of)


def have_shape(texts: list[str], shape: str) -> list[bool]:
    if shape == "url" and " " not in "".join(texts):
        return list(map(str.startswith, texts, repeat(URL_STARTS)))
    forms = with_one_digit(texts)
    fitting = {
        form
        for form in set(forms)
        if (cached_shape(form) if len(form) <= LONGEST_CACHED else shape_of(form)) == shape
    }
    return list(map(fitting.__contains__, forms))
