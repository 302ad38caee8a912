"""`ilpwrap shell`: a Prolog top level over a page and a wrapper."""

from __future__ import annotations

import click

from ilpwrap.cli.one_page import page_options
from ilpwrap.cli.terminal import say
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.inspect.shell import run_shell
from ilpwrap.wrapper.loaded import load_wrapper


@click.command("shell")
@click.argument("wrapper", metavar="W.pl")
@page_options
def command(wrapper: str, page: Page) -> None:
    """Open SWI-Prolog's top level, with a page's facts and a wrapper loaded."""
    raise SystemExit(run_shell(load_wrapper(wrapper), page, say))
