"""The address that a page's relative links start from."""

from __future__ import annotations

from turbohtml import Element

from ilpwrap.vocabulary.nodes import Memo
from ilpwrap.vocabulary.typed import absolute_url

OWN_ADDRESS = (('link[rel~="canonical"][href]', "href"), ('meta[property="og:url"]', "content"))


def base_url(root: Element, url: str | None) -> str | None:
    """The page's <base>, its given address, or the address that it states for itself."""
    for css, name in OWN_ADDRESS:
        if url is None and (stated := root.select_one(css)) is not None:
            url = absolute_url(stated.attr(name) or "", None)
    base = root.select_one("base[href]")
    return (base and absolute_url(base.attr("href") or "", url)) or url


def to_url(link: str, memo: Memo) -> str | None:
    """Where a page has no address, the one that the wrapper records stands in."""
    if base_url not in memo:
        memo[base_url] = base_url(memo["root"], memo["page"].url) or memo.get("site")
    return absolute_url(link, memo[base_url])
