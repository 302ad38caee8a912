"""Watching for drift in pages that come one call at a time, with no end to the run."""

from __future__ import annotations

from threading import Lock

from ilpwrap.drift.watch import Watch
from ilpwrap.schema import FieldPath
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.loaded import LoadedWrapper, Outcome

WINDOW = 500  # pages that are judged together, so that a long past does not hide a late change


class Monitor:
    def __init__(self, wrapper: LoadedWrapper) -> None:
        self.watch = Watch(wrapper)
        self.reported: set[FieldPath | None] = set()
        self.lock = Lock()

    def new_alarms(self, outcome: Outcome, page: Page) -> list[str]:
        """Each field's drift is told once."""
        with self.lock:
            if self.watch.pages >= WINDOW:
                self.watch.restart()
            if not self.watch.see(outcome, page):
                return []
            alarms = self.watch.alarms_by_field()
            new = [alarm for path, alarm in alarms.items() if path not in self.reported]
            self.reported.update(alarms)
            return new
