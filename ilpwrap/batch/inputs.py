"""What a run needs to know of its inputs, beyond their pages."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ilpwrap.files import is_stream
from ilpwrap.sources import storage
from ilpwrap.sources.content import is_url
from ilpwrap.sources.file_names import kind_of
from ilpwrap.sources.json_pages import OURS_WITHIN, is_json_data
from ilpwrap.sources.locations import STDIN, find_files, find_pages
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.source import Loaded, Source


def is_input(output: Path, names: Iterable[str]) -> bool:
    """Whether any of the names leads to this file, by whatever links."""
    status = output.stat()
    for name in names:
        with suppress(OSError, ValueError):
            other = os.stat(sys.stdin.fileno() if name == STDIN else name)  # noqa: PTH116
            if os.path.samestat(status, other):
                return True
    return False


def local_files(arguments: Iterable[str], like: Path) -> Iterator[str]:
    """The pages and archives in folders and globs, if the file `like` could be one of them."""
    with like.open("rb") as file:
        # An earlier run that found nothing has left an empty list.
        is_json = is_json_data(head := file.read(OURS_WITHIN)) and head.strip(b"[] \r\n") != b""
    is_named_page = kind_of(like.resolve().name) not in ("json", "other")
    if not (is_named_page or is_json) and like.stat().st_nlink == 1:
        return  # listing a large folder takes seconds, and no page is named as a CSV file is
    for source in find_files(filter(_can_be_listed, arguments), ReadOptions().for_json(is_json)):
        yield getattr(source, "archive", source.name)


def _can_be_listed(name: str) -> bool:
    """Whether finding its pages is quick, and does not use them up."""
    return not (
        name == STDIN or is_stream(Path(name)) or (storage.is_remote(name) and not is_url(name))
    )


def count_pages(arguments: Sequence[str], reading: ReadOptions) -> int | None:
    """How many sources there are, or None if finding out would be slow or use them up."""
    if not all(map(_can_be_listed, arguments)):
        return None
    count = 0
    for source in find_files(arguments, reading):
        kind = "page" if is_url(source.name) else kind_of(source.name)
        if kind in ("warc", "har"):
            return None
        count += sum(1 for _ in find_pages([source.name], reading)) if kind == "zip" else 1
    return count


def take(sources: Iterator[Source], count: int, size: int) -> tuple[list[Source], bool]:
    """The next sources, up to a count or a size in memory, and whether there may be more."""
    taken = []
    for source in sources:
        taken.append(source)
        if type(source) is Loaded:
            size -= len(source.page.content)
        if len(taken) >= count or size <= 0:
            return taken, True
    return taken, False
