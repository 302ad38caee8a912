"""A progress bar, for a run that lasts long enough to need one."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from ilpwrap.batch.tally import Tally
from ilpwrap.cli.terminal import console
from ilpwrap.wording import plural

if TYPE_CHECKING:
    import rich.progress

_QUIET_SECONDS = 0.5


class Progress:
    """Shows the tallies on a terminal. `total` may be slow: it runs in the background."""

    def __init__(
        self,
        tallies: Collection[Tally],
        total: Callable[[], int | None] = lambda: None,
        *,
        hidden: bool = False,
    ) -> None:
        self._tallies, self._total = tallies, total
        self._wanted = not hidden and sys.stderr.isatty()
        self._start = time.monotonic()
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *error: object) -> None:
        self.hide()

    def update(self) -> None:
        if not self._wanted or time.monotonic() < self._start + _QUIET_SECONDS:
            return
        bar = self._bar = self._bar or self._make_bar()
        pages, failed, skipped = (
            sum(tally.counts[name] for tally in self._tallies)
            for name in ("pages", "failed", "skipped")
        )
        words = plural(pages, "page") + (f", {failed:,} failed" if failed else "")
        bar.update(bar.task_ids[0], completed=pages + skipped, description=words)
        bar.start()

    def hide(self) -> None:
        """Clear the bar until the next update."""
        if self._bar and self._bar.live.is_started:
            self._bar.stop()

    def _make_bar(self) -> rich.progress.Progress:
        import rich.progress

        bar = rich.progress.Progress(console=console(), transient=True, redirect_stdout=False)
        task = bar.add_task("", total=None)
        threading.Thread(target=lambda: bar.update(task, total=self._total()), daemon=True).start()
        return bar
