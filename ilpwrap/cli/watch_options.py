"""The options of `extract` and `crawl` for a run that nobody watches."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ilpwrap.cli.destination import Destination
from ilpwrap.cli.gate import FILE, file_option
from ilpwrap.cli.terminal import say
from ilpwrap.errors import IlpwrapError
from ilpwrap.files import is_stream
from ilpwrap.wording import comma_separated

if TYPE_CHECKING:
    from ilpwrap.watching.report import Report

OPTIONS = (
    click.option(
        "--watch",
        multiple=True,
        metavar="FIELDS",
        help="With --history or --update, only a change in these fields counts.",
    ),
    click.option(
        "--expect",
        multiple=True,
        metavar="TEXT",
        help="A page that lacks this text fails, as after a logout. May be repeated.",
    ),
    click.option(
        "--alert",
        multiple=True,
        metavar="CONDITION",
        help="Such as 'price drops 10%', 'price below 20', 'new' or 'gone'. May be repeated.",
    ),
    click.option(
        "--notify",
        multiple=True,
        metavar="URL",
        help="Send alerts and failures to this Apprise URL. May be repeated.",
    ),
    file_option(
        "--summary", type=FILE, metavar="FILE", help="Write what came of the run, as JSON."
    ),
)


@dataclass(frozen=True)
class Watching:
    fields: tuple[str, ...] = ()
    expected: tuple[str, ...] = ()
    report: Report | None = None


def watch_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command that has an `output`, and that is then given `watching`."""

    @functools.wraps(command)
    def with_watching(*args: Any, **options: Any) -> Any:
        output: Destination = options["output"]
        fields, expected = tuple(comma_separated(options.pop("watch"))), options.pop("expect")
        alerts, urls, summary = (options.pop(name) for name in ("alert", "notify", "summary"))
        check_usage(output, fields, expected, alerts, urls)
        if not (alerts or urls or summary):
            return command(*args, watching=Watching(fields, expected), **options)
        from ilpwrap.watching.report import Report

        report = Report(output.path, alerts, urls, summary and Path(summary))
        try:
            command(*args, watching=Watching(fields, expected, report), **options)
        except SystemExit as end:
            raise SystemExit(concluded(report, int(end.code or 0))) from None
        except click.UsageError:
            raise
        except KeyboardInterrupt:
            report.add_failure("The run was interrupted.")
            concluded(report, 130)
            raise
        except Exception as error:
            is_explained = isinstance(error, IlpwrapError | OSError)
            report.add_failure(str(error) if is_explained else f"ilpwrap failed with {error!r}.")
            concluded(report, 2 if is_explained else 1)
            raise

    for option in reversed(OPTIONS):
        with_watching = option(with_watching)  # type: ignore[assignment]
    return with_watching


def check_usage(
    output: Destination,
    fields: tuple[str, ...],
    expected: tuple[str, ...],
    alerts: tuple[str, ...],
    urls: tuple[str, ...],
) -> None:
    if (fields or alerts) and not output.compares:
        raise click.UsageError("--watch and --alert need --history or --update, and --key.")
    if output.mode != "history" and "gone" in (alert.strip().lower() for alert in alerts):
        raise click.UsageError("--alert gone needs --history, as --update marks no record as gone.")
    if not all(map(str.strip, expected)):
        raise click.UsageError("--expect needs some text.")
    if urls and (output.path is None or is_stream(output.path)):
        raise click.UsageError("--notify needs -o FILE, beside which unsent notices are kept.")


def concluded(report: Report, status: int) -> int:
    status, unsent = report.conclude(status)
    for problem in unsent:
        say(problem)
    return status
