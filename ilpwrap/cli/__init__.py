"""The command line. Each command is a module, loaded only when it is run."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from ilpwrap.cli.streams import guard_streams
from ilpwrap.cli.terminal import say
from ilpwrap.errors import IlpwrapError

COMMANDS = (
    "label",
    "learn",
    "discover",
    "columns",
    "extract",
    "check",
    "repair",
    "crawl",
    "join",
    "search",
    "query",
    "export",
    "show",
    "explain",
    "shell",
    "outline",
    "facts",
    "induce",
    "suggest",
    "evaluate",
    "compare",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"ilpwrap.cli.{cmd_name}").command
        return command

    def main(self, *args: Any, **options: Any) -> Any:
        guard_streams()
        return super().main(*args, **options)

    def make_context(self, *args: Any, **options: Any) -> click.Context:
        with _exit_status():  # --help imports every command
            return super().make_context(*args, **options)

    def invoke(self, ctx: click.Context) -> object:
        with _exit_status():
            return super().invoke(ctx)


@contextmanager
def _exit_status() -> Iterator[None]:
    try:
        try:
            yield
        finally:
            sys.stdout.flush()  # a full disk is an error like any other
    except (IlpwrapError, OSError) as error:
        say(f"error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        say("interrupted")
        sys.exit(130)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ilpwrap")
def main() -> None:
    """Learn a web scraper from one labelled page, as Prolog rules that you can read."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
