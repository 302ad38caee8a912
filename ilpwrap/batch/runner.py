"""Reading a stream of pages in order, with as many processes as pay."""

from __future__ import annotations

import os
import time
from collections.abc import Generator, Iterable, Iterator
from itertools import chain

from ilpwrap.batch.inputs import take
from ilpwrap.batch.tally import Result, Tally
from ilpwrap.sources.locations import UrlSource
from ilpwrap.sources.source import Source

TRIAL_SECONDS = 0.1  # of reading in this process, which tells what a page costs
PAYING_SECONDS = 0.6  # of work left, for it to outweigh starting the workers
_LOOK_AHEAD_BYTES = 64 * 2**20


def read_all(
    sources: Iterable[Source], tally: Tally, jobs: int | None = None
) -> Generator[Result, None, None]:
    """Each source's result, in order. Close the generator to stop early.

    With no `jobs`, a batch starts in this process, and moves to all cores if much is left.
    """
    remaining = iter(sources)
    if jobs is None:
        jobs = cores()
        if jobs > 1:
            if (left := (yield from _trial(remaining, tally))) is None:
                return
            remaining = left
    if jobs == 1:
        yield from map(tally.read, remaining)
    else:
        from ilpwrap.batch.pool import read_in_workers

        yield from read_in_workers(remaining, tally, jobs)


def _trial(
    sources: Iterator[Source], tally: Tally
) -> Generator[Result, None, Iterator[Source] | None]:
    """Read pages here until workers would pay, and return the sources that are left for them."""
    spent, pages = 0.0, 0
    for number, source in enumerate(sources):
        start = time.thread_time()
        result = tally.read(source)
        # The first page pays for imports. And a site must not get a request from every core.
        if number and not isinstance(source, UrlSource):
            spent += time.thread_time() - start
            pages += 1
        yield result
        if pages and spent >= TRIAL_SECONDS:
            ahead, more = take(sources, int(PAYING_SECONDS * pages / spent) + 2, _LOOK_AHEAD_BYTES)
            if more and not any(isinstance(each, UrlSource) for each in ahead):
                return chain(ahead, sources)
            yield from map(tally.read, ahead)
    return None


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
