"""`ilpwrap explain`: why a field has its value, or has none."""

from __future__ import annotations

import click
from rich.text import Text

from ilpwrap.cli.one_page import page_options
from ilpwrap.cli.terminal import console, harmless
from ilpwrap.cli.wrapper_options import wrapper_argument
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.inspect.explain import explain
from ilpwrap.wrapper.loaded import load_wrapper

STYLES = {"plain": "", "heading": "bold", "failure": "bold red"}
NOTE_COLUMN = 44


@click.command("explain")
@wrapper_argument
@page_options
@click.argument("field", required=False)
@click.option(
    "--record",
    type=click.IntRange(min=1),
    metavar="N",
    help="Explain this record of a list.  [default: the first, and the first that lacks a field]",
)
def command(wrapper_file: str, page: Page, field: str | None, record: int | None) -> None:
    """Show the proof of each value on a page, or the literal at which it fails."""
    screen = console(stderr=False)
    for line in explain(load_wrapper(wrapper_file), page, field, record):
        text = Text.assemble("  " * line.depth, (harmless(line.text), STYLES[line.tone]))
        if line.note:
            text.append(" " * max(2, NOTE_COLUMN - text.cell_len))
            text.append(harmless(line.note), "red" if line.tone == "failure" else "cyan")
        screen.print(text, soft_wrap=True)
