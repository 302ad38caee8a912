"""Letting a page's scripts draw it, and loading more by scrolling and clicking."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any

from ilpwrap import limits
from ilpwrap.errors import PageError
from ilpwrap.sources.browser import CHROMIUM  # first, as it says how to get Playwright
from ilpwrap.sources.cookie_file import SavedCookie
from ilpwrap.sources.options import USER_AGENT, FetchOptions, Rendering
from ilpwrap.sources.page import Page
from ilpwrap.sources.relay import Relay

# isort: split
from playwright.async_api import Browser, Error
from playwright.async_api import Page as Tab

QUIET_SECONDS = 0.5  # without a request, a timer or a change, after which a page has settled
_POLL_SECONDS = 0.05
_CLICK_MILLISECONDS = 2000


def render(name: str, relay: Relay, cookies: Sequence[SavedCookie], options: FetchOptions) -> Page:
    """The page that `relay` starts from, as its scripts leave it. Raises PageError."""

    async def draw(browser: Browser) -> Page:
        context = await browser.new_context(
            user_agent=USER_AGENT, service_workers="block", accept_downloads=False
        )
        try:
            await context.add_init_script(
                files(__package__).joinpath("render.js").read_text("utf-8")
            )
            await context.route("**/*", relay.answer)
            for cookie in cookies:
                with suppress(Error):  # the fetcher sends it all the same
                    await context.add_cookies([_for_browser(cookie)])
            return await _Drawing(await context.new_page(), relay, options).page(name)
        finally:
            with suppress(Error):
                await context.close()

    try:
        return CHROMIUM.run(draw)
    except TimeoutError:
        raise PageError(f"{name}: not drawn within {options.deadline:g} s.") from None
    except (Error, PageError) as error:
        failure = relay.failure or error
        raise PageError(f"{name}: not drawn: {str(failure).splitlines()[0]}") from error


def _for_browser(cookie: SavedCookie) -> Any:
    return {
        "name": cookie.name,
        "value": cookie.value,
        "domain": "." * cookie.for_subdomains + cookie.host,
        "path": cookie.path,
        "secure": cookie.is_secure,
        "httpOnly": cookie.is_http_only,
    }


class _Drawing:
    def __init__(self, tab: Tab, relay: Relay, options: FetchOptions) -> None:
        self._tab, self._relay, self._options = tab, relay, options

    async def page(self, name: str) -> Page:
        tab, deadline = self._tab, self._options.deadline
        assert self._options.render
        async with asyncio.timeout(deadline):
            await tab.goto(self._relay.first.url, wait_until="commit", timeout=0)
            size = await self._settled()
        is_partial = await self._load_more(self._options.render, size)
        async with asyncio.timeout(deadline):
            html: str = await tab.evaluate("__ilpwrap.html()")
        if len(content := html.encode(errors="replace")) > self._options.max_bytes:
            raise PageError("it grows past the limit for a page.")
        return Page(name, content, tab.url.partition("#")[0], "utf-8", is_partial=is_partial)

    async def _load_more(self, wanted: Rendering, size: int) -> bool:
        """Until a round adds nothing. Gives whether the rounds ran out first."""
        rounds = wanted.scrolls or limits.RENDER_CLICKS * bool(wanted.clicks)
        for _ in range(rounds):
            async with asyncio.timeout(self._options.deadline):
                for text in wanted.clicks:
                    if await self._click(text):
                        await self._settled()
                if wanted.scrolls:
                    await self._tab.evaluate("__ilpwrap.scroll()")
                before, size = size, await self._settled(is_changed=bool(wanted.scrolls))
            if size <= before:
                return False
        return rounds > 0

    async def _click(self, text: str) -> bool:
        """A control that starts with these words, or else any element that has just them."""
        words = r"\s+".join(map(re.escape, text.split()))
        start, whole = (re.compile(rf"^\W*{words}{end}", re.I) for end in ("", r"\W*$"))
        for found in (
            self._tab.get_by_role("button", name=start, disabled=False),
            self._tab.get_by_role("link", name=start, disabled=False),
            self._tab.get_by_text(whole),
        ):
            if await (shown := found.filter(visible=True)).count():
                # An event of our own reaches a button that a banner covers.
                await shown.last.dispatch_event("click", timeout=_CLICK_MILLISECONDS)
                return True
        return False

    async def _settled(self, is_changed: bool = True) -> int:
        """Wait for quiet, and give the number of elements.

        A page that never rests is taken after the time-out, once its own site has answered.
        """
        relay, last, now = self._relay, None, time.monotonic()
        since, restless = now - QUIET_SECONDS * (not is_changed), now + self._options.timeout
        awaited = None
        while relay.failure is None:
            try:
                timers, elements, characters = await self._tab.evaluate("__ilpwrap.state()")
            except Error:
                if self._tab.is_closed():
                    raise
                timers, elements, characters = 1, 0, 0  # it is on its way to another address
            now, state = time.monotonic(), (elements, characters, relay.count)
            if timers or relay.pending or state != (last or state):
                since = now
            own = set(filter(relay.is_own, relay.pending))
            if any(each.resource_type == "script" for each in own):
                restless = now + self._options.timeout  # at a slow pace, loading takes long
            if now > restless:
                awaited = own if awaited is None else awaited & own
            if elements and (now - since >= QUIET_SECONDS or awaited == set()):
                return int(elements)
            last = state
            await asyncio.sleep(_POLL_SECONDS)
        raise relay.failure
