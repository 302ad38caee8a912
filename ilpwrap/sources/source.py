"""A page that has been found, but not read yet."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from ilpwrap.errors import PageError
from ilpwrap.sources.content import GZIP, HEAD_BYTES, Skipped, looks_like_page, other_kind, reading
from ilpwrap.sources.file_names import kind_of
from ilpwrap.sources.json_pages import OURS_WITHIN, is_json, is_json_data
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.page import Page
from ilpwrap.sources.redaction import redact, redact_in
from ilpwrap.sources.storage import file_name


class Source:
    """Small and picklable, so that a worker process can do the reading."""

    __slots__ = ("location",)

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def name(self) -> str:
        """What may be shown and stored. The `location` keeps a URL's secrets, for reading it."""
        return redact(self.location)

    @name.setter
    def name(self, location: str) -> None:
        self.location = location

    def read(self) -> Page:
        """Raises PageError, or its subclass Skipped for what turns out to be no page."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class Loaded(Source):
    """A page that cannot be read a second time, as from a pipe, so it travels whole."""

    __slots__ = ("page",)

    def __init__(self, page: Page) -> None:
        self.name, self.page = page.name, page

    def read(self) -> Page:
        return self.page


class Unreadable(Source):
    """Keeps a problem in its place among the pages, so that it stops none of the others."""

    __slots__ = ("error",)

    def __init__(self, name: str, error: PageError) -> None:
        self.name, self.error = name, error
        error.args = (redact_in(str(error)),)

    def read(self) -> Page:
        raise self.error


def is_skipped(source: Source) -> bool:
    return isinstance(source, Unreadable) and isinstance(source.error, Skipped)


def read_each(
    sources: Iterable[Source], on_problem: Callable[[str], None], on_skip: Callable[[str], None]
) -> Iterator[Page]:
    """The pages that can be read. A file that turns out to be no page is skipped."""
    for source in sources:
        try:
            yield source.read()
        except PageError as error:
            (on_skip if isinstance(error, Skipped) else on_problem)(str(error))


def screen(
    name: str,
    read_head: Callable[[int], bytes],
    source: Source,
    options: ReadOptions,
    *,
    by_content: bool = False,
) -> Source | None:
    """Decide on a file that was found, not named: its source, a note of skipping, or nothing."""
    kind = "unknown" if by_content else kind_of(file_name(name))
    wants_json = options.wanted == "json"
    if kind == "other" or (kind == "json" and not wants_json):
        return None
    if kind == "document":
        suffix = file_name(name).removesuffix(".gz").rpartition(".")[2]
        return Unreadable(name, Skipped.because(name, f"a .{suffix} file"))
    if kind not in ("unknown", "json"):
        return source
    try:
        with reading(name):
            head = read_head(size := OURS_WITHIN if wants_json else HEAD_BYTES)
            if head.startswith(GZIP):
                import zlib

                head = zlib.decompressobj(wbits=31).decompress(head, size)
    except PageError as error:
        return Unreadable(name, error)
    if other := other_kind(head):
        return Unreadable(name, Skipped.because(name, other))
    if wants_json and kind_of(file_name(name)) == "json" and not is_json(head):
        return Unreadable(name, PageError(f"{name}: it does not start with JSON's {{ or [."))
    is_page = looks_like_page(head[:HEAD_BYTES]) or (wants_json and is_json_data(head))
    return source if is_page else None
