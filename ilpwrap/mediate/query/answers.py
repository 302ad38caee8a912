"""Running plans in SQLite. Values reach it only as parameters, and names only as numbers."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from itertools import count, product
from typing import Any

from ilpwrap.containers import LazyDict
from ilpwrap.errors import IlpwrapError
from ilpwrap.logic.terms import Var
from ilpwrap.mediate.numbers import numbers_of
from ilpwrap.mediate.query import soft
from ilpwrap.mediate.query.comparisons import OPERATORS
from ilpwrap.mediate.query.conjunction import Argument, Literal
from ilpwrap.mediate.query.plans import Part, Plan, Planning, stand_ins
from ilpwrap.mediate.query.reading import Inputs, Reader
from ilpwrap.mediate.query.rows import key_of
from ilpwrap.mediate.query.uses import Use
from ilpwrap.mediate.tables import SCORE, Table
from ilpwrap.schema import Record, as_text

SOURCES = "_sources"


def answer(planning: Planning, reader: Reader, least_similar: float = soft.LEAST_SIMILAR) -> Table:
    """Each certain answer once: the best first, if the goal scores them."""
    with closing(sqlite3.connect("")) as database:
        run = _Run(planning, reader, database)
        run.gather()
        records = run.answers(least_similar)
    is_scored = bool(planning.goal.body.soft)
    if is_scored:
        records.sort(key=lambda record: -record[SCORE])
    return Table("the answers", records, [*planning.goal.keys, *[SCORE] * is_scored, SOURCES])


def ordered(answers: Table, keys: Sequence[str]) -> Table:
    """By these variables, each rising or with a - falling. Prices count as numbers."""
    records = list(answers.records)
    for key in reversed(keys):
        if (name := key.removeprefix("-")) not in answers.header:
            raise IlpwrapError(f"Cannot order by {name}. Choose from: {', '.join(answers.header)}.")
        texts = [as_text(record[name]) for record in records]
        numbers = numbers_of(texts)
        is_numeric = 2 * len(numbers) > len(set(texts))
        pairs = list(zip(texts, records, strict=True))
        ranks: dict[str, Any] = numbers if is_numeric else {text: text.casefold() for text in texts}
        ranked = sorted(
            (p for p in pairs if p[0] in ranks), key=lambda p: ranks[p[0]], reverse=key != name
        )
        records = [record for _, record in (*ranked, *(p for p in pairs if p[0] not in ranks))]
    return Table(answers.name, records, answers.header)


class _Run:
    """Each part has a table of keys: the texts by which its cells equal others."""

    def __init__(self, planning: Planning, reader: Reader, database: sqlite3.Connection) -> None:
        self._plans, self._goal = planning.plans, planning.goal
        self._reader, self._database = reader, database
        numbers = count()
        self._name: dict[object, str] = LazyDict(lambda _: f"n{next(numbers)}")
        self._values: dict[tuple[Argument, str], Any] = {}  # the first met, by variable and key
        self._asked: set[tuple[Use, tuple[str, ...]]] = set()
        database.create_function("holds", 5, _holds, deterministic=True)
        for part in dict.fromkeys(part for plan in self._plans for part in plan.parts):
            self._create(part, [*map(self._name.__getitem__, part.variables), "source"])

    def _create(self, thing: object, columns: list[str]) -> None:
        table, names = self._name[thing], ", ".join(columns)
        self._database.execute(f"CREATE TABLE {table} ({names}, UNIQUE ({names}))")

    def gather(self) -> None:
        steps = [step for plan in self._plans for step in plan.steps]
        free = {use: step.part for step in steps for use in step.uses if not use.needs}
        self._fill([(part, use, [{}]) for use, part in free.items()])
        for plan in self._plans:
            for _ in plan.parts if plan.is_circular else [plan]:
                for at, step in enumerate(plan.steps):
                    bound = (use for use in step.uses if use.needs)
                    self._fill([(step.part, use, self._given(plan, at, use)) for use in bound])

    def _given(self, plan: Plan, at: int, use: Use) -> list[dict[Var, str]]:
        """The values that the other parts have for a source's inputs."""
        needs = sorted(use.needs, key=lambda variable: variable.name)
        others = [part for part in plan.parts if part != plan.steps[at].part]
        parts = others if plan.is_circular else [step.part for step in plan.steps[:at]]
        known = {variable for part in parts for variable in part.variables}
        givers = [next(v for v in stand_ins(self._goal, need) if v in known) for need in needs]
        rows: Any
        if plan.is_circular:  # no part is finished, so none may rule out another's values
            rows = product(*(self._keys(giver, parts) for giver in givers))
        elif all(self._keys(None, [part]) for part in parts):
            rows = self._joined(_connected(parts, givers), givers)
        else:
            rows = []
        return [
            {n: as_text(self._values[g, key]) for n, g, key in zip(needs, givers, row, strict=True)}
            for row in rows
        ]

    def _fill(self, wanted: list[tuple[Part, Use, list[dict[Var, str]]]]) -> None:
        asks = [(use.source, list(self._fresh(use, given))) for _, use, given in wanted]
        for (part, use, _), rows in zip(wanted, self._reader.rows(asks), strict=True):
            insert = (
                f"INSERT OR IGNORE INTO {self._name[part]} VALUES (?{', ?' * len(part.variables)})"
            )
            for found in rows.answers(use, self._goal) if rows else ():
                for variable in part.variables:
                    self._values.setdefault((variable, found[variable][0]), found[variable][1])
                keys = [found[variable][0] for variable in part.variables]
                self._database.execute(insert, (*keys, use.source.name))
            for column, text in rows.unread.items() if rows else ():
                problem = f"some cells of {column}, such as {text[:40]!r}, are not one number."
                self._reader.fail(use.source, f"{problem} They satisfy no comparison.")

    def _fresh(self, use: Use, given: list[dict[Var, str]]) -> Iterator[Inputs]:
        for values in given:
            inputs = {
                n: values[a] if isinstance(a, Var) else as_text(a) for n, a in use.inputs.items()
            }
            if (ask := (use, tuple(inputs.values()))) not in self._asked:
                self._asked.add(ask)
                yield inputs

    def _keys(self, variable: Var | None, parts: Sequence[Part]) -> list[str]:
        """Its keys in any of the parts. With no variable, the sources that gave them rows."""
        column = "source" if variable is None else self._name[variable]
        own = [part for part in parts if variable is None or variable in part.variables]
        query = " UNION ".join(f"SELECT DISTINCT {column} FROM {self._name[part]}" for part in own)
        return [key for (key,) in self._database.execute(query)]

    def _joined(
        self, parts: Sequence[Part], shown: Sequence[Var], scored: Sequence[Literal] | None = None
    ) -> sqlite3.Cursor:
        """With `scored`, each row ends in its score and in the sources of each part."""
        places: dict[Argument, str] = {}
        conditions, values = ["1"], list[object]()
        tables = [(self._name[part], part.variables) for part in parts]
        tables += [
            (self._name[each], tuple(dict.fromkeys(each.variables))) for each in scored or ()
        ]
        for table, variables in tables:
            for variable in variables:
                place = f"{table}.{self._name[variable]}"
                if places.setdefault(variable, place) != place:
                    conditions.append(f"{places[variable]} = {place}")
        for sign, (one, other) in self._goal.body.tests:
            if one in places and other in places:
                conditions.append(f"holds(?, ?, ?, {places[one]}, {places[other]})")
                values += sign, one in self._goal.body.numeric, other in self._goal.body.numeric
        columns = [places[variable] for variable in shown]
        if scored is not None:
            columns.append(" * ".join(["1.0", *(f"{self._name[each]}.score" for each in scored)]))
            columns += (f"{self._name[part]}.source" for part in parts)
        names = ", ".join(table for table, _ in tables)
        return self._database.execute(
            f"SELECT DISTINCT {', '.join(columns)} FROM {names} WHERE {' AND '.join(conditions)}",
            values,
        )

    def answers(self, least_similar: float) -> list[Record]:
        goal, scored = self._goal, list(dict.fromkeys(self._goal.body.soft))
        for literal in scored if self._plans else ():
            self._score(literal, least_similar)
        self._database.execute("ANALYZE")
        shown = list(dict.fromkeys(arg for arg in goal.keys.values() if isinstance(arg, Var)))
        found: dict[tuple[str, ...], tuple[float, set[str]]] = {}
        for plan in self._plans:
            for row in self._joined(plan.parts, shown, scored):
                keys, (score, *sources) = row[: len(shown)], row[len(shown) :]
                best, known = found.get(keys, (0.0, set()))
                found[keys] = max(best, score), known.union(sources)
        records = []
        for keys, (score, names) in found.items():
            values: dict[Argument, Any] = {
                v: self._values[v, k] for v, k in zip(shown, keys, strict=True)
            }
            record = {name: values.get(arg, arg) for name, arg in goal.keys.items()}
            record |= {SCORE: Decimal(f"{score:.3f}")} if scored else {}
            records.append(record | {SOURCES: sorted(names)})
        return records

    def _score(self, literal: Literal, least_similar: float) -> None:
        parts = [part for plan in self._plans for part in plan.parts]
        sides = [
            self._keys(arg, list(dict.fromkeys(parts))) if isinstance(arg, Var) else [key_of(arg)]
            for arg in literal.args
        ]
        if literal.name == "matches":
            scores = soft.matches(sides[0], sides[1][0])
        else:
            scores = soft.similar(sides[0], sides[1], least_similar)
        places = {arg: at for at, arg in enumerate(literal.args) if isinstance(arg, Var)}
        self._create(literal, [*map(self._name.__getitem__, places), "score"])
        self._database.executemany(
            f"INSERT OR IGNORE INTO {self._name[literal]} VALUES (?{', ?' * len(places)})",
            ((*(row[at] for at in places.values()), row[2]) for row in scores),
        )


def _connected(parts: Sequence[Part], variables: Sequence[Var]) -> list[Part]:
    """Those that share variables with these, however indirectly. Any other would only multiply."""
    reached = set(variables)
    for _ in parts:
        reached.update(*(part.variables for part in parts if reached.intersection(part.variables)))
    return [part for part in parts if reached.intersection(part.variables)]


def _holds(sign: str, is_number: int, is_other_number: int, one: str, other: str) -> bool:
    if is_number and is_other_number:
        return OPERATORS[sign](Decimal(one), Decimal(other))
    return OPERATORS[sign](one, other)
