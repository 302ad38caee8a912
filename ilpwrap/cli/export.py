"""`ilpwrap export`."""

from __future__ import annotations

from pathlib import Path

import click

from ilpwrap.api.backups import write_with_backup
from ilpwrap.cli.gate import FILE, file_option
from ilpwrap.cli.page_options import readable, reading_options
from ilpwrap.cli.terminal import emit, say
from ilpwrap.cli.wrapper_options import wrapper_argument
from ilpwrap.exporting.targets import TARGETS, export_wrapper
from ilpwrap.sources.locations import find_pages
from ilpwrap.sources.options import ReadOptions
from ilpwrap.wrapper.loaded import load_wrapper

TARGET = click.Choice(TARGETS, case_sensitive=False)


@click.command("export")
@wrapper_argument
@click.option("--format", type=TARGET, help="What to write.  [required]")
@click.option("--to", type=TARGET, hidden=True)
@click.option(
    "--pages",
    multiple=True,
    metavar="PAGES",
    help="Check the export on these. They also let XPath be short.",
)
@file_option("-o", "--output", type=FILE, help="The file to write, in place of stdout.")
@reading_options
def command(
    wrapper_file: str,
    format: str | None,
    to: str | None,
    pages: tuple[str, ...],
    output: Path | None,
    reading: ReadOptions,
) -> None:
    """Write a wrapper as XPath, as a Python module or as a Scrapy spider."""
    if not (target := format or to):
        raise click.UsageError(f"Give --format, with one of {', '.join(TARGETS)}.")
    loaded = load_wrapper(wrapper_file)
    problems: list[str] = []
    sources = find_pages(
        pages, reading.for_json(loaded.reads_json).rendering(loaded.needs_rendering)
    )
    export = export_wrapper(loaded, target, readable(sources, problems))
    if output:
        write_with_backup(output, export.text, say)
    else:
        emit(export.text)
    problems += export.problems
    for message in (*problems, *export.notes):
        say(message)
    if export.checked and not problems:
        say(f"It gives the engine's records on every page checked ({export.checked}).")
    raise SystemExit(bool(problems))
