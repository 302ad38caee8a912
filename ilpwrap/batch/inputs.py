"""What a run needs to know of its inputs, beyond their pages."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ilpwrap.errors import IlpwrapError
from ilpwrap.files import is_stream
from ilpwrap.pages import storage
from ilpwrap.pages.content import is_url
from ilpwrap.pages.names import kind_of
from ilpwrap.pages.source import Source
from ilpwrap.pages.sources import STDIN, find_files, find_pages


def sparing(output: Path | None, named: Iterable[str], found: Iterable[Source]) -> Iterable[Source]:
    """The sources, refusing an output that would replace a file that is named or found."""
    if output is None or not output.is_file() or is_stream(output):
        return found
    status = output.stat()

    def check(name: str) -> None:
        try:
            other = os.stat(sys.stdin.fileno() if name == STDIN else name)  # noqa: PTH116
        except (OSError, ValueError):
            return
        if os.path.samestat(status, other):
            raise IlpwrapError(f"-o would replace {output}, which is an input. Name another file.")

    def checked() -> Iterator[Source]:
        for source in found:
            check(getattr(source, "archive", source.name))
            yield source

    for name in named:
        check(name)
    return checked()


def count_pages(arguments: Sequence[str]) -> int | None:
    """How many sources there are, or None if finding out would be slow or use them up."""
    for name in arguments:
        if name == STDIN or is_stream(Path(name)) or (storage.is_remote(name) and not is_url(name)):
            return None
    count = 0
    for source in find_files(arguments):
        kind = "page" if is_url(source.name) else kind_of(source.name)
        if kind == "warc":
            return None
        count += sum(1 for _ in find_pages([source.name])) if kind == "zip" else 1
    return count
