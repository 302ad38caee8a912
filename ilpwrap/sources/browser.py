"""The one headless Chromium of this process. It has no network of its own."""

from __future__ import annotations

import asyncio
import atexit
import os
import shutil
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from ilpwrap.errors import MissingDependency

try:
    from playwright.async_api import Browser, Error, Playwright, async_playwright
except ImportError as error:
    raise MissingDependency.extra("browser", "--render") from error

T = TypeVar("T")

SETTING = "ILPWRAP_BROWSER"
_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"$PROGRAMFILES\Google\Chrome\Application\chrome.exe",
    r"$LOCALAPPDATA\Google\Chrome\Application\chrome.exe",
)
_SWITCHES = (
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
    # What cannot be intercepted, such as a WebSocket, finds no address, not even a numeric one.
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"),
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_CLOSING_SECONDS = 5


def find_browser() -> str:
    chosen = os.environ.get(SETTING)
    names = [chosen] if chosen else map(os.path.expandvars, _PROGRAMS)
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise MissingDependency(
        "--render needs Chromium or Chrome, and found none. Install one, as with "
        f"'apt install chromium' or from google.com/chrome, or set {SETTING} to its program."
    )


class _Chromium:
    """Playwright belongs to one thread, so the fetching threads hand their work to it."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._starting, self._launching = threading.Lock(), asyncio.Lock()

    def run(self, work: Callable[[Browser], Awaitable[T]]) -> T:
        async def with_browser() -> T:
            return await work(await self._launched())

        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
                atexit.register(self._close, self._loop)
        return asyncio.run_coroutine_threadsafe(with_browser(), self._loop).result()

    async def _launched(self) -> Browser:
        async with self._launching:
            if self._browser is None or not self._browser.is_connected():
                program = find_browser()
                self._playwright = self._playwright or await async_playwright().start()
                try:
                    self._browser = await self._playwright.chromium.launch(
                        executable_path=program,
                        args=_SWITCHES,
                        # Chromium has no sandbox for root.
                        chromium_sandbox=not hasattr(os, "geteuid") or os.geteuid() != 0,
                        handle_sigint=False,
                    )
                except Error as error:
                    raise MissingDependency(
                        f"{program} does not start: {error.message.splitlines()[0]} "
                        f"Set {SETTING} to another Chromium or Chrome."
                    ) from error
            return self._browser

    def _close(self, loop: asyncio.AbstractEventLoop) -> None:
        if self._playwright:
            with suppress(Exception):  # Ctrl-C has ended its driver already
                asyncio.run_coroutine_threadsafe(self._playwright.stop(), loop).result(
                    _CLOSING_SECONDS
                )


CHROMIUM = _Chromium()
