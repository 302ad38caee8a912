"""`ilpwrap facts`: a page as Prolog facts."""

from __future__ import annotations

import gc
from pathlib import Path

import click

from ilpwrap.cli.backups import write_with_backup
from ilpwrap.cli.gate import file_option
from ilpwrap.cli.one_page import page_options
from ilpwrap.cli.terminal import emit, say
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.inspect.facts_file import facts_text
from ilpwrap.wrapper.loaded import load_wrapper


@click.command("facts")
@page_options
@click.option(
    "--wrapper", metavar="W.pl", help="Write just what this wrapper needs, and all of it."
)
@file_option("-o", "--output", metavar="FILE", help="Write to this file, not to stdout.")
def command(page: Page, wrapper: str | None, output: str | None) -> None:
    """Write a page as facts for plain SWI-Prolog.

    Load them before the wrapper: swipl facts.pl W.pl, then ask page_records(Records).
    """
    problems: list[str] = []
    gc.disable()  # millions of facts are made, and none is dropped
    text = facts_text(page, load_wrapper(wrapper) if wrapper else None, problems.append)
    if output in (None, "-"):
        emit(text)
    else:
        write_with_backup(Path(output), text)
    if problems:
        say("\n".join(problems))
        raise SystemExit(1)
