"""A whole wrapper as the source of one Python module."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ilpwrap.logic.terms import CUT, Clause, Struct, Var, variables
from ilpwrap.runtime.combine import every_value, one_value
from ilpwrap.runtime.compiler import FORWARD
from ilpwrap.runtime.program import Path, Program
from ilpwrap.runtime.shortcuts import QuickCompiler
from ilpwrap.schema import Field
from ilpwrap.vocabulary.nodes import runs
from ilpwrap.vocabulary.table import VOCABULARY


class Module(NamedTuple):
    source: str
    uses: dict[str, Callable[..., Any]]


def module_source(program: Program) -> Module:
    """The wrapper as Python, with every function and class that the source calls, by name.

    The source has no imports. Run with `uses` as its globals, it defines `records(root, memo)`,
    which takes a parsed page and `Wrapper.memo(page, root)`. Raises NotCompilable if a clause
    needs SWI-Prolog.
    """
    writer = ModuleWriter(program)
    top = writer.records_function(program.schema, ())
    writer.functions.append(f"def records(root, memo):\n    return {top}(root, memo)")
    source = "\n\n\n".join(writer.functions) + "\n"
    return Module(source, {name: each for name, each in writer.uses.items() if name in source})


class Split(NamedTuple):
    """A field's clause in two: the start finds a node, and perhaps its text; the rest reads."""

    start: Clause
    rest: Clause
    kinds: tuple[str, str]  # of the start's node and of its value


def splits(clause: Clause) -> Iterator[Split]:
    """After its source and before it, where the two parts share nothing but what is handed on."""
    body, (*_, scope, node, _) = clause.body, clause.head.args
    roles = [VOCABULARY[goal.name].role if goal.name in VOCABULARY else "" for goal in body]
    if "source" not in roles or body[0].name not in FORWARD or body[0].args[-1] != node:
        return
    at, kind = roles.index("source"), VOCABULARY[body[0].name].gives
    while not isinstance(body[at].args[-1], Var):  # it is a test
        if "source" not in roles[at + 1 :]:
            return
        at = roles.index("source", at + 1)
    if body[at].args[0] != node or not set(roles[at + 1 :]) <= {"cut", "type", ""}:
        return
    for size, handed, of in ((at + 1, body[at].args[-1], "string"), (at, node, kind)):
        shared = set(variables(body[:size])) & set(variables((body[size:], clause.head.args[-1])))
        is_plain = "type" not in roles[:size] and CUT not in body[:size] and handed != Var("_")
        if is_plain and shared <= {node, handed}:
            head = clause.head
            start = (
                Struct("field", ("", "", scope, node, handed))
                if of == "string"
                else Struct("record", ("", scope, node))
            )
            yield Split(Clause(start, body[:size]), Clause(head, body[size:]), (kind, of))


class RestCompiler(QuickCompiler):
    """Compiles the rest of a clause, to take what its start has found in place of a scope."""

    def __init__(self, split: Split, uses: dict[str, Callable[..., Any]]) -> None:
        super().__init__(split.rest, uses)
        node, handed = split.start.head.args[-2:]
        pairs = (
            [(handed, "node")]
            if split.kinds[1] != "string"
            else [(node, "node"), (handed, "shown")]
        )
        for (variable, name), kind in zip(pairs, split.kinds, strict=False):
            assert isinstance(variable, Var)
            self.names[variable], self.kinds[variable] = name, kind
        self.emit("for node, shown in scope:")
        self.loops = 1


class Reader(NamedTuple):
    compiler: QuickCompiler
    given: str  # the variable that it reads from: the scope, or what a shared start found


class ModuleWriter:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.functions: list[str] = []
        self.uses: dict[str, Callable[..., Any]] = {
            each.__name__: each for each in (agreed, every_value, one_value, runs)
        }

    def new_name(self, *words: str) -> str:
        plain = re.sub(r"\W+", "_", "_".join(words), flags=re.ASCII)
        return f"{plain}_{len(self.functions) + 1}"

    def add(self, compiler: QuickCompiler, *words: str) -> str:
        name = self.new_name(*words)
        self.functions.append(compiler.source(name))
        return name

    def records_function(self, record: Field, path: Path) -> str:
        """Writes the function that gives a scope's records, and returns its name."""
        name = self.program.record_name(path)
        anchors = [
            f"{self.add(QuickCompiler(clause, self.uses), 'find', name)}(outer, memo)"
            for clause in self.program.records.get(name, ())
        ]
        scopes = f"dict.fromkeys(every_value([{', '.join(anchors)}], memo))"
        if name in self.program.runs:
            scopes = f"runs(list({scopes}))"
        lines, readers = self.readers(record, name)
        filled = []
        for number, field in enumerate(record.fields):
            value = f"value{number}"
            lines.append(f"# {field.name!r}")
            lines += self.field_lines(field, (*path, field.name), value, readers[field.name])
            filled.append(value if field.many else f"{value} is not None")
        entries = (f"{field.name!r}: value{number}" for number, field in enumerate(record.fields))
        lines += [
            f"if {' or '.join(filled) or False}:",
            f"    found.append({{{', '.join(entries)}}})",
        ]
        function = self.new_name("all", name)
        opening = [f"def {function}(outer, memo):", "    found = []", f"    for scope in {scopes}:"]
        body = (" " * 8 + line for line in lines)
        self.functions.append("\n".join([*opening, *body, "    return found"]))
        return function

    def readers(self, record: Field, name: str) -> tuple[list[str], dict[str, list[Reader]]]:
        """The lines that find what several clauses start from, and each field's readers."""
        clauses = {f.name: self.program.fields.get((name, f.name), []) for f in record.fields}
        starts = Counter(s.start for own in clauses.values() for c in own for s in splits(c))
        shared: dict[Clause, str] = {}
        lines: list[str] = []
        readers: dict[str, list[Reader]] = {field: [] for field in clauses}
        for field, own in clauses.items():
            for clause in own:
                split = next((each for each in splits(clause) if starts[each.start] > 1), None)
                if split is None or not is_ordered(clause):
                    readers[field].append(Reader(QuickCompiler(clause, self.uses), "scope"))
                    continue
                if split.start not in shared:
                    shared[split.start] = f"shared{len(shared)}"
                    start = self.add(QuickCompiler(split.start, self.uses), "find", field)
                    lines.append(f"{shared[split.start]} = {start}(scope, memo)")
                readers[field].append(Reader(RestCompiler(split, self.uses), shared[split.start]))
        return lines, readers

    def field_lines(self, field: Field, path: Path, value: str, readers: list[Reader]) -> list[str]:
        if field.type == "record":
            inner = f"{self.records_function(field, path)}(scope, memo)"
            return [f"{value} = {inner if field.many else f'next(iter({inner}), None)'}"]
        calls = [f"{self.add(each, 'read', field.name)}({given}, memo)" for each, given in readers]
        if len(readers) == 1 and (loop := in_line(readers[0], value)):
            self.functions.pop()
            one = f"{value} = {value}[0] if len({value}) == 1 else agreed({value})"
            return [f"{value} = []", *loop, *[one] * (not field.many)]
        if field.many:
            return [f"{value} = every_value([{', '.join(calls)}], memo)"]
        return [f"{value} = one_value([{' or '.join(calls) or []}])"]


def is_ordered(clause: Clause) -> bool:
    compiler = QuickCompiler(clause, {})
    compiler.source("clause")
    return compiler.is_ordered


def in_line(reader: Reader, values: str) -> list[str]:
    """A compiled clause that is one plain loop, to run with no call and add to the named list."""
    compiler = reader.compiler
    *loop, last = (line.removeprefix("    ") for line in compiler.lines)
    is_plain = compiler.is_ordered and CUT not in compiler.clause.body
    if not (is_plain and loop and loop[0].startswith("for ")):
        return []
    if isinstance(compiler, RestCompiler):
        loop[0] = f"for node, shown in {reader.given}:"
    indent = last[: len(last) - len(last.lstrip())]
    return [*loop, f"{indent}{values}.append({compiler.term(compiler.clause.head.args[-1])})"]


def agreed(values: list[Any]) -> Any:
    return one_value([[(None, value) for value in values]]) if values else None
