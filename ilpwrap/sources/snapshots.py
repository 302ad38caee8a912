"""Keeping a fetched page, so that learning repeats offline."""

from __future__ import annotations

import codecs
import hashlib
import re
from pathlib import Path
from urllib.parse import quote

from ilpwrap.files import atomic_write, explaining
from ilpwrap.sources.content import RENDERED_NOTE
from ilpwrap.sources.page import Page
from ilpwrap.sources.parse import source_text


def save_page(page: Page, folder: Path) -> Path:
    """Write a page into a folder, as a file that gives the same text and address when read.

    The name depends on the content, so a changed page never replaces one that has labels.
    """
    content = saved_content(page)
    words = re.findall(r"[a-z0-9]+", (page.url or page.name).lower().rpartition("://")[2])
    stem = "-".join(word for word in words if word not in ("www", "html"))[-60:].strip("-")
    path = folder / f"{stem or 'page'}-{hashlib.sha256(content).hexdigest()[:8]}.html"
    with explaining(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as draft:
        draft.write_bytes(content)
    return path


def saved_content(page: Page) -> bytes:
    content = page.content
    wide = content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    if isinstance(content, str) or page.encoding or wide:
        # A file has no HTTP header. A byte order mark outranks <meta> in the same way.
        content = source_text(page).encode("utf-8-sig", "replace")
    if page.is_rendered and RENDERED_NOTE not in content:
        content += RENDERED_NOTE
    if page.url:
        # The note that browsers write, but at the end, where it displaces no declaration.
        url = quote(page.url, safe="%/:?#[]@!$&'()*+,;=").replace("--", "-%2d")
        content += f"<!-- saved from url=({len(url):04}){url} -->".encode()
    return content
