"""Pages that requests, httpx or Scrapy fetched, read without importing any of them."""

from __future__ import annotations

from typing import Any, Self

from ilpwrap.errors import PageError
from ilpwrap.sources.content import charset_of, make_page
from ilpwrap.sources.page import Page
from ilpwrap.sources.redaction import redact


class StatusError(PageError):
    """The server answered, but not with the page."""

    status = 0

    @classmethod
    def of(cls, name: str, status: int, advice: str = "") -> Self:
        from http.client import responses

        if status in (401, 403):
            advice = " If the page opens in your browser, save it from there."
        answer = f"{status} {responses.get(status, '')}".strip()
        error = cls(f"{name}: the server answered {answer}.{advice}")
        error.status = status
        return error


class Forbidden(PageError):
    """robots.txt forbids what a page's script asks for."""


def page_from_response(response: Any) -> Page:
    """Raises PageError for an error's page, and TypeError for what is no response."""
    if hasattr(response, "status_code") and hasattr(response, "content"):
        status, body = response.status_code, response.content
        # Not `.encoding`: where the header has none, requests says Latin-1 and httpx UTF-8.
        content_type = response.headers.get("content-type", "")
        encoding = charset_of(content_type)
    elif hasattr(response, "status") and isinstance(getattr(response, "body", None), bytes):
        status, body = response.status, response.body
        content_type = getattr(response, "headers", {}).get("content-type", b"").decode("latin-1")
        # Scrapy's `.encoding` does follow the page, or a browser that has recoded it.
        codec = getattr(response, "encoding", None)
        encoding = codec and charset_of(f";charset={codec.replace('_', '-')}")
        if codec and not encoding:
            body, encoding = response.text.encode(), "utf-8"
    else:
        raise TypeError(
            "A page is HTML as str or bytes, a Path, or a requests, httpx or Scrapy response, "
            f"not {type(response).__name__}."
        )
    try:
        url = redact(str(response.url or "")) or None
    except RuntimeError:  # an httpx response that was made with no request
        url = None
    if status and status >= 300:
        raise StatusError.of(url or "<response>", status)
    return make_page(
        url or "<response>",
        body or b"",
        url=url,
        encoding=encoding,
        content_type=content_type.partition(";")[0],
    )
