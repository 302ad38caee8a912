"""Fetching a page. Import this late: httpx is slow to load."""

from __future__ import annotations

import functools
import os
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx

from ilpwrap import limits
from ilpwrap.errors import IlpwrapError, PageError
from ilpwrap.pages import guard
from ilpwrap.pages.content import Skipped, decode_body, is_page_type, make_page, too_large
from ilpwrap.pages.options import FetchOptions, ReadOptions
from ilpwrap.pages.page import Page
from ilpwrap.pages.responses import StatusError

USER_AGENT = "ilpwrap"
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


def fetch_page(url: str, options: ReadOptions) -> Page:
    return Fetcher(url, options).page(url)


class Fetcher:
    """Fetches URLs for a user who named the URL `site`, the only one to get their headers.

    `refuse` gives a reason not to follow a redirect to a URL, or None.
    """

    def __init__(
        self,
        site: str,
        options: ReadOptions,
        *,
        refuse: Callable[[str], str | None] = lambda url: None,
        client: httpx.Client | None = None,
        resolve: guard.Resolver = guard.resolve,
    ) -> None:
        self._options = options.fetch
        self._encoding = options.encoding
        self._refuse = refuse
        self._client = client or _shared_client(options.fetch.proxy, os.getpid())
        self._resolve = resolve
        self._headers = _user_headers(options.fetch)
        self._cookies = httpx.Cookies()
        try:
            self._site = str(httpx.URL(site))
        except (httpx.InvalidURL, UnicodeError):
            self._site = ""

    def page(self, url: str) -> Page:
        got = self.download(url)
        return make_page(
            url, got.body, url=got.url, encoding=self._encoding, content_type=got.content_type
        )

    def download(self, url: str) -> Download:
        """Raises PageError, or its subclass StatusError for an answer such as 404."""
        deadline = time.monotonic() + self._options.deadline
        result: Future[Download] = Future()

        def run() -> None:
            try:
                result.set_result(self._follow(url, deadline))
            except Exception as error:
                result.set_exception(error)

        # httpx's time-outs start again with each byte, so only a watcher can end a slow drip.
        threading.Thread(target=run, daemon=True).start()
        try:
            return result.result(self._options.deadline)
        except TimeoutError:
            raise PageError(f"{url}: not fetched within {self._options.deadline:g} s.") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, OverflowError) as error:
            raise PageError(f"{url}: {self._explain(error)}.") from error

    def _follow(self, name: str, deadline: float) -> Download:
        url = httpx.URL(name)
        if not url.host:
            raise httpx.InvalidURL("it has no host")
        for _ in range(limits.FETCH_REDIRECTS + 1):
            response, body = self._get_retrying(name, url, deadline)
            if response.next_request is None:
                address = str(url.copy_with(userinfo=b"", fragment=None))
                return Download(address, response.headers.get("content-type", ""), body)
            target = response.next_request.url
            reason = guard.refusal(str(url), str(target), self._resolve)
            if reason := reason or self._refuse(str(target)):
                raise PageError(f"{name}: the redirect to {target} is not followed: {reason}.")
            url = target
        raise PageError(f"{name}: more than {limits.FETCH_REDIRECTS} redirects; it may be a loop.")

    def _get_retrying(
        self, name: str, url: httpx.URL, deadline: float
    ) -> tuple[httpx.Response, bytes]:
        attempt = 0
        while True:
            wait = self._options.backoff * 2**attempt
            last = attempt >= self._options.retries
            try:
                response, body = self._get(name, url, deadline)
            except httpx.TransportError as error:
                if last or _is_lasting(error) or time.monotonic() + wait >= deadline:
                    raise
            else:
                if response.is_success or response.next_request:
                    return response, body
                if last or response.status_code not in _WORTH_RETRYING:
                    raise StatusError.of(name, response.status_code)
                wait = max(wait, asked := _retry_after(response))
                if time.monotonic() + wait >= deadline:
                    advice = f" It asks to wait {asked:.0f} s." if asked else ""
                    raise StatusError.of(name, response.status_code, advice)
            time.sleep(wait)
            attempt += 1

    def _get(self, name: str, url: httpx.URL, deadline: float) -> tuple[httpx.Response, bytes]:
        headers = httpx.Headers(_HEADERS)
        if guard.same_site(self._site, str(url)):
            headers.update(self._headers)
        timeout = httpx.Timeout(self._options.timeout).as_dict()
        request = httpx.Request(
            "GET", url, headers=headers, cookies=self._cookies, extensions={"timeout": timeout}
        )
        response = self._client.send(request, stream=True, follow_redirects=False)
        try:
            self._cookies.extract_cookies(response)
            return response, self._body(name, response, deadline) if response.is_success else b""
        finally:
            response.close()

    def _body(self, name: str, response: httpx.Response, deadline: float) -> bytes:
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
            if time.monotonic() > deadline:
                raise TimeoutError
        return decode_body(name, bytes(body), response.headers.get("content-encoding", ""), limit)

    def _explain(self, error: Exception) -> str:
        detail = str(error).rstrip(".") or type(error).__name__
        if isinstance(error, httpx.TimeoutException):
            return f"the server was silent for {self._options.timeout:g} s"
        if isinstance(error, httpx.ProxyError):
            return f"the proxy failed ({detail})"
        if isinstance(error, httpx.ConnectError):
            return f"cannot connect ({detail})"
        if isinstance(error, httpx.HTTPError):
            return f"the connection broke ({detail})"
        return f"this is not a valid URL ({detail})"


@functools.lru_cache(maxsize=4)
def _shared_client(proxy: str | None, process: int) -> httpx.Client:
    """Keeps connections open from page to page, but no cookies. A forked worker gets its own."""
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    try:
        return httpx.Client(proxy=proxy, cookies=no_cookies)
    except (ValueError, ImportError, httpx.InvalidURL) as error:
        raise IlpwrapError(f"Cannot use the proxy: {error}") from error


def _user_headers(options: FetchOptions) -> httpx.Headers:
    # The message leaves the value out, as it is often a secret.
    for name, value in options.headers:
        if not (name.isascii() and name.strip() and f"{name}{value.strip()}".isprintable()):
            raise IlpwrapError(f"The header {name!r} has a character that HTTP does not allow.")
    return httpx.Headers([(n.strip(), v.strip()) for n, v in options.headers], encoding="utf-8")


def _is_lasting(error: BaseException | None) -> bool:
    """Whether another try is sure to fail in the same way."""
    while error is not None:
        if isinstance(error, ssl.SSLCertVerificationError | httpx.LocalProtocolError):
            return True
        error = error.__cause__ or error.__context__
    return False


def _retry_after(response: httpx.Response) -> float:
    """The seconds that the server asks for, as a number or as a date."""
    value = response.headers.get("retry-after", "").strip()
    if value.isdecimal():
        return float(value)
    try:
        return max(0.0, mktime_tz(date) - time.time()) if (date := parsedate_tz(value)) else 0.0
    except (ValueError, OverflowError):
        return 0.0
