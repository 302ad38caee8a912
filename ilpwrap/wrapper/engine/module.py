"""A whole wrapper as the source of one Python module."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ilpwrap.logic.terms import CUT, Clause, Struct, Var, variables
from ilpwrap.page.nodes import runs
from ilpwrap.schema import Field, FieldPath, Value
from ilpwrap.vocabulary.predicate import Trait
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.engine.combine import every_value, one_value
from ilpwrap.wrapper.engine.scopes import Scopes
from ilpwrap.wrapper.engine.shortcuts import QuickCompiler, Searches
from ilpwrap.wrapper.program import Program


class PythonModule(NamedTuple):
    source: str
    uses: dict[str, Callable[..., object]]


def module_source(program: Program) -> PythonModule:
    """The wrapper as Python, with every function and class that the source calls, by name.

    The source has no imports. Run with `uses` as its globals, it defines `records(document)`.
    Raises NotCompilable if a clause needs SWI-Prolog.
    """
    writer = ModuleWriter(program)
    top = writer.records_function(program.schema, ())
    writer.functions.append(f"def records(document):\n    return {top}(document.root, document)")
    source = "\n\n\n".join(writer.functions) + "\n"
    return PythonModule(
        source, {name: each for name, each in writer.uses.items() if name in source}
    )


class Split(NamedTuple):
    """A field's clause in two: the start finds a node, and perhaps its text; the rest reads."""

    start: Clause
    rest: Clause
    kinds: tuple[str, str]  # of the start's node and of its value


def splits(clause: Clause) -> Iterator[Split]:
    """After its source and before it, where the two parts share nothing but what is handed on."""
    body, (*_, scope, node, _) = clause.body, clause.head.args
    roles = [VOCABULARY[goal.name].role if goal.name in VOCABULARY else "" for goal in body]
    if "source" not in roles or roles[0] != "generator" or body[0].args[-1] != node:
        return
    if not VOCABULARY[body[0].name].has(Trait.IN_ORDER):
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

    def __init__(self, split: Split, uses: dict[str, Callable[..., object]]) -> None:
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


class ClauseReader(NamedTuple):
    compiler: QuickCompiler
    given: str  # the variable that it reads from: the scope, or what a shared start found

    @property
    def is_one_walk(self) -> bool:
        """Whether it is a loop that gives all of its readings, once each and in document order."""
        compiler = self.compiler
        is_loop = compiler.lines[0].lstrip().startswith("for ")
        return is_loop and compiler.is_ordered and CUT not in compiler.clause.body


class ModuleWriter:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.functions: list[str] = []
        self.uses: dict[str, Callable[..., object]] = {
            each.__name__: each for each in (agreed, every_value, one_value, runs, Scopes)
        }

    def new_name(self, *words: str) -> str:
        plain = re.sub(r"\W+", "_", "_".join(words), flags=re.ASCII)
        return f"{plain}_{len(self.functions) + 1}"

    def records_function(self, record: Field, path: FieldPath) -> str:
        """Writes the function that gives a scope's records, and returns its name."""
        name = self.program.record_name(path)
        is_list = any(clause.body for clause in self.program.records.get(name, ()))
        searches: Searches | None = {} if is_list else None
        lines, readers = self.readers(record, name, searches)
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
        opening = [
            f"def {function}(outer, document):",
            "    found = []",
            *(f"    {line}" for line in self.scope_lines(name)),
        ]
        if searches:
            columns = ", ".join(f"each.{search}" for search in searches)
            opening.append("    each = Scopes(scopes, document)")
            opening.append(
                f"    for scope, {', '.join(searches.values())} in zip(scopes, {columns}):"
            )
        else:
            opening.append("    for scope in scopes:")
        body = (" " * 8 + line for line in lines)
        self.functions.append("\n".join([*opening, *body, "    return found"]))
        return function

    def scope_lines(self, name: str) -> list[str]:
        """They find the `scopes` of the records in `outer`."""
        own = [
            ClauseReader(QuickCompiler(clause, self.uses).compile(), "outer")
            for clause in self.program.records.get(name, ())
        ]
        if len(own) == 1 and own[0].is_one_walk:
            lines = ["scope, scopes = outer, []", *in_line(own[0], "scopes.append({value})")]
        else:
            calls = ", ".join(self.call(reader, "find", name) for reader in own)
            lines = [f"scopes = list(dict.fromkeys(every_value([{calls}], document)))"]
        return lines + ["scopes = runs(scopes)"] * (name in self.program.runs)

    def readers(
        self, record: Field, name: str, searches: Searches | None
    ) -> tuple[list[str], dict[str, list[ClauseReader]]]:
        """The lines that find what several clauses start from, and each field's readers."""
        clauses = {f.name: self.program.fields.get((name, f.name), []) for f in record.fields}
        starts = Counter(s.start for own in clauses.values() for c in own for s in splits(c))
        shared: dict[Clause, str] = {}
        lines: list[str] = []
        readers: dict[str, list[ClauseReader]] = {field: [] for field in clauses}
        for field, own in clauses.items():
            # The union of several clauses needs their nodes, so each stays a function.
            is_union = len(own) > 1 and any(f.many for f in record.fields if f.name == field)
            for clause in own:
                split = next((each for each in splits(clause) if starts[each.start] > 1), None)
                alone = ClauseReader(QuickCompiler(clause, self.uses).compile(), "scope")
                if (
                    split is None
                    or not alone.is_one_walk
                    or (searches is not None and is_bare(split.start))
                ):
                    if searches is not None and alone.is_one_walk and not is_union:
                        alone = ClauseReader(
                            QuickCompiler(clause, self.uses, searches).compile(), "scope"
                        )
                    readers[field].append(alone)
                    continue
                if split.start not in shared:
                    found = shared[split.start] = f"shared{len(shared)}"
                    start = QuickCompiler(split.start, self.uses, searches).compile()
                    lines.append(f"{found} = []")
                    lines += in_line(
                        ClauseReader(start, "scope"), f"{found}.append(({{node}}, {{value}}))"
                    )
                readers[field].append(
                    ClauseReader(RestCompiler(split, self.uses).compile(), shared[split.start])
                )
        return lines, readers

    def field_lines(
        self, field: Field, path: FieldPath, value: str, readers: list[ClauseReader]
    ) -> list[str]:
        if field.type == "record":
            inner = f"{self.records_function(field, path)}(scope, document)"
            return [f"{value} = {inner if field.many else f'next(iter({inner}), None)'}"]
        if field.many and len(readers) > 1:
            calls = ", ".join(self.call(reader, "read", field.name) for reader in readers)
            return [f"{value} = every_value([{calls}], document)"]
        if not field.many and len(readers) == 1 and may_stop_early(readers[0]):
            first, other = f"if {value} is None: {value} = {{value}}", f"elif {value} != {{value}}:"
            return [
                f"{value} = None",
                *in_line(readers[0], first, f"{other} {value} = None; break"),
            ]
        lines = [f"{value} = []"]
        for number, reader in enumerate(readers):
            if reader.is_one_walk:
                own = in_line(reader, f"{value}.append({{value}})")
            else:
                own = [f"{value} = [value for _, value in {self.call(reader, 'read', field.name)}]"]
            lines += [f"if not {value}:", *(f"    {line}" for line in own)] if number else own
        one = f"{value} = {value}[0] if len({value}) == 1 else agreed({value})"
        return lines if field.many else [*lines, one]

    def call(self, reader: ClauseReader, *words: str) -> str:
        """Writes the reader as a function, and gives the call of it."""
        name = self.new_name(*words)
        self.functions.append(reader.compiler.source(name))
        return f"{name}({reader.given}, document)"


def is_bare(start: Clause) -> bool:
    """Whether it is a search and no more, which is shared as it is."""
    return len(QuickCompiler(start, {}, {}).compile().lines) == 2


def may_stop_early(reader: ClauseReader) -> bool:
    """Whether it has a single loop, and no typed reading, all of whose misfits count."""
    known = [VOCABULARY[g.name] for g in reader.compiler.clause.body if g.name in VOCABULARY]
    is_typed = any(predicate.role == "type" for predicate in known)
    return reader.is_one_walk and not is_typed and reader.compiler.loops == 1


def in_line(reader: ClauseReader, *endings: str) -> list[str]:
    """One walk, to run with no call. The endings take each reading's `{node}` and `{value}`."""
    compiler = reader.compiler
    *loop, last = (line.removeprefix("    ") for line in compiler.lines)
    if isinstance(compiler, RestCompiler):
        loop[0] = f"for node, shown in {reader.given}:"
    indent = last[: len(last) - len(last.lstrip())]
    node, value = compiler.term(compiler.node), compiler.term(compiler.clause.head.args[-1])
    return [*loop, *(indent + ending.format(node=node, value=value) for ending in endings)]


def agreed(values: list[Value]) -> Value | None:
    return one_value([[(None, value) for value in values]]) if values else None
