"""Many URLs at once: a numbered series, a sitemap, or a list."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import product
from math import prod
from typing import NamedTuple

from ilpwrap import limits
from ilpwrap.errors import IlpwrapError, PageError
from ilpwrap.sources.content import gunzipped, is_url, is_url_list
from ilpwrap.sources.redaction import redact

_RANGE = re.compile(r"\{(\d{1,18})\.\.(\d{1,18})(?:\.\.([1-9]\d{0,17}))?\}")
_SITEMAP = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)[\s>]")


def numbered(url: str) -> list[str]:
    """The URL with each number of its {1..50}, {01..50} or {0..200..20}, as a shell gives them."""
    ranges = list(_RANGE.finditer(url))
    numbers = [_numbers(*each.groups()) for each in ranges]
    if prod(len(each) for each, _ in numbers) > limits.START_URLS:
        raise IlpwrapError(f"{redact(url)}: this is more than {limits.START_URLS:,} URLs.")
    first, *texts = _RANGE.split(url)[::4]
    spelled = product(*([f"{n:0{width}}" for n in each] for each, width in numbers))
    return [first + "".join(map(str.__add__, each, texts)) for each in spelled]


def _numbers(first: str, last: str, step: str | None) -> tuple[range, int]:
    way = 1 if int(first) <= int(last) else -1
    is_padded = any(each != str(int(each)) for each in (first, last))
    width = max(len(first), len(last)) if is_padded else 1
    return range(int(first), int(last) + way, way * int(step or 1)), width


def matcher(pattern: str) -> Callable[[str], object]:
    """A regular expression or, if it has a * that could only be a wildcard, text with those."""
    if re.search(r"(?<!\\[dwsDWS])(?<![.\])\\])\*", pattern):
        pattern = ".*".join(map(re.escape, pattern.strip("*").split("*")))
    try:
        return re.compile(pattern).search
    except re.error as error:
        raise IlpwrapError(f"The pattern {pattern!r} is no regular expression: {error}.") from None


class Sitemap(NamedTuple):
    pages: list[str]
    sitemaps: list[str]  # of an index


def is_sitemap(content: bytes | str) -> bool:
    return isinstance(content, bytes) and bool(_SITEMAP.search(content, 0, 2048))


def read_sitemap(name: str, content: bytes) -> Sitemap:
    """As sitemaps.org has it: XML or a URL a line, perhaps gzipped. Raises PageError."""
    from lxml import etree

    content = gunzipped(name, content)
    if is_url_list(content):
        return Sitemap(list(filter(is_url, content.decode("utf-8-sig", "replace").split())), [])
    if not is_sitemap(content):
        raise PageError(f"{name}: this is not a sitemap.")
    try:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True)
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise PageError(f"{name}: this sitemap is broken: {error.msg}.") from None
    places = (root.iterfind(f"{{*}}{entry}/{{*}}loc") for entry in ("url", "sitemap"))
    return Sitemap(*([url for loc in each if (url := (loc.text or "").strip())] for each in places))
