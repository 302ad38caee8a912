"""`ilpwrap outline`."""

from __future__ import annotations

import json
import sys

import click

from ilpwrap.cli.one_page import page_options
from ilpwrap.cli.terminal import harmless
from ilpwrap.files import write_text
from ilpwrap.labelling.outline import outline_of
from ilpwrap.labelling.outline_formats import as_data, as_tree, as_xml
from ilpwrap.pages.page import Page
from ilpwrap.pages.parse import parse

FORMATS = ("tree", "json", "xml")


@click.command("outline")
@page_options
@click.option("--format", "format_", type=click.Choice(FORMATS), help="By default, -o's or tree.")
@click.option("-o", "--output", metavar="FILE", help="Write to this file, not to stdout.")
def command(page: Page, format_: str | None, output: str | None) -> None:
    """Reduce a page to its headings, texts, lists, tables and figures."""
    root = parse(page)
    data = as_data(outline_of(root), {"page": page, "root": root})
    match format_ or (output or "").lower().rpartition(".")[2]:
        case "json":
            text = json.dumps(data, ensure_ascii=False, indent=2) + "\n"
        case "xml":
            text = as_xml(data)
        case _:
            text = harmless("\n".join([page.name, *as_tree(data), ""]))
    if output in (None, "-"):
        sys.stdout.write(harmless(text) if sys.stdout.isatty() else text)
    else:
        write_text(output, text)
