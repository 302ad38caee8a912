"""The interface for Python programs."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Iterable
from functools import cached_property
from os import PathLike
from typing import Any

from ilpwrap.drift.monitor import Monitor
from ilpwrap.errors import IlpwrapWarning
from ilpwrap.schema import Record
from ilpwrap.sources.objects import as_page
from ilpwrap.wrapper.loaded import LoadedWrapper, load_wrapper
from ilpwrap.wrapper.strict import StrictWrapper


class Wrapper:
    """Rules that extract records from the pages of one site."""

    def __init__(self, loaded: LoadedWrapper) -> None:
        self._loaded = loaded

    def __reduce__(self) -> tuple[type[Wrapper], tuple[LoadedWrapper]]:
        return Wrapper, (self._loaded,)

    def __str__(self) -> str:
        return str(self._loaded)

    def save(self, path: str | PathLike[str]) -> None:
        self._loaded.save(path)

    def extract(self, page: object, url: str | None = None) -> list[Record]:
        """The records of a page: its HTML as bytes or text, a path, or an HTTP response."""
        outcome = self._loaded.read(given := as_page(page, url))
        for problem in (*outcome.problems, *self._monitor.new_alarms(outcome, given)):
            warnings.warn(problem, IlpwrapWarning, stacklevel=2)
        return outcome.records

    def extract_many(
        self, pages: Iterable[Any], jobs: int | None = None
    ) -> Generator[list[Record], None, None]:
        """Each page's records, in order. By default a big batch uses all cores."""
        from ilpwrap.batch.many import extract_many

        return extract_many(self._loaded, pages, jobs=jobs)

    @cached_property
    def _monitor(self) -> Monitor:
        return Monitor(self._loaded)


def load(
    path: str | PathLike[str],
    *,
    engine: str = "compiled",
    whole_page: bool = False,
    strict: bool = False,
) -> Wrapper:
    """Read a wrapper's file. Nothing in it runs until a page is extracted.

    With `strict`, a value that a witness disputes is null, and `_doubts` says why.
    `whole_page` passes over the delimiter clauses that `fast` learned.
    """
    loaded = load_wrapper(path, engine=engine, whole_page=whole_page)
    return Wrapper(StrictWrapper(loaded) if strict else loaded)


def learn(
    labels: Iterable[object] | str | PathLike[str],
    pages: Iterable[object] = (),
    *,
    learner: str = "foil",
    parser: str = "html5",
    schema: str | PathLike[str] | None = None,
    background: str | PathLike[str] | None = None,
    fast: bool = False,
) -> Wrapper:
    """Learn a wrapper from (page, data) pairs, or from the path of a labels file.

    A page is HTML as bytes or text, a path, or an HTTP response. `pages` are other pages of the
    site, with no labels: the rules are ranked on them. A field that cannot be learned gives an
    IlpwrapWarning; when none can, an IlpwrapError is raised. With `fast`, fields get delimiter
    clauses too, which need no parse.
    """
    from ilpwrap.labels.reader import labels_from_python, read_labels
    from ilpwrap.labels.schemas import read_schema
    from ilpwrap.learner.knowledge import Knowledge
    from ilpwrap.learner.pipeline import Options, learn_wrapper

    if isinstance(pages, str | bytes | PathLike):
        raise TypeError("pages must be a list of pages, such as [html] or folder.iterdir()")
    is_file = isinstance(labels, str | PathLike)
    learning = learn_wrapper(
        read_labels(labels) if is_file else labels_from_python(labels),  # type: ignore[arg-type]
        (as_page(page, name=f"pages[{number}]") for number, page in enumerate(pages)),
        Options(
            learner,
            parser=parser,
            schema=None if schema is None else read_schema(schema),
            knowledge=None if background is None else Knowledge(background),
        ),
    )
    wrapper = learning.wrapper
    if fast:
        from ilpwrap.learner.fast.clauses import with_delimiters

        wrapper = with_delimiters(learning).wrapper
    for message in (*learning.problems, *learning.notes):
        warnings.warn(message, IlpwrapWarning, stacklevel=2)
    return Wrapper(wrapper)
