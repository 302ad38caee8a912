"""`ilpwrap shell`: a Prolog top level over a page and a wrapper."""

from __future__ import annotations

import click

from ilpwrap.cli.one_page import page_options
from ilpwrap.cli.terminal import say
from ilpwrap.cli.wrapper_options import wrapper_argument
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.inspect.shell import run_shell
from ilpwrap.wrapper.loaded import load_wrapper


@click.command("shell")
@wrapper_argument
@page_options
def command(wrapper_file: str, page: Page) -> None:
    """Open SWI-Prolog's top level, with a page's facts and a wrapper loaded."""
    raise SystemExit(run_shell(load_wrapper(wrapper_file), page, say))
