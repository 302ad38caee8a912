"""Watching a run over the pages of several sites."""

from __future__ import annotations

from ilpwrap.drift.watch import Watch
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.loaded import LoadedWrapper, Outcome
from ilpwrap.wrapper.router import Router


class SiteWatches:
    """A watch for each site that has had a page."""

    def __init__(self, router: Router) -> None:
        self.wrappers = router.wrappers
        self.watches: dict[str, Watch] = {}

    def __getstate__(self) -> dict[str, object]:
        return {"watches": self.watches}

    def of(self, site: str) -> Watch:
        if site not in self.watches:
            self.watches[site] = Watch(self.wrappers[site])
        return self.watches[site]

    def see(self, outcome: Outcome, page: Page) -> None:
        if outcome.site is not None:
            self.of(outcome.site).see(outcome, page)

    def merge(self, other: SiteWatches) -> None:
        for site, watch in other.watches.items():
            self.of(site).merge(watch)

    def alarms(self) -> list[str]:
        watches = sorted(self.watches.items())
        return [f"{site}: {alarm}" for site, watch in watches for alarm in watch.alarms()]


def watch_of(wrapper: LoadedWrapper | Router) -> Watch | SiteWatches:
    return SiteWatches(wrapper) if isinstance(wrapper, Router) else Watch(wrapper)
