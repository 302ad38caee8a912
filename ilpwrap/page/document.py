"""A parsed page, and what has been worked out about it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

from turbohtml import Element

from ilpwrap.sources.page import Page

K = TypeVar("K")
V = TypeVar("V")


# The unfoldings of any page that is read without a wrapper. page/unfolding.py has them all.
USUAL = frozenset({"json_page", "loose_json", "masked_addresses"})


class Document:
    """`site` is where links start from, if the page has no address of its own.

    `root` may be a function that parses the page. It is called when the tree is first needed.
    """

    def __init__(
        self,
        page: Page,
        root: Element | Callable[[Page], Element],
        site: str | None = None,
        unfolds: frozenset[str] = USUAL,
    ) -> None:
        self.page, self.site, self.unfolds = page, site, unfolds
        self.caches: defaultdict[object, dict[Any, Any]] = defaultdict(dict)
        self.root_so_far: Element | None = None
        if isinstance(root, Element):
            self.root = self.root_so_far = root
        else:
            self.parse = root

    @cached_property
    def root(self) -> Element:
        self.root_so_far = self.parse(self.page)
        return self.root_so_far


class Cache(Generic[K, V]):
    """A table that each document has its own copy of."""

    def of(self, document: Document) -> dict[K, V]:
        return document.caches[self]


class Once(Generic[V]):
    """A function of a document that is worked out once for each."""

    def __init__(self, work: Callable[[Document], V]) -> None:
        self.work = work

    def __call__(self, document: Document) -> V:
        known: dict[None, V] = document.caches[self]
        if not known:
            known[None] = self.work(document)
        return known[None]
