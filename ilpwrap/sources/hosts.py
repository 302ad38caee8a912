"""The one record of each host: what it has asked of us, and where it was found."""

from __future__ import annotations

import math
import threading
import time
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING

from ilpwrap.sources import guard
from ilpwrap.sources.responses import StatusError

if TYPE_CHECKING:
    from ilpwrap.sources.robots import Robots

REFUSING = (429, 503)
_REFUSALS_IN_A_ROW = 5  # pages, each after its retries
_REFUSED_SECONDS = 600.0  # the pause after that many
_ADDRESS_SECONDS = 60.0  # for which a lookup holds


class Paused(StatusError):
    """The host wants no request for longer than a page may take."""


class Host:
    """A scheme, name and port. Every request to it first waits for its turn."""

    def __init__(self) -> None:
        self.robots: Robots | str | None = None  # or why it could not be had
        self.getting_robots = threading.Lock()
        self.crawl_delay = 0.0
        self._last_request = self._paused_until = -math.inf
        self._status = self._refusals = 0
        self._turn = threading.Lock()

    def wait(self, name: str, delay: float, patience: float) -> float:
        """Wait until the page `name` may be asked for, and give the seconds spent on the pace.

        Raises Paused if the host has asked for a pause of more than `patience` seconds.
        """
        start = time.monotonic()
        with self._turn:
            paused = 0.0
            # Another thread's answer may bring a pause while this one sleeps.
            while True:
                now = time.monotonic()
                if (pause := self._paused_until - now) > 0:
                    if paused + pause >= patience:
                        advice = f" It gets no request for now: wait {pause:.0f} s."
                        raise Paused.of(name, self._status, advice)
                    paused += pause
                    time.sleep(pause)
                elif (gap := self._last_request + max(delay, self.crawl_delay) - now) > 0:
                    time.sleep(gap)
                else:
                    self._last_request = now
                    return now - start - paused

    def pause(self, status: int, seconds: float) -> None:
        if (until := time.monotonic() + seconds) > self._paused_until:
            self._status, self._paused_until = status, until

    def note(self, status: int) -> None:
        """Take in the last answer for a page. A host that keeps refusing is given a rest."""
        self._refusals = self._refusals + 1 if status in REFUSING else 0
        if self._refusals >= _REFUSALS_IN_A_ROW:
            self.pause(status, _REFUSED_SECONDS)


class Hosts:
    def __init__(self, resolve: guard.Resolver = guard.resolve) -> None:
        self._resolve = resolve
        self._hosts: dict[guard.Origin | None, Host] = {}
        self._addresses: dict[str, tuple[list[str], float]] = {}
        self._lookups: dict[str, threading.Lock] = {}  # by name, so a slow one holds up no other

    def at(self, url: str) -> Host:
        origin = guard.origin(url)
        return self._hosts.get(origin) or self._hosts.setdefault(origin, Host())

    def addresses(self, name: str) -> list[str]:
        """Both the guard and the connection use these, so what is checked is what is reached.

        A name may move, but not from public addresses to private ones, nor the other way.
        """
        with self._lookups.setdefault(name, threading.Lock()):
            known, expiry = self._addresses.get(name, (None, -math.inf))
            if known and time.monotonic() < expiry:
                return known
            found = self._resolve(name)
            if known is not None and not guard.may_move(known, found):
                found = known
            self._addresses[name] = found, time.monotonic() + _ADDRESS_SECONDS
            return found

    def prefer(self, name: str, address: str) -> None:
        """Try the address that answered first from now on."""
        with self._lookups[name]:
            known, expiry = self._addresses[name]
            self._addresses[name] = sorted(known, key=lambda each: each != address), expiry


HOSTS = Hosts()  # this process's, which every command shares


def retry_after(value: str) -> float:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    if value.strip().isdecimal():
        return float(value)
    try:
        return max(0.0, mktime_tz(date) - time.time()) if (date := parsedate_tz(value)) else 0.0
    except (ValueError, OverflowError):
        return 0.0
