"""Many sites' records as one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Protocol

from ilpwrap.api.options import Fetching, as_names, refuse_unknown, taken
from ilpwrap.api.problems import warn
from ilpwrap.api.records import Records
from ilpwrap.crawling.manners import Manners
from ilpwrap.errors import DoubtWarning
from ilpwrap.mediate.query.answers import answer
from ilpwrap.mediate.query.catalogue import read_catalogue
from ilpwrap.mediate.query.plans import plan
from ilpwrap.mediate.query.reading import MOST_REQUESTS, Reader
from ilpwrap.mediate.query.soft import LEAST_SIMILAR
from ilpwrap.mediate.search.index import index_in_memory
from ilpwrap.mediate.search.ranking import rank
from ilpwrap.mediate.tables import Table, read_table, table_of
from ilpwrap.searching import index_of
from ilpwrap.wording import comma_separated, plural


class Frame(Protocol):
    """Of pandas or Polars."""

    @property
    def columns(self) -> Any: ...


TableLike = str | PathLike[str] | Iterable[Mapping[str, Any]] | Frame


def join(
    left: TableLike,
    right: TableLike | None = None,
    *,
    on: str | Sequence[str] = (),
    threshold: float | None = None,
    partners: str | None = None,
    keep_unmatched: bool = False,
    id: str | None = None,
    examples: TableLike | None = None,
    same_site: bool = False,
) -> Records:
    """Pair the rows of two tables that stand for the same thing, each pair with its `_score`.

    Given one table, it gives each row a `_group`, which duplicates share. `on` names the columns
    to compare, as in ["title", "maker=brand"]. `examples` are pairs that you have judged: a table
    with `left`, `right` and `match`, whose rows are named by the column `id` or by numbers from 1.
    Rows of one `_site` are not grouped, unless `same_site`. It needs the `join` extra.
    """
    from ilpwrap.mediate.join.joining import join_tables

    given = {"left": left} if right is None else {"left": left, "right": right}
    tables = [_table(name, table) for name, table in given.items()]
    judged = None if examples is None else _table("examples", examples)
    joined = join_tables(tables, _names(on), id, threshold, partners, judged, same_site)
    if unplaced := joined.examples.unplaced:
        warn([f"The tables lack the rows of {plural(unplaced, 'example')}."])
    schema, rows = joined.rows(keep_unmatched)
    return Records(rows, [field.name for field in schema.fields])


def search(records: TableLike, query: str, *, top: int = 10, language: str = "english") -> Records:
    """The best records of a table, or the best pages of a folder or an archive, with `_score`.

    The index of a file is kept for the next search. That of a list or a frame is made each time.
    """
    if isinstance(records, str | PathLike):
        index, rows = index_of(fspath(records), language, None, lambda each: warn([each])), None
    else:
        table = table_of("records", records)
        index, rows = index_in_memory(table, language), table.records
    with closing(index):
        return _records(rank(index, query, top).table(index, rows))


def query(
    sources: str | PathLike[str],
    goal: str,
    *,
    order: str | Sequence[str] = (),
    top: int | None = None,
    threshold: float = LEAST_SIMILAR,
    delay: float = Manners.delay,
    max_requests: int = MOST_REQUESTS,
    allow: Iterable[str | PathLike[str]] = (),
    ignore_robots: bool = False,
    **options: Any,
) -> Records:
    """Answer a goal from the files and live sites that a sources file describes.

    `order` names variables, as in ["-Stars", "Price"]. A source that fails gives a warning, and
    the others still answer. `allow` lists the files and folders that the sources file may read,
    besides its own folder. The command's options for fetching are keywords of the same names, as
    in `cookies="cookies.txt"`.
    """
    reading = taken(Fetching, options).reading()
    refuse_unknown(options)
    catalogue = read_catalogue(Path(sources), list(map(Path, as_names(allow))))
    manners = Manners(delay, robots=not ignore_robots)
    planning = plan(catalogue, catalogue.goal(goal))
    with Reader(catalogue.sources, reading, manners, max_requests) as reader:
        answers = answer(planning, reader, threshold, _names(order), top)
    warn(reader.problems)
    warn(reader.doubts(), DoubtWarning)
    return _records(answers)


def _table(name: str, given: TableLike) -> Table:
    return read_table(given) if isinstance(given, str | PathLike) else table_of(name, given)


def _names(given: str | Sequence[str]) -> list[str]:
    return comma_separated([given]) if isinstance(given, str) else list(given)


def _records(table: Table) -> Records:
    return Records(table.fitted(), [field.name for field in table.schema.fields])
