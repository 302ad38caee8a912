"""Getting a site's robots.txt, once for each host."""

from __future__ import annotations

from urllib.parse import urljoin

from ilpwrap.errors import PageError
from ilpwrap.sources.fetch import Fetcher
from ilpwrap.sources.redaction import without_userinfo
from ilpwrap.sources.responses import StatusError
from ilpwrap.sources.robots import Robots


def robots_for(url: str, fetcher: Fetcher) -> Robots:
    """The rules for a URL, fetched once and kept in its host's record.

    A missing file allows everything. One that cannot be had allows nothing, and raises.
    """
    host = fetcher.hosts.at(url)
    with host.getting_robots:
        if host.robots is None:
            try:
                robots = Robots(
                    fetcher.download(urljoin(without_userinfo(url), "/robots.txt")).body
                )
                host.robots, host.crawl_delay = robots, robots.delay(fetcher.user_agent)
            except PageError as error:
                status = error.status if isinstance(error, StatusError) else 0
                is_missing = 400 <= status < 500 and status != 429
                host.robots = Robots(b"") if is_missing else str(error)
    if isinstance(host.robots, str):
        raise PageError(f"{host.robots} Without it, no more pages are fetched.")
    return host.robots
