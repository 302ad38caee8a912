"""XHTML, written again as HTML.

By HTML's rules, `<script src="a.js"/>` would swallow the rest of the page, and the encoding in
the XML declaration would not count. An XML parser would lose entities such as `&eacute;`.
"""

from __future__ import annotations

import re
from dataclasses import replace

from ilpwrap.pages.page import Page
from ilpwrap.pages.parse import keeps_ascii, source_text

_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
# A script's text is passed over. So is <br/>: HTML ignores the end tags of other void elements.
_EMPTY_TAG = re.compile(
    r"<script\b[^<>]*+(?<!/)>.*?(?:</script|\Z)"
    r"""|<(?!br\b)([a-z][\w:-]*+)((?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+')*+)/>""",
    re.DOTALL,
)


def as_html(page: Page, content: bytes) -> Page:
    declared = _DECLARATION.match(content)
    if declared and not page.encoding and keeps_ascii(encoding := declared[1].decode()):
        page = replace(page, encoding=encoding)
    html = _EMPTY_TAG.sub(_closed, source_text(page))
    return replace(page, content=html.encode(), encoding="utf-8")


def _closed(tag: re.Match[str]) -> str:
    return f"<{tag[1]}{tag[2]}></{tag[1]}>" if tag[1] else tag[0]
