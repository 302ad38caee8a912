"""The check of every file that a command is told to write, made before it does any work."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ilpwrap.api.file_kinds import FileKind
from ilpwrap.api.overwriting import check_replaceable
from ilpwrap.batch.inputs import local_files
from ilpwrap.errors import IlpwrapError, LabelError
from ilpwrap.files import is_stream
from ilpwrap.sources.storage import is_remote

FILE = click.Path(dir_okay=False, path_type=Path)

Command = Callable[..., Any]


class _Written(click.Option):
    """An option that names a file to write. What any other parameter names is an input."""


def file_option(
    *names: str, kind: FileKind | None = None, **attrs: object
) -> Callable[[Command], Command]:
    """As `click.option`, for a file that the command writes. It may replace one of this `kind`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def checked(*args: object, **options: object) -> object:
            given = click.get_current_context().params[names[-1].removeprefix("--")]
            if given not in (None, "-"):
                check_output(names[0], Path(given), kind)
            return command(*args, **options)

        return click.option(*names, cls=_Written, **attrs)(checked)

    return decorate


def check_output(option: str, path: Path, kind: FileKind | None) -> None:
    """Refuse to replace an input, another output, or a file of a kind that is not being written."""
    if is_stream(path):
        return
    context = click.get_current_context()
    for other in context.command.params:
        if isinstance(other, _Written) and option not in other.opts:
            given = context.params[str(other.name)]
            if given and os.path.realpath(given) == os.path.realpath(path):
                raise IlpwrapError(
                    f"{option} {path} and {other.opts[0]} {given} are the same file. Name another."
                )
    # A cluster makes the folder that it writes to, and that may be a URL.
    is_for_cluster = context.params.get("scheduler") or is_remote(str(context.params.get("output")))
    if path.parent.exists() or not is_for_cluster:
        check_replaceable(option, path, kind, functools.partial(_inputs, context))


def _inputs(context: click.Context, output: Path, is_earlier_output: bool) -> Iterator[str]:
    """The files that the command line names, those in its folders, and the labelled pages."""
    for parameter in context.command.params:
        name = str(parameter.name)
        if isinstance(parameter, _Written) or isinstance(parameter.type, click.Choice):
            continue
        # A shell's `pages/*` takes in the last run's output, and `label --from` goes on from it.
        if is_earlier_output and name in ("pages", "start"):
            continue
        names = list(_names(context.params.get(name)))
        yield from names
        if name == "pages":
            yield from local_files(names, like=output)
        elif name == "labels":
            yield from _labelled_pages(Path(names[0]))


def _names(value: object) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, tuple | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _names(inner)


def _labelled_pages(labels: Path) -> Iterator[str]:
    from ilpwrap.labels.reader import read_labels

    # A pipe can be read only once, and what is wrong with labels is for the command to say.
    with suppress(LabelError, OSError):
        if labels.is_file() and not is_stream(labels):
            yield from (label.page.name for label in read_labels(labels))
