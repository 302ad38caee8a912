"""Writing to the terminal. Page text is never markup, and never an escape sequence."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def say(message: str) -> None:
    print(harmless(message), file=sys.stderr)


def console(stderr: bool = True) -> Console:
    from rich.console import Console

    class Plain(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit with 1, which means that a page failed

    return Plain(stderr=stderr, markup=False, highlight=False, emoji=False)


def shown(value: Any) -> str:
    """A value, a list or a nested record on one line."""
    if isinstance(value, dict):
        return "(" + ", ".join(shown(inner) for inner in value.values() if inner) + ")"
    if isinstance(value, list):
        return "; ".join(map(shown, value))
    return "" if value is None else str(value)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]], stderr: bool = True) -> None:
    from rich import box
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(Text(harmless(header)), overflow="fold") for header in headers)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(harmless(shown(cell))) for cell in row))
    console(stderr).print(table)


@contextmanager
def status() -> Iterator[Callable[[str], None]]:
    """A spinner that says what is being done, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda doing: None
        return
    from rich.text import Text

    with console().status("") as spinner:
        yield lambda doing: spinner.update(Text(harmless(doing)))
