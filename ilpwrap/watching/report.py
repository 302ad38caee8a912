"""What came of a run, for a program to read and for someone who is elsewhere to be told."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from ilpwrap.batch.tally import Tally
from ilpwrap.files import write_text
from ilpwrap.schema import Field, Record
from ilpwrap.sources.redaction import redact, redact_in
from ilpwrap.watching.alerts import read_alert
from ilpwrap.wording import plural, shortened
from ilpwrap.writers.changes import Change, Changes
from ilpwrap.writers.values import dumps

if TYPE_CHECKING:
    from ilpwrap.watching.notices import Notice

COUNTS = ("pages", "records", "new", "changed", "gone", "unchanged")
MOST_PROBLEMS = 1000  # in a summary
MOST_LINES = 20  # in a notice
LONGEST_LINE = 300  # characters


class Report:
    """`output` is the run's file. Notices that could not be sent wait beside it."""

    def __init__(
        self,
        output: Path | None,
        alerts: Sequence[str] = (),
        notify: Sequence[str] = (),
        summary: Path | None = None,
    ) -> None:
        self.name, self.summary_file = output.name if output else "the run", summary
        self.conditions = list(map(read_alert, alerts))
        self.outbox = None
        if notify:
            from ilpwrap.watching.notices import Outbox

            self.outbox = Outbox(Path(f"{output}.notices"), notify)
        self.started = datetime.now(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
        self.counts: Counter[str] = Counter()
        self.changes: list[Change] = []
        self.alerts: list[dict[str, str]] = []
        self.doubts: list[str] = []
        self.drifted: list[str] = []
        self.problems: list[str] = []
        self.failures: list[str] = []  # why the run, or a part of it, cannot be trusted
        self.is_first_run = False

    def fields_to_watch(self, schema: Field) -> list[str]:
        """Return the fields of the alerts. Raises IlpwrapError for one that the schema lacks."""
        with_fields = [alert for alert in self.conditions if alert.field]
        for alert in with_fields:
            alert.path_in(schema)
        return [alert.field for alert in with_fields]

    def add_problems(self, messages: Iterable[str]) -> None:
        for message in messages:
            if len(self.problems) < MOST_PROBLEMS:
                self.problems.append(redact_in(message))

    def add_failure(self, message: str) -> None:
        self.failures.append(redact_in(message))
        self.problems.append(self.failures[-1])

    def add_tallies(self, tallies: Mapping[str, Tally]) -> None:
        """Take in the run's pages. The first tally is that of the records which were written."""
        self.counts["records"] = next(iter(tallies.values())).records[""]
        for words, tally in tallies.items():
            self.counts["pages"] += tally.counts["pages"]
            self.doubts += (redact_in(words + doubt) for doubt in tally.doubts())
            drifted = tally.watch.alarms()
            self.drifted += (redact_in(words + alarm) for alarm in drifted)
            for alarm in tally.alarms():
                if alarm not in drifted:
                    self.add_failure(words + alarm)
            if failed := tally.counts["failed"]:
                pages = plural(tally.counts["pages"], "page")
                self.failures.append(f"{words}{failed:,} of {pages} failed.")

    def add_changes(self, changes: Changes, schema: Field) -> None:
        """Take in the changes, once they are in the file."""
        self.counts.update({kind: changes.counts[kind] for kind in COUNTS[2:]})
        self.changes, self.is_first_run = changes.events or [], changes.is_first_run
        if changes.counts["unmet"] and not self.counts["records"]:
            self.add_failure("The site gave no record at all.")
        for change in self.changes:
            doubted = (each for each in change.differences if each.doubt)
            self.doubts += (f"{change.key}: {difference}" for difference in doubted)
            self.alerts += (
                {"alert": alert.text, "key": change.key, "detail": why, "page": page_of(change)}
                for alert in self.conditions
                for why in alert.reasons(change, schema, is_first_run=self.is_first_run)
            )

    def alert_lines(self) -> list[str]:
        return [f"{alert['key']}: {alert['detail']} ({alert['alert']})" for alert in self.alerts]

    def summary(self, status: int) -> Record:
        return {
            "started": self.started,
            "status": status,
            **{name: self.counts[name] for name in COUNTS},
            "changes": list(map(as_entry, self.changes)),
            "alerts": self.alerts,
            "doubts": self.doubts,
            "drifted": self.drifted,
            "problems": self.problems,
        }

    def notices(self) -> list[Notice]:
        """Return one on the alerts, or on the changes if none was asked for, and one on trouble."""
        from ilpwrap.watching.notices import Notice

        news, noun = self.alert_lines(), "alert"
        pages = [alert["page"] for alert in self.alerts]
        if not self.conditions and not self.is_first_run:
            news, noun = list(map(str, self.changes)), "change"
            pages = list(map(page_of, self.changes))
        notices = []
        if news:
            title = f"{self.name}: {plural(len(news), noun)}"
            lines = [
                f"{shortened(redact_in(a), LONGEST_LINE)}\n{b}"
                for a, b in zip(news, pages, strict=True)
            ]
            notices.append(Notice(title, listed(lines), False, self.started))
        if self.drifted or self.failures:
            title = (
                f"{self.name}: {'the site has changed' if self.drifted else 'a run had failures'}"
            )
            troubles = dict.fromkeys([*self.drifted, *self.failures, *self.problems])
            lines = [shortened(trouble, LONGEST_LINE) for trouble in troubles]
            notices.append(Notice(title, listed(lines), True, self.started))
        return notices

    def conclude(self, status: int) -> tuple[int, list[str]]:
        """Send the notices and write the summary. Return the status, and why any is not sent."""
        unsent = self.outbox.send(self.notices()) if self.outbox else []
        self.problems += unsent
        status = status or int(bool(unsent or self.failures))
        if self.summary_file:
            write_text(self.summary_file, dumps(self.summary(status)) + "\n")
        return status, unsent


def page_of(change: Change) -> str:
    return redact(str((change.new or change.old).get("_page") or ""))


def as_entry(change: Change) -> Record:
    fields = {each.field: {"old": each.old, "new": each.new} for each in change.differences}
    return {"change": change.kind, "key": change.key, "page": page_of(change), "fields": fields}


def listed(lines: Sequence[str]) -> str:
    rest = [f"And {len(lines) - MOST_LINES:,} more."] if len(lines) > MOST_LINES else []
    return "\n".join([*lines[:MOST_LINES], *rest])
