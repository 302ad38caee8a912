"""`ilpwrap facts`: a page as Prolog facts."""

from __future__ import annotations

from pathlib import Path

import click

from ilpwrap.api.backups import write_with_backup
from ilpwrap.cli.collector import collect_rarely
from ilpwrap.cli.gate import file_option
from ilpwrap.cli.one_page import page_options
from ilpwrap.cli.terminal import emit, say
from ilpwrap.cli.wrapper_options import wrapper_option
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.inspect.facts_file import facts_text
from ilpwrap.wrapper.loaded import load_wrapper


@click.command("facts")
@click.argument("first", metavar="[WRAPPER]", nargs=-1)
@page_options
@wrapper_option
@file_option("-o", "--output", metavar="FILE", help="Write to this file, not to stdout.")
def command(
    first: tuple[str, ...], page: Page, wrapper_file: str | None, output: str | None
) -> None:
    """Write a page as facts for plain SWI-Prolog.

    Given a wrapper, it writes just what that needs. Load the facts first, as in swipl facts.pl
    books.pl, and ask page_records(Records).
    """
    wrapper, *others = [*first, *filter(None, [wrapper_file])] or [""]
    if others:
        raise click.UsageError("Give one page, and at most one wrapper before it.")
    problems: list[str] = []
    collect_rarely()
    text = facts_text(page, load_wrapper(wrapper) if wrapper else None, problems.append)
    if output in (None, "-"):
        emit(text)
    else:
        write_with_backup(Path(output), text, say)
    if problems:
        say("\n".join(problems))
        raise SystemExit(1)
