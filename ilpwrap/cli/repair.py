"""`ilpwrap repair`."""

from __future__ import annotations

from pathlib import Path

import click

from ilpwrap.cli.backups import write_with_backup
from ilpwrap.cli.file_kinds import FileKind
from ilpwrap.cli.gate import FILE, file_option
from ilpwrap.cli.page_options import readable, reading_options
from ilpwrap.cli.terminal import harmless, say, status
from ilpwrap.drift.repair.new_labels import free_labels_path, save_labels
from ilpwrap.drift.repair.pipeline import MOST_NEW, repair
from ilpwrap.drift.repair.report import command_line, rules_diff, told
from ilpwrap.errors import IlpwrapError
from ilpwrap.labels.reader import read_labels
from ilpwrap.learner.pages import sampled_sources
from ilpwrap.sources.locations import find_pages
from ilpwrap.sources.options import ReadOptions
from ilpwrap.wrapper.loaded import load_wrapper

MOST_NAMED = 4  # arguments that the suggested command repeats


@click.command("repair")
@click.argument("wrapper_file", metavar="WRAPPER")
@click.argument("pages", nargs=-1, required=True, metavar="NEW_PAGES...")
@click.option(
    "--labels", required=True, metavar="LABELS", help="The labels that it was learned from."
)
@file_option(
    "-o",
    "--output",
    kind=FileKind.WRAPPER,
    required=True,
    type=FILE,
    help="The wrapper to write. It may not be the old one.",
)
@reading_options
def command(
    wrapper_file: str, pages: tuple[str, ...], labels: str, output: Path, reading: ReadOptions
) -> None:
    """Find a wrapper's fields again on a changed site, and write a new wrapper."""
    old = load_wrapper(wrapper_file)
    given = read_labels(labels, encoding=reading.encoding, base_url=reading.base_url)
    problems: list[str] = []
    reading = reading.for_json(old.reads_json)
    with status() as progress:
        new_pages = list(readable(sampled_sources(find_pages(pages, reading), MOST_NEW), problems))
        for problem in problems:
            say(problem)
        repaired = repair(old, given, new_pages, progress)
    new_labels = free_labels_path(output)
    if repaired.wrapper:
        write_with_backup(output, str(repaired.wrapper))
        save_labels(repaired.labels, new_labels)
        for line in rules_diff(old, repaired.wrapper, str(output)):
            print(harmless(line))
    for line in (*repaired.problems, *(line for each in repaired.verdicts for line in told(each))):
        say(line)
    if repaired.wrapper:
        say(f"Wrote {output}, and the labels that it was learned from to {new_labels}.")
    if empty := [each for each in repaired.verdicts if each.failure]:
        names = ", ".join(".".join(each.path) for each in empty)
        shown = pages if len(pages) <= MOST_NAMED else sorted({each.page.name for each in empty})
        options = ("-o", new_labels, "--wrapper", output.with_suffix(".pl"))
        say(f"To settle {names}: " + command_line("label", *shown, *options))
    if not repaired.wrapper:
        raise IlpwrapError("no field could be placed, so nothing was written.")
    raise SystemExit(bool(empty or problems or repaired.problems))
