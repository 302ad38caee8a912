"""The parts of a page that are not its content: navigation, adverts and hidden tabs."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import islice

from turbohtml import Element

from ilpwrap.page.nodes import Json, Node, ancestors

NAVIGATION_TAGS = ("nav", "aside", "footer")
ADVERT = re.compile(r"(?<![a-z])(?:ads?|advert[a-z]*|sponsor[a-z]*|anzeige|werbung)(?![a-z])", re.I)
HIDING_CLASSES = frozenset({"hide", "hidden", "d-none"})
NOT_DISPLAYED = ", ".join(
    [f".{name}" for name in sorted(HIDING_CLASSES)]
    + ["[hidden]", '[style*="display:none"]', '[style*="display: none"]']
)
BREADCRUMBS = "[class*=crumb i], [id*=crumb i], [aria-label*=crumb i]"
NAVIGATION = re.compile(
    r"(?:^|[\W_])(?:\w*nav(?:bar|igation)?|(?:main|top|sub|side)menu|\w*footer|(?:bread)?crumbs?"
    r"|pagination|pager|cookies?|sidebar|advert\w*|ads?|facets?|contentinfo)(?:$|[\W_])",
    re.I,
)


def is_hidden_list(node: Node) -> bool:
    """Whether it is in a tab that the page does not show. A hidden row of a shown list is not."""
    above = None if isinstance(node, Json) else next(islice(ancestors(node), 1, None), None)
    return above is not None and above.closest(NOT_DISPLAYED) is not None


def is_advert(node: Node) -> bool:
    return isinstance(node, Element) and bool(ADVERT.search(node.attr("class") or ""))


def is_navigation(element: Element) -> bool:
    if element.tag in NAVIGATION_TAGS:
        return element.closest("article,li") is None
    names = " ".join(filter(None, map(element.attr, ("class", "id", "role"))))
    return is_navigation_name(names)


@lru_cache(maxsize=4096)
def is_navigation_name(names: str) -> bool:
    return NAVIGATION.search(names[:200]) is not None
