"""The PAGE of the commands that look at one page."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

from ilpwrap.pages.sources import read_page


def page_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add PAGE and its options to a command, which is then given the `page`, already read."""

    @click.argument("page")
    @click.option("--base-url", metavar="URL", help="The page's address, for its relative links.")
    @click.option("--encoding", help="The page's encoding, where it states none or a wrong one.")
    @functools.wraps(command)
    def with_page(page: str, base_url: str | None, encoding: str | None, **options: Any) -> Any:
        return command(page=read_page(page, url=base_url, encoding=encoding), **options)

    return with_page
