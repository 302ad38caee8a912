"""A link as an absolute URL."""

from __future__ import annotations

from ilpwrap.page.nodes import Memo
from ilpwrap.sources.links import link_resolver


def to_url(link: str, memo: Memo) -> str | None:
    """Where a page has no address, the one that the wrapper records stands in."""
    if link_resolver not in memo:
        memo[link_resolver] = link_resolver(memo["page"], memo["root"], memo.get("site"))
    url: str | None = memo[link_resolver](link)
    return url
