"""Getting sources' rows: each file read once, each URL fetched once, and hosts side by side."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from ilpwrap.crawling.manners import Manners
from ilpwrap.errors import IlpwrapError
from ilpwrap.mediate.query.catalogue import INPUT, Source
from ilpwrap.mediate.query.rows import Rows
from ilpwrap.mediate.tables import Table, column_in, read_table
from ilpwrap.schema import FieldPath, Record
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.source import Loaded
from ilpwrap.sources.url_lists import numbered

if TYPE_CHECKING:
    from ilpwrap.batch.tally import Tally
    from ilpwrap.crawling.site import LiveSite, PageRequest

MOST_REQUESTS = 1000
_GIVEN = "_given"  # in a record, the inputs that its page was asked for

Inputs = Mapping[str, str]


class Reader(ExitStack):
    """A source that fails is noted in `problems`, and gives no rows."""

    def __init__(
        self,
        sources: Sequence[Source],
        reading: ReadOptions,
        manners: Manners,
        most_requests: int = MOST_REQUESTS,
    ) -> None:
        super().__init__()
        self.problems: dict[str, None] = {}
        self._sources, self._reading, self._manners = sources, reading, manners
        self._most_requests = most_requests
        self._tables: dict[Path, Table] = {}
        self._tallies: dict[Source, Tally] = {}
        self._sites: dict[bool, LiveSite] = {}  # by whether they render
        self._requests: dict[str, PageRequest] = {}
        self._records: dict[tuple[Source, str], list[Record]] = {}

    def _site(self, source: Source) -> LiveSite:
        """Only the sources that need a browser wait for one."""
        from ilpwrap.crawling.site import open_site

        reading = self._reading.rendering(self._tallies[source].wrapper.needs_rendering)
        renders = bool(reading.fetch.render)
        if renders not in self._sites:
            listed = [INPUT.sub("", source.url) for source in self._sources if source.url]
            manners = replace(self._manners, hosts=None)
            site = open_site((), None, manners, reading, listed=listed)
            self._sites[renders] = self.enter_context(site)
        return self._sites[renders]

    def rows(self, wanted: Sequence[tuple[Source, Sequence[Inputs]]]) -> list[Rows | None]:
        """Each source is asked with each of its inputs. All are asked before any is read."""
        asked: dict[int, dict[str, Inputs]] = {}
        found: list[Rows | None] = [None] * len(wanted)
        for at, (source, inputs) in enumerate(wanted):
            with self._noting(source):
                asked[at] = self._ask(source, inputs) if source.url else {}
        for at, urls in asked.items():
            with self._noting(wanted[at][0]):
                found[at] = self._rows(wanted[at][0], urls)
        return found

    @contextmanager
    def _noting(self, source: Source) -> Iterator[None]:
        try:
            yield
        except IlpwrapError as error:
            self.fail(source, error)

    def doubts(self) -> list[str]:
        """Return a sentence for each live source that gave doubted values."""
        tallies = self._tallies.items()
        return [f"{source.name}: {doubt}" for source, tally in tallies for doubt in tally.doubts()]

    def fail(self, source: Source, problem: object) -> None:
        self.problems[f"{source.name}: {problem}"] = None

    def _rows(self, source: Source, urls: dict[str, Inputs]) -> Rows:
        if source.url:
            records = [
                {**record, _GIVEN: dict(inputs)}
                for url, inputs in urls.items()
                for record in self._read(source, url)
            ]
            if drift := self._tallies[source].watch.alarms():
                raise IlpwrapError(" ".join(drift))
            rows = Rows(source, records, self._live_columns(source))
        else:
            if source.path not in self._tables:
                self._tables[source.path] = read_table(
                    source.path, self._reading.encoding, whole=True
                )
            table = self._tables[source.path]
            is_known = table.records or table.header
            columns = {n: table.column(n) if is_known else (n,) for n, _ in source.columns}
            rows = Rows(source, table.records, columns)
        if breach := rows.breach():
            self.fail(source, f"{breach}. Mend its description, or other goals will miss its rows.")
        return rows

    def _live_columns(self, source: Source) -> dict[str, FieldPath]:
        """An input that the page does not show is what it was asked for."""
        columns: dict[str, FieldPath] = {}
        for name, _ in source.columns:
            try:
                schema = self._tallies[source].wrapper.schema
                columns[name] = (
                    (name,) if name == "_page" else column_in(schema, name, str(source.path))
                )
            except IlpwrapError:
                if name not in source.inputs:
                    raise
                columns[name] = _GIVEN, name
        return columns

    def _ask(self, source: Source, inputs: Sequence[Inputs]) -> dict[str, Inputs]:
        from ilpwrap.batch.tally import Tally
        from ilpwrap.wrapper.loaded import load_wrapper

        assert source.url
        if source not in self._tallies:
            self._tallies[source] = Tally(load_wrapper(source.path))
        self._live_columns(source)
        # No escape keeps ".." from being a step up the path.
        safe = (each for each in inputs if not {".", ".."} & set(each.values()))
        urls = {url: each for each in safe for url in numbered(_filled(source.url, each))}
        new = [url for url in urls if url not in self._requests]
        if (count := len(self._requests) + len(new)) > self._most_requests:
            raise IlpwrapError(
                f"not asked, as that would make {count:,} requests. "
                "Narrow the goal, or raise --max-requests."
            )
        self._requests |= {url: self._site(source).request(url, url) for url in new}
        return urls

    def _read(self, source: Source, url: str) -> list[Record]:
        if (source, url) not in self._records:
            request, records = self._requests[url], []
            with self._noting(source):
                # A site answers 404 for what it does not have.
                if not (request.is_gone and url != source.url):
                    result = self._tallies[source].read(Loaded(request.page or request.read()))
                    records = [{**record, "_page": result.page} for record in result.records]
                    for message in result.messages:
                        self.fail(source, message)
            self._records[source, url] = records
        return self._records[source, url]


def _filled(template: str, inputs: Inputs) -> str:
    return INPUT.sub(lambda name: quote(inputs[name[1]], safe=""), template)
