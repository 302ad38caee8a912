"""`ilpwrap suggest`."""

from __future__ import annotations

from dataclasses import asdict

import click

from ilpwrap.cli.page_options import pages_like, reading_options
from ilpwrap.cli.study import folded_study_options
from ilpwrap.cli.terminal import emit, say, status
from ilpwrap.cli.wrapper_options import pages_option, parser_option, schema_option
from ilpwrap.ilp.task import Settings
from ilpwrap.labels.reader import read_labels
from ilpwrap.labels.schemas import read_schema
from ilpwrap.learner.doubts import doubts
from ilpwrap.learner.pipeline import Options, learn_wrapper
from ilpwrap.sources.options import ReadOptions
from ilpwrap.writers.values import dumps


@click.command("suggest")
@click.argument("labels")
@pages_option
@schema_option
@parser_option
@folded_study_options
@reading_options
def command(
    labels: str,
    pages: tuple[str, ...],
    schema: str | None,
    parser: str,
    learner: str,
    settings: Settings,
    reading: ReadOptions,
) -> None:
    """Say what to label next: a line of JSON for each doubt, the most pressing first."""
    if learner == "lr":
        raise click.UsageError("The lr learner keeps no rival clauses. Choose foil or golem.")
    given = read_labels(labels, encoding=reading.encoding, base_url=reading.base_url)
    problems: list[str] = []
    with status() as progress:
        declared = read_schema(schema) if schema else None
        options = Options(learner, settings, parser, declared, progress, bookkeeping=False)
        others = pages_like(given, pages, reading, problems)
        learning = learn_wrapper(given, others, options)
        found = doubts(learning)
    for doubt in found:
        emit(dumps(asdict(doubt)) + "\n")
    problems += learning.problems
    for message in (*learning.notes, *problems):
        say(message)
    if learning.unlabelled and not found:
        say("Nothing is in doubt.")
    raise SystemExit(bool(problems))
