"""A parsed page, indexed so that a label can be found in it."""

from __future__ import annotations

import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import inf
from typing import Any, Generic, TypeVar

from turbohtml import Element

from ilpwrap.pages.page import Page
from ilpwrap.pages.parse import parse
from ilpwrap.runtime.template import marks
from ilpwrap.schema import Record
from ilpwrap.vocabulary.context import as_label
from ilpwrap.vocabulary.embedded import documents, json_below, json_html, json_text
from ilpwrap.vocabulary.nodes import Json, Memo, Scope, last_inside, parts, place_in_page
from ilpwrap.vocabulary.tree import inside, text_inside

T = TypeVar("T")
Position = tuple[float, ...]

UNSEEN = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\ufe0f"
ALIKE = str.maketrans('‘’‚‛′`´“”„‟″«»"', "'" * 15, UNSEEN)


def fold(text: str) -> str:
    """Whitespace, Unicode normal form and the style of quotes never decide a match."""
    text = "".join(text.split())
    if text.isascii():
        return text.replace('"', "'").replace("`", "'")
    return unicodedata.normalize("NFD", text).translate(ALIKE)


class Stream(Generic[T]):
    """Folded texts end to end, each with its owner."""

    def __init__(self, owners: Sequence[T], texts: Sequence[str], separator: str = "") -> None:
        self.owners = owners
        self.gap = len(separator)
        self.text = separator.join(texts)
        self.starts = [0, *accumulate(len(text) + self.gap for text in texts)]

    def find(self, needle: str) -> Iterator[tuple[T, T, bool]]:
        """The owners at the two ends of each match, and whether it fills them."""
        at = self.text.find(needle) if needle else -1
        while at >= 0:
            end = at + len(needle)
            first, last = bisect_right(self.starts, at) - 1, bisect_right(self.starts, end - 1) - 1
            fills = self.starts[first] == at and self.starts[last + 1] - self.gap == end
            yield self.owners[first], self.owners[last], fills
            at = self.text.find(needle, self.starts[first + 1])


class Document:
    def __init__(self, page: Page, parser: str) -> None:
        self.page = page
        self.root = parse(page, parser)
        self.memo: Memo = {"page": page, "root": self.root}

    def position(self, node: Any) -> Position:
        return place_in_page(node, self.memo)

    def extent(self, scope: Scope) -> tuple[Position, Position]:
        first, last = parts(scope)[0], parts(scope)[-1]
        return self.position(first), (*self.position(last_inside(last)), inf)

    @cached_property
    def texts(self) -> Stream[Any]:
        nodes = text_inside(self.root)
        return Stream(nodes, [fold(node.data) for node in nodes])

    @cached_property
    def attributes(self) -> Stream[tuple[Element, str]]:
        owners = [(element, name) for element in inside(self.root) for name in element.attrs]
        return Stream(owners, [fold(element.attr(name) or "") for element, name in owners], "\n")

    @cached_property
    def scripts(self) -> Stream[Element]:
        owners = inside(self.root, "script")
        return Stream(owners, [fold(script.text) for script in owners], "\n")

    def json_in(self, host: Element, name: str = "") -> Stream[tuple[Json, str, str]]:
        """The scalars in a script's or an attribute's JSON, with their source and reading."""
        if (Stream, host, name) not in self.memo:
            owners, texts = [], []
            for source, top in documents(host, name, self.memo):
                for node in json_below(top):
                    if plain := json_text(node):
                        owners.append((node, source, "json_text"))
                        texts.append(fold(plain))
                        if (shown := json_html(node)) != plain:
                            owners.append((node, source, "json_html"))
                            texts.append(fold(shown))
            self.memo[Stream, host, name] = Stream(owners, texts, "\n")
        stream: Stream[tuple[Json, str, str]] = self.memo[Stream, host, name]
        return stream

    @cached_property
    def marks(self) -> Counter[str]:
        return marks(self.root)

    @cached_property
    def names(self) -> str:
        """Its classes and ids."""
        return " ".join(mark for mark in self.marks if mark[0] != ">")

    @cached_property
    def labels(self) -> frozenset[str]:
        return frozenset(as_label(mark[1:]) for mark in self.marks if mark[0] == ">")


@dataclass(frozen=True, eq=False)
class Item:
    """A record's scope in its page, with the user's label if there is one."""

    document: Document
    scope: Scope
    label: Record | None = None
    complete: bool = False
    where: str = ""
