"""Running on a Dask cluster. Pages and records never pass through this process.

Each share of the plan becomes one part file, which appears whole or not at all, and then a
report. A share with no report is run again, and can only replace its own part.
"""

from __future__ import annotations

import logging
import os
import pickle
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ilpwrap.batch.folder import Folder, Share, ShareReport
from ilpwrap.batch.pool import read_in_workers
from ilpwrap.batch.tally import Tally
from ilpwrap.drift.sites import SiteWatches
from ilpwrap.drift.watch import Watch
from ilpwrap.errors import IlpwrapError, MissingDependency
from ilpwrap.sources.options import ReadOptions
from ilpwrap.writers import open_writer

try:
    import distributed
except ImportError as error:
    raise MissingDependency.extra("cluster", "--scheduler") from error

_CONNECT_SECONDS = 10
_SHARES_AHEAD = 2000


@dataclass(frozen=True)
class Job:
    """What every share needs."""

    wrapper: bytes  # pickled, so that each task has a copy of its own
    folder: Folder
    format: str
    extra: tuple[str, ...]
    reading: ReadOptions


def connect(address: str) -> Any:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    client: Any = distributed.Client  # it has no annotations
    try:
        return client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise IlpwrapError(f"Cannot reach a Dask scheduler at {address}: {error}.") from error


def run_shares(client: Any, job: Job, tally: Tally) -> Generator[list[str], None, None]:
    """Run the shares that have no report yet, and yield the messages of every share."""
    reported = job.folder.reported()
    drifted = []
    for number in sorted(reported):
        report = job.folder.report(number)
        tally.add(report.numbers)
        drifted += [report.alarms] if report.alarms else []
        yield report.messages
    if 2 * len(drifted) > len(reported):
        tally.other_alarms += (f"Before the run was resumed: {alarm}" for alarm in drifted[0])
    if not client.nthreads():
        yield ["The scheduler has no workers yet. Waiting for one."]

    waiting = (share for share in job.folder.shares() if share.number not in reported)
    unfinished = 0
    for future in _completed(client, job, waiting, tally):
        try:
            report, watch = future.result()
        except distributed.KilledWorker:
            unfinished += 1
        except IlpwrapError:
            raise
        except Exception as error:  # a lost connection, or whatever a worker's file system raises
            raise IlpwrapError(
                f"The cluster failed with {error!r}. Add --resume to go on from here."
            ) from error
        else:
            tally.add(report.numbers)
            tally.watch.merge(watch)
            yield report.messages
    if unfinished:
        raise IlpwrapError(
            f"Workers kept dying, so {unfinished} of the parts are missing. "
            "Add --resume to try those again."
        )
    job.folder.remove_drafts()
    if not (tally.alarms() or tally.all_failed):
        job.folder.mark_success()


def _completed(client: Any, job: Job, shares: Iterator[Share], tally: Tally) -> Iterator[Any]:
    """The futures as they end, with no more at the scheduler than keeps a big cluster busy."""
    running: Any = distributed.as_completed(loop=client.loop)  # type: ignore[no-untyped-call]

    def submit(count: int) -> None:
        for share in islice(shares, count):
            whole_page = bool(tally.counts["unskippable"])
            running.add(client.submit(run_share, job, share, whole_page, pure=False))

    submit(_SHARES_AHEAD)
    for future in running:
        submit(1)
        yield future


def run_share(job: Job, share: Share, whole_page: bool) -> tuple[ShareReport, Watch | SiteWatches]:
    """On a worker. A process of its own reads the pages, so that a crash loses only one."""
    job.folder.check_shared()
    tally = Tally(pickle.loads(job.wrapper))
    if whole_page:  # an earlier share has met a page that the skips do not fit
        tally.wrapper.end_skips()
    messages: list[str] = []
    prefix = share.start.rstrip(os.sep) + os.sep
    with tempfile.TemporaryDirectory() as scratch:
        part = Path(scratch, "part")
        with (
            open_writer(part, job.format, tally.wrapper.schema, extra=job.extra) as writer,
            closing(read_in_workers(share.sources(job.reading), tally, 1)) as results,
        ):
            for page, records, said in results:
                name = page.removeprefix(prefix) if share.relative else page
                writer.write({**record, "_page": name} for record in records)
                messages += said
        report = ShareReport(tally.numbers, tally.watch.alarms(), messages)
        job.folder.add_part(share.number, job.format, part, report)
    return report, tally.watch
