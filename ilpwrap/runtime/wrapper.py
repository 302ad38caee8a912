"""A wrapper: its file, and what it makes of a page."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from turbohtml import Element

from ilpwrap.errors import IlpwrapError, IlpwrapWarning, PageError
from ilpwrap.files import write_text
from ilpwrap.logic.reader import read_file
from ilpwrap.logic.terms import Clause
from ilpwrap.logic.writer import write_clause
from ilpwrap.pages.garbled import drop_garbled
from ilpwrap.pages.page import Page
from ilpwrap.pages.parse import parse
from ilpwrap.runtime.compiler import NotCompilable
from ilpwrap.runtime.engine import CompiledEngine, Engine
from ilpwrap.runtime.profile import read_profiles
from ilpwrap.runtime.program import NEXT_NAMES, Program
from ilpwrap.runtime.template import shows_template
from ilpwrap.schema import Field, Record, values_at
from ilpwrap.vocabulary.nodes import Memo

ENGINES = ("compiled", "prolog")
MOST_MISFITS = 3


@dataclass(slots=True)
class Outcome:
    """What came of one page. Each problem is a sentence that names the page."""

    page: str
    records: list[Record] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    failed: bool = False
    withheld: list[Record] | None = None  # what the rules read, if the template turned it away


class Wrapper:
    """Rules that extract records from the pages of one site."""

    def __init__(
        self,
        clauses: Sequence[Clause],
        name: str = "wrapper",
        engine: str = "compiled",
    ) -> None:
        self.program = Program(clauses, name)
        self.engine = make_engine(self.program, engine)
        self.template: tuple[str, ...] = next(iter(self.program.facts("template")), [()])[0]
        self.site: str | None = next(iter(self.program.facts("site")), [None])[0]
        self.leaves = list(self.schema.leaves())
        self.has_required = bool(self.program.facts("required"))
        self.settings = name, engine

    def __reduce__(self) -> tuple[Any, ...]:
        # Generated functions do not pickle, so they are made again from the clauses.
        return type(self), (self.program.as_typed, *self.settings)

    @property
    def schema(self) -> Field:
        return self.program.schema

    def __str__(self) -> str:
        return "".join(
            "\n" * bool(at and (clause.comment or clause.body))
            + write_clause(clause).rstrip()
            + "\n"
            for at, clause in enumerate(self.program.clauses)
        )

    def save(self, path: str | PathLike[str]) -> None:
        write_text(Path(path), str(self))

    def extract(self, page: Any, url: str | None = None) -> list[Record]:
        """The records of a page: its HTML as bytes or text, a path, or an HTTP response."""
        outcome = self.read(given := as_page(page, url))
        for problem in (*outcome.problems, *self.monitor.new_alarms(outcome, given)):
            warnings.warn(problem, IlpwrapWarning, stacklevel=2)
        return outcome.records

    @cached_property
    def monitor(self) -> Any:
        from ilpwrap.runtime.monitor import Monitor

        return Monitor(self)

    def extract_many(
        self, pages: Iterable[Any], jobs: int | None = None
    ) -> Generator[list[Record], None, None]:
        """Each page's records, in order. By default a big batch uses all cores."""
        from ilpwrap.batch import extract_many

        return extract_many(self, pages, jobs=jobs)

    def read(self, page: Page) -> Outcome:
        """As `extract`, but problems are returned, not warned of."""
        try:
            return self.read_tree(page, parse(page, self.program.parser))
        except PageError as error:
            return Outcome(page.name, problems=[str(error)], failed=True)

    @cached_property
    def may_be_empty(self) -> bool:
        """Whether a page with no value is ordinary: a last page, or its one field is optional."""
        fields = [field for field in self.schema.fields if field.name not in NEXT_NAMES]
        if self.schema.many or len(fields) != 1:
            return self.schema.many or not fields
        profile = read_profiles(self.program).get((fields[0].name,))
        return profile is not None and profile.pages[0] < profile.pages[1]

    def is_half_empty(self, records: list[Record]) -> bool:
        empty = sum([not has_value(records, path) for path, _ in self.leaves])
        return 2 * empty >= len(self.leaves)

    def problems(self, records: list[Record], memo: Memo) -> list[str]:
        found = misfits(memo, self.program) if "misfits" in memo else []
        return found + missing_required(records, self.schema) if self.has_required else found

    def memo(self, page: Page, root: Element) -> Memo:
        return {"page": page, "root": root, "site": self.site}

    def read_tree(self, page: Page, root: Element) -> Outcome:
        memo = self.memo(page, root)
        records = self.engine.records(root, memo)
        if self.is_half_empty(records) and not shows_template(root, self.template):
            problem = f"{page.name}: {foreign_page(root)}"
            return Outcome(page.name, problems=[problem], failed=True, withheld=records)
        problems = drop_garbled(records, page, root) + self.problems(records, memo)
        if not records and not problems and not self.may_be_empty:
            raise PageError(f"{page.name}: no field matched. If it should have, label this page.")
        return Outcome(page.name, records, [f"{page.name}: {problem}" for problem in problems])


def load(
    path: str | PathLike[str],
    *,
    engine: str = "compiled",
    whole_page: bool = False,
    strict: bool = False,
) -> Wrapper:
    """Read a wrapper's file. Nothing in it runs until a page is extracted.

    With `strict`, a value that a witness disputes is null, and `_doubts` says why.
    `whole_page` changes nothing, as every page is parsed whole.
    """
    wrapper = Wrapper(read_file(Path(path)), str(path), engine)
    if strict:
        from ilpwrap.runtime.strict import StrictWrapper

        return StrictWrapper(wrapper)
    return wrapper


def make_engine(program: Program, engine: str) -> Engine:
    if engine not in ENGINES:
        raise IlpwrapError(f"there is no engine {engine!r}. Choose {' or '.join(ENGINES)}.")
    if engine == "compiled":
        try:
            return CompiledEngine(program)
        except NotCompilable:
            pass
    from ilpwrap.runtime.prolog_engine import PrologEngine

    return PrologEngine(program)


def as_page(page: Any, url: str | None = None, name: str = "page") -> Page:
    if isinstance(page, bytes | str):
        return Page(url or name, page, url)
    if isinstance(page, Page):
        return page
    if isinstance(page, PathLike):
        from ilpwrap.pages.sources import read_page

        return read_page(Path(page), url=url)
    from ilpwrap.pages.responses import page_from_response

    return page_from_response(page)


def foreign_page(root: Element) -> str:
    from ilpwrap.pages.shell import is_script_shell

    if is_script_shell(root):
        return "the page is only a shell that JavaScript fills. Save it from a browser."
    return (
        "it lacks both the site's template and most fields. "
        "Is it a bot check, a login or an error page, or has the site changed?"
    )


def has_value(records: list[Record], path: tuple[str, ...]) -> bool:
    """Unlike `values_at`, it stops at the first, so a long listing costs no more than a short."""
    for record in records:
        value = record[path[0]] if path else record
        if value is None or value == []:
            continue
        if len(path) < 2 or has_value(value if type(value) is list else [value], path[1:]):
            return True
    return False


def misfits(memo: Memo, program: Program, most: int | None = MOST_MISFITS) -> list[str]:
    """The texts that a type refused, unless their field of one value was read from another."""
    single = {
        (name, field.name)
        for name, record in program.record_fields.items()
        for field in record.fields
        if not field.many
    }
    filled = {(field, scope) for field, scope in memo.get("fits", ()) if field in single}
    found = dict.fromkeys(
        f"{text[:60]!r} cannot be read {how}, so it is left out"
        for field, scope, text, how in memo.get("misfits", ())
        if field not in single or (field, scope) not in filled
    )
    return list(found)[:most]


def missing_required(records: list[Record], record: Field) -> list[str]:
    problems = []
    for each in record.fields:
        if each.required and any(found[each.name] in (None, []) for found in records):
            problems.append(f"the required field {each.name} is empty")
        if each.type == "record":
            problems += missing_required(values_at(records, (each.name,)), each)
    return problems
