"""Writing a run's records, and summing the run up. `extract` and `crawl` share it."""

from __future__ import annotations

import os
import signal
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from ilpwrap.batch.tally import Result, Tally, alarms_of, is_suspect
from ilpwrap.cli.backups import keeping_records
from ilpwrap.cli.destination import Destination
from ilpwrap.cli.progress import Progress
from ilpwrap.cli.terminal import TerminalTable, say
from ilpwrap.cli.watch_options import Watching
from ilpwrap.errors import IlpwrapWarning
from ilpwrap.schema import NEXT_NAMES, Field
from ilpwrap.wording import plural
from ilpwrap.wrapper.loaded import LoadedWrapper
from ilpwrap.wrapper.router import Router
from ilpwrap.writers import Writer, open_writer

if TYPE_CHECKING:
    from ilpwrap.crawl.walk_log import WalkLog
    from ilpwrap.watching.report import Report
    from ilpwrap.writers.changes import Changes

_FLUSH_SECONDS = 0.1


def deliver(
    run: Callable[[Writer], Generator[Result, None, None]],
    tallies: Mapping[str, Tally],
    output: Destination,
    schema: Field,
    extra: Sequence[str] = ("_page",),
    total: Callable[[], int | None] = lambda: None,
    reached_all: Callable[[], bool] | None = None,
    log: WalkLog | None = None,
    *,
    watching: Watching,
) -> int:
    """Write what a run yields, sum it up, and give the exit status.

    `tallies` are those that the run fills, each under the words that start its summary.
    `reached_all` says afterwards whether a record that the run did not meet is surely gone,
    if the `log` of the last run agrees.
    """
    # A service manager stops a run with this signal, and no draft may stay behind.
    with suppress(ValueError):  # outside the main thread
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    table = TerminalTable(schema, extra) if output.on_terminal and not output.format else None
    alarms: list[str] = []
    diverted, report = None, watching.report
    marks = marks_of(next(iter(tallies.values())).wrapper) if output.path else ()
    with (
        _warnings_said() as warned,
        keeping_records(output.path, schema.name, adds=bool(output.key)) as keep_copy,
        open_writer(
            output.path,
            output.format,
            schema,
            key=output.key,
            mode=output.mode,
            ignored=NEXT_NAMES,
            extra=extra,
            marks=marks,
            before_replacing=keep_copy,
        ) as writer,
    ):
        if writer.changes:
            watch(writer.changes, watching, schema)
        if log and writer.changes:
            log.load(writer.changes.pages())
        with (
            closing(run(writer)) as results,
            Progress(tallies.values(), total, hidden=output.on_terminal and not table) as progress,
        ):
            flushed = 0.0
            for page, records, messages in results:
                for message in messages:
                    say(message)
                if report:
                    report.add_problems(messages)
                (table or writer).write([{**record, "_page": page} for record in records])
                if table and table.is_full:
                    progress.hide()
                    table.show()
                if (now := time.monotonic()) > flushed + _FLUSH_SECONDS:
                    writer.flush()
                    progress.update()
                    flushed = now
        if table:
            table.show()
        alarms = alarms_of(tallies)
        if is_suspect(tallies):
            diverted = writer.divert()
            if log:
                log.discard()
        else:
            writer.is_complete = reached_all is not None and reached_all()
            if log:
                writer.is_complete = log.finish(
                    reached_all=writer.is_complete, marks_gone=output.mode == "history"
                )
    if report:
        report.add_tallies(tallies)
        report.add_problems(warned)
        for doubt in log.doubts if log else []:
            report.add_failure(doubt)
        if writer.changes and not is_suspect(tallies):
            report.add_changes(writer.changes, schema)
    if writer.pipe_closed:
        # The reader has all that it wants. The status is for the pages that were read.
        for alarm in (alarms := alarms_of(tallies)):
            say(alarm)
        return int(bool(alarms or warned) or any(each.has_problems for each in tallies.values()))
    if log:
        log.save()
        alarms += log.doubts
    status = sum_up(tallies, alarms)
    if diverted:
        say(f"{output.name} is left as it was. The records are in {diverted}.")
    elif writer.changes:
        _say_changes(writer.changes, output, report)
        counts = writer.changes.counts
        is_doubted = any(difference.doubt for difference in writer.changes.shown)
        status = status or int(bool(counts["clashing"] or counts["unidentified"] or is_doubted))
    elif output.key:
        say(_appended(writer))
    return status or int(bool(warned))


def watch(changes: Changes, watching: Watching, schema: Field) -> None:
    """Say which changes count. The field of an alert is always watched."""
    alerted = watching.report.fields_to_watch(schema) if watching.report else []
    if watching.fields:
        changes.watch([*watching.fields, *alerted])
    if watching.report:
        changes.events = []


def marks_of(wrapper: LoadedWrapper | Router) -> list[str]:
    """A wrapper stays the same one when it is learned again in its place, or when it is moved."""
    marks = (os.fsencode(os.path.realpath(wrapper.name)), str(wrapper).encode())
    return [sha256(mark).hexdigest()[:12] for mark in marks]


def sum_up(tallies: Mapping[str, Tally], alarms: list[str]) -> int:
    """Close a run with its alarms and counts, and give the exit status."""
    for line in (*alarms, *(words + tally.summary() for words, tally in tallies.items())):
        say(line)
    return int(bool(alarms) or any(tally.has_problems for tally in tallies.values()))


def _appended(writer: Writer) -> str:
    keyless = f" {writer.keyless:,} had an empty key, and went in unchecked."
    return (
        f"Added {plural(writer.written, 'record')} to {writer.path}; "
        f"{writer.seen_before:,} were there already.{keyless if writer.keyless else ''}"
    )


def _say_changes(changes: Changes, output: Destination, report: Report | None) -> None:
    counts = changes.counts
    kinds = ["new", "changed", *["gone"] * (output.mode == "history"), "unchanged"]
    say(f"{output.name}: {', '.join(f'{counts[kind]:,} {kind}' for kind in kinds)}.")
    for difference in changes.shown:
        say(f"  {difference.key}: {difference}")
    for alert in report.alert_lines() if report else []:
        say(f"Alert: {alert}")
    for problem in _left_out(counts):
        say(problem)
        if report:
            report.add_problems([problem])


def _left_out(counts: Mapping[str, int]) -> Iterator[str]:
    if counts["unmet"]:
        yield (
            f"{plural(counts['unmet'], 'record')} did not turn up. None is marked as gone, "
            "since this run may not have reached all that there is."
        )
    if counts["unidentified"]:
        yield f"Left out {plural(counts['unidentified'], 'record')} whose key could not be read."
    if counts["clashing"]:
        yield (
            f"Left out {plural(counts['clashing'], 'record')} with the key of an earlier one, "
            "but other values. Add a field to --key."
        )


@contextmanager
def _warnings_said() -> Iterator[list[str]]:
    """A writer warns of a value that its format cannot hold. Say that as any other problem."""
    warned: list[str] = []
    told: set[str] = set()
    show = warnings.showwarning

    def said(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if issubclass(category, IlpwrapWarning):
            if str(message) not in told:
                told.add(str(message))
                warned.append(str(message))
                say(str(message))
        else:
            show(message, category, *where, **more)

    with warnings.catch_warnings(action="always", category=IlpwrapWarning):
        warnings.showwarning = said
        yield warned
