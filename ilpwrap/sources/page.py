"""A page before it is parsed."""

from dataclasses import dataclass

from ilpwrap.sources.redaction import redact


@dataclass(frozen=True, slots=True)
class Page:
    """Its name and URL hold no secret, so both may be shown and stored."""

    name: str  # as the user gave it: a path, a URL, or an archive and its member
    content: bytes | str
    url: str | None = None
    encoding: str | None = None  # from HTTP or --encoding; it outranks the page's own <meta>
    is_captured: bool = False  # it is one of the replies in an archive, and nobody chose it
    is_partial: bool = False  # it was still growing when the scrolling stopped
    is_rendered: bool = False  # a browser drew it, now or before it was saved

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", redact(self.name))
        object.__setattr__(self, "url", self.url and redact(str(self.url)))
