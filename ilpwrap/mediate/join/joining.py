"""`join` on tables: which columns take part, and the rows that come out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import starmap

from ilpwrap.containers import spread
from ilpwrap.errors import IlpwrapError
from ilpwrap.mediate.join.candidates import Chosen, Columns
from ilpwrap.mediate.join.examples import Examples, RowFinder
from ilpwrap.mediate.join.matching import Matcher, Matching
from ilpwrap.mediate.join.scoring import Partners
from ilpwrap.mediate.tables import PARTNERS, SCORE, Table
from ilpwrap.schema import SITE, Field, FieldPath, Names, Record

GROUP = "_group"
_ON = re.compile(r"\s*([^=]+?)\s*(?:=\s*(.+?)\s*)?(?::\s*(\d+(?:\.\d+)?))?\s*")

Output = tuple[Field, Iterator[Record]]


@dataclass
class Join:
    tables: Sequence[Table]  # one, or a left and a right
    matcher: Matcher
    examples: Examples
    threshold: float | None

    @cached_property
    def matching(self) -> Matching:
        """The result. Any questions must be answered before it is first asked for."""
        return self.matcher.matching(self.threshold, self.examples.answers)

    def pairs(self) -> Output:
        """Return the pairs by their rows' ids, or else by their numbers from 1."""
        ids = [finder.ids for finder in self.examples.finders]
        pairs = self.matching.pairs if self.tables[1:] else self.matching.in_groups()
        fields = Field("left"), Field("right"), Field("score", "number")
        return Field("pairs", "record", True, fields=fields), (
            {"left": ids[0][left], "right": ids[-1][right], "score": Decimal(f"{score:.3f}")}
            for left, right, score in pairs
        )

    def rows(self, keep_unmatched: bool = False) -> Output:
        return self._joined(keep_unmatched) if self.tables[1:] else self._grouped()

    def _joined(self, keep_unmatched: bool) -> Output:
        claim = Names(SCORE).claim
        fields = [replace(f, name=claim(f.name)) for t in self.tables for f in t.schema.fields]
        schema = Field("joined", "record", True, fields=(*fields, Field(SCORE, "number")))
        names = [field.name for field in schema.fields]
        lefts, rights = (list(table.fitted()) for table in self.tables)
        nothing: Record = {
            field.name: [] if field.many else None for field in self.tables[1].schema.fields
        }
        rows = [(a, rights[b], Decimal(f"{score:.3f}")) for a, b, score in self.matching.pairs]
        unmatched = set(range(len(lefts))) - {left for left, *_ in rows} if keep_unmatched else ()
        every = sorted([*rows, *((a, nothing, None) for a in unmatched)], key=lambda row: row[0])
        return schema, (
            dict(zip(names, (*lefts[a].values(), *right.values(), score), strict=True))
            for a, right, score in every
        )

    def _grouped(self) -> Output:
        """Groups are numbered from 1, in the order of their first rows."""
        [table] = self.tables
        first = {row: group[0] for group in self.matching.groups for row in group}
        numbers: dict[int, int] = {}
        best = self.matching.best_scores()
        fields = [field for field in table.schema.fields if field.name not in (GROUP, SCORE)]
        added = Field(GROUP, "number"), Field(SCORE, "number")

        def grouped(row: int, record: Record) -> Record:
            group = numbers.setdefault(first.get(row, row), len(numbers) + 1)
            score = Decimal(f"{best[row]:.3f}") if row in best else None
            own = {field.name: record[field.name] for field in fields}
            return own | {GROUP: Decimal(group), SCORE: score}

        schema = replace(table.schema, fields=(*fields, *added))
        return schema, starmap(grouped, enumerate(table.fitted()))


def join_tables(
    tables: Sequence[Table],
    on: Sequence[str] = (),
    identifier: str | None = None,
    threshold: float | None = None,
    partners: str | None = None,
    examples: Table | None = None,
    same_site: bool = False,
) -> Join:
    """Each of `on` is as in "title", "maker=brand" or "title:2", which gives a weight.

    In one table with several sites, rows match only those of other sites, unless `same_site`.
    """
    if partners not in (None, *PARTNERS):
        raise IlpwrapError(f"Partners are {', '.join(PARTNERS)}, and not {partners!r}.")
    wanted = [_named(each) for each in on]
    ids = _named(identifier)[:2] if identifier else ()
    names = [*(a for a, _, _ in wanted), *ids[:1]], [*(b for _, b, _ in wanted), *ids[1:]]
    tables = [_by_rows_of(table, own) for table, own in zip(tables, names, strict=False)]
    paths = [table.column(name) for table, name in zip(tables, ids, strict=False)]
    chosen: Chosen = [
        (".".join(tables[0].column(a)), ".".join(tables[-1].column(b)), weight)
        for a, b, weight in wanted
    ]
    if chosen and not any(weight != 0 for *_, weight in chosen):
        raise IlpwrapError("Give at least one column a weight above 0.")
    columns = [
        compared_columns(table, paths[side : side + 1], {each[side] for each in chosen})
        for side, table in enumerate(tables)
    ]
    if chosen and len(tables) == 1 and any(a != b for a, b, _ in chosen):
        raise IlpwrapError("In one table, a column is compared with itself. Leave out the =.")
    kind = Partners(*(word == "many" for word in partners.split("-to-"))) if partners else None
    right = columns[1] if columns[1:] else None
    finders = [
        RowFinder(own, table.texts(paths[side]) if paths else None, len(table.records))
        for side, (table, own) in enumerate(zip(tables, columns, strict=True))
    ]
    answered = Examples(finders, examples)
    sites = tables[0].texts((SITE,)) if right is None and not same_site else []
    matcher = Matcher(columns[0], right, chosen, kind, sites if len(set(sites)) > 1 else ())
    return Join(tables, matcher, answered, threshold)


def _named(text: str) -> tuple[str, str, float | None]:
    if not (found := _ON.fullmatch(text)):
        raise IlpwrapError(f"Cannot read {text!r}. Name a column, or two as in maker=brand.")
    return found[1], found[2] or found[1], float(found[3]) if found[3] else None


def _by_rows_of(table: Table, names: Sequence[str]) -> Table:
    """If every named column is in one inner list, its records are the rows."""
    tops = {table.column(name)[0] for name in names}
    inner = [f.name for f in table.schema.fields if f.fields and f.many and {f.name} == tops]
    return table.by_inner(inner[0]) if inner else table


def compared_columns(table: Table, ids: Sequence[FieldPath], chosen: set[object]) -> Columns:
    if chosen:
        paths = [path for path, _ in table.schema.leaves() if ".".join(path) in chosen]
        return {".".join(path): table.texts(path) for path in paths}
    every = {".".join(path): table.texts(path) for path in table.columns if path not in ids}
    filled = {name: texts for name, texts in every.items() if any(texts)}
    if table.records and not filled:
        raise IlpwrapError(f"{table.name}: it has no column with values to compare.")
    return {name: texts for name, texts in filled.items() if not _is_own(texts)} or filled


def _is_own(texts: Sequence[str]) -> bool:
    """Whether it is a table's numbering of its rows, or a site's links, which no other shares."""
    some = spread(list(filter(None, texts)), 50)
    if all(re.match(r"https?://|\.{0,2}/\S", text) for text in some):
        return True
    start = int(texts[0]) if texts[0] in ("0", "1") else None
    return start is not None and all(text == str(n) for n, text in enumerate(texts, start))
