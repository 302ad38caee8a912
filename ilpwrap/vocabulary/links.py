"""A link as an absolute URL."""

from __future__ import annotations

from collections.abc import Callable

from ilpwrap.page.document import Document, Once
from ilpwrap.sources.links import link_resolver


@Once
def resolver(document: Document) -> Callable[[str], str | None]:
    return link_resolver(document.page, document.root, document.site)


def to_url(link: str, document: Document) -> str | None:
    return resolver(document)(link)
