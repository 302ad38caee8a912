"""A whole crawl: a walk for each host, all under way at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterable
from concurrent.futures import Future
from queue import SimpleQueue

from ilpwrap.batch.tally import Result
from ilpwrap.crawling.route import Route
from ilpwrap.crawling.site import LiveSite
from ilpwrap.crawling.starts import Start
from ilpwrap.crawling.store import UNREAD
from ilpwrap.crawling.walk import Reach, Steps, Walk
from ilpwrap.sources.links import host_and_port
from ilpwrap.sources.source import Unreadable
from ilpwrap.writers import Writer


class Walks:
    def __init__(
        self, starts: Iterable[Start | Unreadable], route: Route, site: LiveSite, reach: Reach
    ) -> None:
        self._starts, self._route, self._site, self._reach = starts, route, site, reach
        self._walks: list[Walk] = []
        self._has_ended = self._lacks_starts = False

    def results(self, writer: Writer) -> Generator[Result, None, None]:
        """Each host's come in its own order. A walk that waits for a page gives way to others."""
        by_host: dict[str, list[Start]] = defaultdict(list)
        for start in self._starts:
            if isinstance(start, Unreadable):
                self._lacks_starts = True
                yield self._route.tally.read(start)
            else:
                by_host[host_and_port(start.url)].append(start)
        self._walks = [Walk(own, self._route, self._site, self._reach) for own in by_host.values()]
        ready: SimpleQueue[Steps] = SimpleQueue()
        for walk in self._walks:
            ready.put(walk.steps(writer))
        for _ in self._walks:
            while (yield from _advance(ready.get(), ready)):
                pass
        if any(walk.broke_off for walk in self._walks):
            self._route.tally.other_alarms.append("The crawl broke off, so records are missing.")
        self._has_ended = True

    @property
    def reasons(self) -> list[str]:
        """Why it went no further, in order."""
        return list(dict.fromkeys(reason for walk in self._walks for reason in walk.reasons))

    @property
    def unfinished(self) -> bool:
        """Whether resuming, perhaps with a higher limit, could get more."""
        failed = any(tally.counts["failed"] for tally in self._route.tallies.values())
        return not self._has_ended or failed or any(walk.cut_short for walk in self._walks)

    @property
    def incomplete(self) -> bool:
        """Whether a site has more than could be reached."""
        return any(walk.incomplete for walk in self._walks)

    @property
    def gaps(self) -> set[str]:
        """What the output lacks after this run."""
        gaps = {gap for walk in self._walks for gap in walk.gaps}
        # After an alarm, the records may have gone to another file than the output.
        alarmed = any(tally.alarms() for tally in self._route.tallies.values())
        return gaps | {UNREAD} if alarmed or self._lacks_starts or not self._has_ended else gaps

    def reached_all(self) -> bool:
        """Whether a record that was not met is surely not there."""
        is_whole = self._route.tally.is_whole and not any(walk.left_some for walk in self._walks)
        is_damaged = any(detail.tally.counts["damaged"] for detail in self._route.details)
        lost_link = any(self._route.tally.numbers.withheld[path[-1]] for path in self._route.next)
        return is_whole and not (self.gaps or is_damaged or lost_link)


def _advance(steps: Steps, ready: SimpleQueue[Steps]) -> Generator[Result, None, bool]:
    """Until the walk has to wait. Gives whether it has more to do."""
    for step in steps:
        if isinstance(step, Future):
            step.add_done_callback(lambda _: ready.put(steps))
            return True
        yield step
    return False
