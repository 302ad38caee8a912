"""The pages among the replies in a HAR file, which a browser's network panel saves."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ilpwrap import limits
from ilpwrap.errors import PageError
from ilpwrap.sources import storage
from ilpwrap.sources.content import is_url, make_page, read_capped, reading
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.page import Page
from ilpwrap.sources.source import Loaded, Source, Unreadable


def har_replies(archive: str, options: ReadOptions) -> Iterator[Source]:
    with storage.open_file(archive) as file:
        stream = file
        if archive.lower().endswith(".gz"):
            import gzip

            stream = gzip.GzipFile(fileobj=file)  # type: ignore[assignment]
        content = read_capped(archive, stream, limits.HAR_BYTES)
    try:
        replies = [
            (e["request"]["url"], e["response"]) for e in json.loads(content)["log"]["entries"]
        ]
    except (LookupError, TypeError):
        raise PageError(f"{archive}: this is not a HAR file, as it has no log.entries.") from None
    for url, reply in replies:
        body = reply.get("content") or {}
        if (
            is_url(url)
            and reply.get("status") in (200, 203, 304)
            and options.wants(body.get("mimeType") or "")
        ):
            try:
                with reading(url):
                    yield Loaded(page_of(url, body, options))
            except PageError as error:
                yield Unreadable(url, error)


def page_of(url: str, body: dict[str, Any], options: ReadOptions) -> Page:
    if not body.get("text"):
        raise PageError(f"{url}: the HAR file lacks this reply's content. Save it with content.")
    if body.get("encoding") == "base64":
        content, encoding = base64.b64decode(body["text"]), options.encoding
    else:  # the browser has decoded it
        content, encoding = body["text"].encode("utf-8", "replace"), "utf-8"
    page = make_page(url, content, url=url, encoding=encoding, content_type=body["mimeType"])
    return replace(page, is_captured=True)
