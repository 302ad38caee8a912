"""`ilpwrap extract`."""

from __future__ import annotations

from pathlib import Path

import click

from ilpwrap.cli.reading import readable, reading_options
from ilpwrap.cli.terminal import say
from ilpwrap.pages.options import ReadOptions
from ilpwrap.pages.sources import find_pages
from ilpwrap.runtime.wrapper import ENGINES, load
from ilpwrap.writers import FORMATS, open_writer


@click.command("extract")
@click.argument("wrapper_file", metavar="WRAPPER")
@click.argument("pages", nargs=-1, required=True)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--format", "format_", type=click.Choice(FORMATS))
@click.option("--engine", type=click.Choice(ENGINES), default=ENGINES[0], show_default=True)
@reading_options
def command(
    wrapper_file: str,
    pages: tuple[str, ...],
    output: Path | None,
    format_: str | None,
    engine: str,
    reading: ReadOptions,
) -> None:
    """Extract the records of pages: files, folders, globs, archives or URLs."""
    wrapper = load(wrapper_file, engine=engine)
    problems: list[str] = []
    with open_writer(output, format_, wrapper.schema) as writer:
        for page in readable(find_pages(pages, reading), problems):
            outcome = wrapper.read(page)
            problems += outcome.problems
            writer.write({**record, "_page": page.name} for record in outcome.records)
    for problem in problems:
        say(problem)
    raise SystemExit(bool(problems))
