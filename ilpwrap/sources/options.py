"""How pages are read and fetched."""

from dataclasses import dataclass

from ilpwrap import limits

USER_AGENT = "ilpwrap"


@dataclass(frozen=True, slots=True)
class FetchOptions:
    headers: tuple[tuple[str, str], ...] = ()  # sent only to the site that the user named
    proxy: str | None = None  # by default, that of HTTP_PROXY, HTTPS_PROXY and NO_PROXY
    timeout: float = 20.0  # seconds of silence
    deadline: float = limits.FETCH_SECONDS  # for one page, with its redirects and retries
    retries: int = 3
    backoff: float = 0.5  # seconds before the first retry; it doubles
    delay: float = 0.5  # seconds between the requests of a sample or a crawl
    max_bytes: int = limits.PAGE_BYTES


@dataclass(frozen=True, slots=True)
class ReadOptions:
    encoding: str | None = None  # outranks what HTTP, an archive or the page says
    base_url: str | None = None  # the address of pages that come with none
    fetch: FetchOptions = FetchOptions()
