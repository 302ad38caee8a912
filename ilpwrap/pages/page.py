"""A page before it is parsed."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Page:
    name: str  # as the user gave it: a path, a URL, or an archive and its member
    content: bytes | str
    url: str | None = None
    encoding: str | None = None  # from HTTP or --encoding; it outranks the page's own <meta>
