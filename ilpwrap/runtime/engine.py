"""The compiled engine: it runs a wrapper's clauses as Python, and needs no SWI-Prolog."""

from __future__ import annotations

from typing import Protocol

from turbohtml import Element

from ilpwrap.runtime.combine import every_value, is_empty, one_value
from ilpwrap.runtime.compiler import compile_clause
from ilpwrap.runtime.program import Path, Program
from ilpwrap.schema import Field, Record
from ilpwrap.vocabulary.nodes import Memo, Scope, runs


class Engine(Protocol):
    def records(self, root: Element, memo: Memo) -> list[Record]:
        """The page's records. One in which no field reads anything is no record."""


class CompiledEngine:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.anchors = {name: list(map(compile_clause, c)) for name, c in program.records.items()}
        self.readers = {key: list(map(compile_clause, c)) for key, c in program.fields.items()}

    def records(self, root: Element, memo: Memo) -> list[Record]:
        return self.records_in(root, self.program.schema, (), memo)

    def scopes(self, outer: Scope, name: str, memo: Memo) -> list[Scope]:
        found = every_value([clause(outer, memo) for clause in self.anchors.get(name, ())], memo)
        anchors = list(dict.fromkeys(found))
        return runs(anchors) if name in self.program.runs else anchors

    def records_in(self, outer: Scope, record: Field, path: Path, memo: Memo) -> list[Record]:
        scopes = self.scopes(outer, self.program.record_name(path), memo)
        found = (self.record(scope, record, path, memo) for scope in scopes)
        return [each for each in found if not is_empty(each)]

    def record(self, scope: Scope, record: Field, path: Path, memo: Memo) -> Record:
        name, values = self.program.record_name(path), Record()
        for field in record.fields:
            clauses = self.readers.get((name, field.name), ())
            if field.type == "record":
                inner = self.records_in(scope, field, (*path, field.name), memo)
                values[field.name] = inner if field.many else next(iter(inner), None)
            elif field.many:
                values[field.name] = every_value([read(scope, memo) for read in clauses], memo)
            else:
                values[field.name] = one_value(read(scope, memo) for read in clauses)
        return values
