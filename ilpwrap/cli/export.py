"""`ilpwrap export`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from ilpwrap.cli.reading import readable, reading_options
from ilpwrap.cli.terminal import say
from ilpwrap.export.exporting import TARGETS, export_wrapper
from ilpwrap.files import write_text
from ilpwrap.pages.options import ReadOptions
from ilpwrap.pages.sources import find_pages
from ilpwrap.runtime.wrapper import load

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("export")
@click.argument("wrapper", type=FILE)
@click.option("--to", "target", required=True, type=click.Choice(TARGETS, case_sensitive=False))
@click.option(
    "--pages", multiple=True, metavar="PAGES", help="Check the export against the engine on these."
)
@click.option("-o", "--output", type=FILE, help="The file to write, in place of stdout.")
@reading_options
def command(
    wrapper: Path, target: str, pages: tuple[str, ...], output: Path | None, reading: ReadOptions
) -> None:
    """Write a wrapper as XPath, as a Python module or as a Scrapy spider."""
    loaded = load(wrapper, whole_page=True)
    if output and output.exists() and output.samefile(wrapper):
        raise click.UsageError(f"-o would replace {wrapper}. Name another file.")
    problems: list[str] = []
    export = export_wrapper(loaded, target, readable(find_pages(pages, reading), problems))
    if output:
        write_text(output, export.text)
    else:
        sys.stdout.write(export.text)
    problems += export.problems
    for message in (*problems, *export.notes):
        say(message)
    if export.checked and not problems:
        say(f"It gives the engine's records on every page checked ({export.checked}).")
    raise SystemExit(bool(problems))
