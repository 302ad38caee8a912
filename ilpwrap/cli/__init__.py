"""The command line. Each command is a module, loaded only when it is run."""

from __future__ import annotations

import io
import os
import sys
from importlib import import_module

import click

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

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # Python flushes both again on the way out.
            for stream in (sys.stdout, sys.stderr):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            ctx.exit(0)
        except (IlpwrapError, OSError) as error:
            say(f"error: {error}")
            ctx.exit(2)
        except KeyboardInterrupt:
            say("interrupted")
            ctx.exit(130)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ilpwrap")
def main() -> None:
    """Learn a web scraper from one labelled page, as Prolog rules that you can read."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
