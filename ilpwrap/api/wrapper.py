"""A wrapper, as Python programs hold it."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ilpwrap.api.problems import warn
from ilpwrap.api.records import Records
from ilpwrap.drift.monitor import Monitor
from ilpwrap.errors import DoubtWarning, LabelError
from ilpwrap.schema import DOUBTS, Field, FieldPath, Record
from ilpwrap.sources.objects import PageLike, Pages, as_page, as_sources
from ilpwrap.sources.options import ReadOptions
from ilpwrap.wrapper.caution import caution_of
from ilpwrap.wrapper.engine.verdicts import FieldKey
from ilpwrap.wrapper.loaded import LoadedWrapper, Outcome, load_wrapper

if TYPE_CHECKING:
    from ilpwrap.batch.tally import Result
    from ilpwrap.drift.check import Report
    from ilpwrap.labels.label import Label
    from ilpwrap.learner.doubts import Doubt
FileName = str | PathLike[str]


class Wrapper:
    """Rules that extract records from the pages of one site.

    `doubts` lists the values that the learner is unsure of, the most pressing first, and
    `confidence` gives each field's chance of being right on every page. Both come from learning,
    so they are empty after `load`.
    """

    def __init__(
        self,
        loaded: LoadedWrapper,
        confidence: Mapping[FieldPath, float] | None = None,
        doubts: Sequence[Doubt] = (),
        labels: Sequence[Label] | Path = (),
    ) -> None:
        self._loaded, self._labels = loaded, labels  # or the file that they may be beside
        self.confidence = {".".join(path): sure for path, sure in (confidence or {}).items()}
        self.doubts = list(doubts)
        self._doubted_fields: set[FieldKey] = set()

    def __getstate__(self) -> dict[str, object]:
        """Without the labelled pages, which a worker does not need."""
        labels = self._labels if isinstance(self._labels, Path) else ()
        return {k: v for k, v in vars(self).items() if k != "_monitor"} | {"_labels": labels}

    def __str__(self) -> str:
        return str(self._loaded)

    def __repr__(self) -> str:
        return f"<Wrapper of {[*('.'.join(path) for path, _ in self._loaded.leaves)]}>"

    def _repr_html_(self) -> str:
        from ilpwrap.api.notebook import as_html

        return as_html(self._loaded.program, self.doubts)

    def save(self, path: FileName) -> None:
        """Write it as a Prolog file, for `load` or the command line."""
        self._loaded.save(path)

    def save_labels(self, path: FileName) -> None:
        """Write the labels that it was learned from, and a copy of each page that is no file."""
        from ilpwrap.labels.beside import with_files
        from ilpwrap.labels.writer import write_labels

        write_labels(path, with_files(self._learned_from(), Path(path)))

    def extract(self, page: PageLike, url: str | None = None) -> list[Record]:
        """The records of one page. `url` is its address, for its links."""
        outcome = self._loaded.read(given := as_page(page, url))
        warn((*outcome.problems, *self._monitor.new_alarms(outcome, given)))
        if outcome.verdicts and self._loaded.caution == "usual":
            warn(self._first_doubts(outcome), DoubtWarning)
        return outcome.records

    def _first_doubts(self, outcome: Outcome) -> Iterator[str]:
        """Yield each field's first doubt alone, or a long loop would warn on and on."""
        for verdict in outcome.verdicts:
            if verdict.kind == "doubted" and verdict.key not in self._doubted_fields:
                self._doubted_fields.add(verdict.key)
                yield f"{outcome.page}: {verdict.field} is in doubt: {verdict.reason}"

    def extract_many(
        self, pages: Pages, jobs: int | None = None
    ) -> Generator[list[Record], None, None]:
        """Each page's records, in order, as they come. By default a big batch uses all cores.

        A page that fails gives an empty list and a warning. Drift gives one after the last page.
        """
        return (result.records for result in self._results(pages, jobs))

    def extract_all(self, pages: Pages, jobs: int | None = None) -> Records:
        """The records of all the pages in one list, each with its `_page`."""
        extra = ["_page"] if self._loaded.caution == "usual" else [DOUBTS, "_page"]
        results = self._results(pages, jobs)
        found = (record | {"_page": page} for page, records, _ in results for record in records)
        return Records._of(found, [*self._loaded.schema.fields, *map(Field, extra)])

    def _results(self, pages: Pages, jobs: int | None) -> Iterator[Result]:
        from ilpwrap.batch.runner import read_all
        from ilpwrap.batch.tally import Tally

        if jobs is not None and jobs < 1:
            raise ValueError("jobs must be at least 1, or None to use all cores when that pays")
        sources = as_sources(pages, ReadOptions().for_json(self._loaded.reads_json))

        def results(tally: Tally) -> Iterator[Result]:
            with closing(read_all(sources, tally, jobs)) as every:
                for result in every:
                    warn(result.messages)
                    yield result
            warn(tally.watch.alarms())
            if self._loaded.caution == "usual":
                warn(tally.doubts(), DoubtWarning)

        return results(Tally(self._loaded))

    def _learned_from(self) -> Sequence[Label]:
        from ilpwrap.labels.beside import labels_file
        from ilpwrap.labels.reader import read_labels

        if not self._labels:
            raise LabelError("this wrapper has no labels. Give those of its site.")
        if isinstance(self._labels, Path):
            return read_labels(labels_file(self._labels))
        return self._labels

    @cached_property
    def _monitor(self) -> Monitor:
        return Monitor(self._loaded)


def load(
    path: FileName,
    *,
    engine: str = "compiled",
    whole_page: bool = False,
    strict: bool = False,
    doubts: bool = False,
) -> Wrapper:
    """Read a wrapper's file. Nothing in it runs until a page is extracted.

    With `doubts`, each record has `_doubts`, which says why a value is doubted or withheld.
    With `strict` it has that too, and a doubted value is null.
    `whole_page` parses all of each page, even the stretches that the wrapper has skips for.
    """
    loaded = load_wrapper(
        path, engine=engine, whole_page=whole_page, caution=caution_of(strict, doubts)
    )
    beside = Path(path).absolute().with_suffix(".pl")
    return Wrapper(loaded, labels=beside)


def as_wrapper(given: Wrapper | FileName) -> Wrapper:
    return given if isinstance(given, Wrapper) else load(given)


def check(wrapper: Wrapper | FileName, pages: Pages) -> Report:
    """Say, field by field, whether a wrapper still fits its site.

    The report has what `ilpwrap check --format json` prints, as attributes: `drifted`, `fields`,
    `pages`, `template` and `problems`.
    """
    from ilpwrap.drift.check import check as checked

    loaded = as_wrapper(wrapper)._loaded
    return checked(loaded, as_sources(pages, ReadOptions().for_json(loaded.reads_json)))
