"""Fetching a page. Import this late: httpx is slow to load."""

from __future__ import annotations

import threading
import time
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

import httpx

from ilpwrap import limits
from ilpwrap.errors import IlpwrapError, PageError
from ilpwrap.sources import guard, transport
from ilpwrap.sources.content import Skipped, decode_body, is_page_type, make_page, too_large
from ilpwrap.sources.cookies import Cookies
from ilpwrap.sources.hosts import HOSTS, Hosts, Paused, retry_after
from ilpwrap.sources.links import absolute_url
from ilpwrap.sources.options import USER_AGENT, FetchOptions, ReadOptions
from ilpwrap.sources.page import Page
from ilpwrap.sources.redaction import redact
from ilpwrap.sources.responses import StatusError

T = TypeVar("T")

_HEADERS = {
    "User-Agent": USER_AGENT,
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br",
}
_WORTH_RETRYING = {408, 425, 429, 500, 502, 503, 504}
_MEDIA = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")


@dataclass(frozen=True)
class Download:
    url: str  # after redirects
    content_type: str
    body: bytes


@dataclass
class _Job:
    """One page's redirects and retries. Time spent on keeping the pace moves the deadline."""

    name: str
    deadline: float

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


def fetch_page(url: str, options: ReadOptions) -> Page:
    return Fetcher(url, options).page(url)


class Fetcher:
    """Fetches URLs. Only `site`, the URL that the user named, gets their headers and login.

    `refuse` gives a reason not to follow a redirect to a URL, or None. Requests to one host start
    at least `delay` seconds apart.
    """

    def __init__(
        self,
        site: str,
        options: ReadOptions,
        *,
        refuse: Callable[[str], str | None] = lambda url: None,
        delay: float = 0.0,
        hosts: Hosts = HOSTS,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.hosts = hosts
        self._options = options.fetch
        self._encoding = options.encoding
        self._refuse, self._delay, self._transport = refuse, delay, transport
        self._headers = _user_headers(options.fetch)
        self._cookies = Cookies()
        try:
            self._site = httpx.URL(site)
        except (httpx.InvalidURL, UnicodeError):
            self._site = httpx.URL()
        self._headers.update(_login(self._site))

    def page(self, url: str) -> Page:
        got = self.download(url)
        return make_page(
            redact(url),
            got.body,
            url=got.url,
            encoding=self._encoding,
            content_type=got.content_type,
        )

    def download(self, url: str) -> Download:
        """Raises PageError, or its subclass StatusError for an answer such as 404."""
        name = redact(url)
        job = _Job(name, time.monotonic() + self._options.deadline)
        try:
            return self._follow(httpx.URL(url), job)
        except TimeoutError:
            raise PageError(f"{name}: not fetched within {self._options.deadline:g} s.") from None
        except httpx.HTTPError as error:
            raise PageError(f"{name}: {self._explain(error)}.") from error
        except (httpx.InvalidURL, ValueError, OverflowError) as error:
            # The reason may quote a piece of a password.
            reason = f" ({str(error).rstrip('.')})" if name == url else ""
            raise PageError(f"{name}: this is not a valid URL{reason}.") from None

    def _follow(self, url: httpx.URL, job: _Job) -> Download:
        if not url.host:
            raise httpx.InvalidURL("it has no host")
        for _ in range(limits.FETCH_REDIRECTS + 1):
            response, body = self._get_retrying(url, job)
            if response.is_success:
                address = str(url.copy_with(userinfo=b"", fragment=None))
                return Download(address, response.headers.get("content-type", ""), body)
            location = response.headers["location"]
            target = absolute_url(location, str(url))
            if target is None:
                raise PageError(f"{job.name}: it redirects to something that is no URL.")
            reason = guard.refusal(str(url), target, self.hosts.addresses)
            if reason := reason or self._refuse(target):
                shown = redact(target)
                raise PageError(f"{job.name}: the redirect to {shown} is not followed: {reason}.")
            url = httpx.URL(target)
        raise PageError(
            f"{job.name}: more than {limits.FETCH_REDIRECTS} redirects; it may be a loop."
        )

    def _get_retrying(self, url: httpx.URL, job: _Job) -> tuple[httpx.Response, bytes]:
        host, attempt = self.hosts.at(str(url)), 0
        while True:
            job.deadline += host.wait(job.name, self._delay, job.seconds_left)
            wait = self._options.backoff * 2**attempt
            last = attempt >= self._options.retries
            try:
                response, body = _within(job.seconds_left, lambda: self._get(url, job))
            except httpx.TransportError as error:
                if last or transport.is_lasting(error) or wait >= job.seconds_left:
                    raise
            else:
                status = response.status_code
                if response.is_success or response.has_redirect_location:
                    host.note(status)
                    return response, body
                asked = retry_after(response.headers.get("retry-after", ""))
                host.pause(status, asked)
                is_too_long = asked > 0 and asked >= job.seconds_left
                if last or is_too_long or status not in _WORTH_RETRYING or wait >= job.seconds_left:
                    host.note(status)
                    advice = f" It asks to wait {asked:.0f} s." if asked else ""
                    raise (Paused if is_too_long else StatusError).of(job.name, status, advice)
            time.sleep(wait)
            attempt += 1

    def _get(self, url: httpx.URL, job: _Job) -> tuple[httpx.Response, bytes]:
        request = self._request(url)
        response = transport.send(request, self._options.proxy, self.hosts, self._transport)
        with closing(response):
            self._cookies.keep(request, response)
            return response, self._body(response, job) if response.is_success else b""

    def _request(self, url: httpx.URL) -> httpx.Request:
        headers = httpx.Headers(_HEADERS, encoding="utf-8")
        if guard.same_site(str(self._site), str(url)):
            headers.update(self._headers)
        headers.update(_login(url))
        url = url.copy_with(userinfo=b"")
        lines = [line for line in headers.raw if line[0].lower() != b"cookie"]
        if cookie := self._cookies.header(url, list(map(str.encode, headers.get_list("cookie")))):
            lines.append((b"Cookie", cookie))
        timeout = httpx.Timeout(self._options.timeout).as_dict()
        return httpx.Request("GET", url, headers=lines, extensions={"timeout": timeout})

    def _body(self, response: httpx.Response, job: _Job) -> bytes:
        name = job.name
        content_type = response.headers.get("content-type", "").lower()
        if content_type.startswith(_MEDIA) and not is_page_type(content_type):
            raise Skipped.because(name, content_type.partition(";")[0])
        limit = self._options.max_bytes
        length = response.headers.get("content-length", "")
        if length.isdecimal() and int(length) > limit:
            raise too_large(name, limit)
        body = bytearray()
        for block in response.iter_raw():
            body += block
            if len(body) > limit:
                raise too_large(name, limit)
            if job.seconds_left < 0:
                raise TimeoutError
        return decode_body(name, bytes(body), response.headers.get("content-encoding", ""), limit)

    def _explain(self, error: httpx.HTTPError) -> str:
        detail = str(error).rstrip(".") or type(error).__name__
        if isinstance(error, httpx.TimeoutException):
            return f"the server was silent for {self._options.timeout:g} s"
        if isinstance(error, httpx.ProxyError):
            return f"the proxy failed ({detail})"
        if isinstance(error, httpx.ConnectError):
            return f"cannot connect ({detail})"
        return f"the connection broke ({detail})"


def _within(seconds: float, work: Callable[[], T]) -> T:
    """httpx's time-outs start again with each byte, so only a watcher can end a slow drip."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result.result(seconds)


def _login(url: httpx.URL) -> dict[str, str]:
    if not url.userinfo:
        return {}
    pair = f"{url.username}:{url.password}".encode()
    return {"Authorization": f"Basic {b64encode(pair).decode()}"}


def _user_headers(options: FetchOptions) -> httpx.Headers:
    # The message leaves the value out, as it is often a secret.
    for name, value in options.headers:
        if not (name.isascii() and name.strip() and f"{name}{value.strip()}".isprintable()):
            raise IlpwrapError(f"The header {name!r} has a character that HTTP does not allow.")
    return httpx.Headers([(n.strip(), v.strip()) for n, v in options.headers], encoding="utf-8")
