"""`ilpwrap repair`."""

from __future__ import annotations

from pathlib import Path

import click

from ilpwrap.cli.findings import deliver_findings
from ilpwrap.cli.page_options import readable, reading_options
from ilpwrap.cli.terminal import harmless, say, status
from ilpwrap.cli.wrapper_options import wrapper_argument, wrapper_output
from ilpwrap.drift.repair import MOST_NEW, repair
from ilpwrap.infer.report import rules_diff
from ilpwrap.labels.beside import labels_file
from ilpwrap.labels.reader import read_labels
from ilpwrap.learner.pages import sampled_sources
from ilpwrap.sources.locations import find_pages
from ilpwrap.sources.options import ReadOptions
from ilpwrap.wrapper.loaded import load_wrapper


@click.command("repair")
@wrapper_argument
@click.argument("pages", nargs=-1, required=True, metavar="NEW_PAGES...")
@click.option(
    "--labels",
    metavar="LABELS",
    help="Those that it was learned from. By default, those beside it.",
)
@wrapper_output
@reading_options
def command(
    wrapper_file: str,
    pages: tuple[str, ...],
    labels: str | None,
    output: Path,
    reading: ReadOptions,
) -> None:
    """Find a wrapper's fields again on a changed site, and write a new wrapper."""
    old = load_wrapper(wrapper_file)
    given = read_labels(
        labels or labels_file(wrapper_file), encoding=reading.encoding, base_url=reading.base_url
    )
    problems: list[str] = []
    reading = reading.for_json(old.reads_json).rendering(old.needs_rendering)
    with status() as progress:
        new_pages = list(readable(sampled_sources(find_pages(pages, reading), MOST_NEW), problems))
        for problem in problems:
            say(problem)
        repaired = repair(old, given, new_pages, progress)
    for line in rules_diff(old, repaired.wrapper, str(output)) if repaired.wrapper else ():
        print(harmless(line))
    raise SystemExit(deliver_findings(repaired, pages, output) or bool(problems))
