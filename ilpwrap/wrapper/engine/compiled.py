"""The compiled engine: it runs a wrapper's clauses as Python, and needs no SWI-Prolog."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from ilpwrap.logic.terms import Clause
from ilpwrap.page.document import Document
from ilpwrap.page.nodes import Scope, parts
from ilpwrap.schema import Field, FieldPath, Record
from ilpwrap.wrapper.engine.combine import Output, field_output, record_scopes
from ilpwrap.wrapper.engine.module import module_source
from ilpwrap.wrapper.engine.readings import RecordReading, in_tree
from ilpwrap.wrapper.engine.scopes import Scopes
from ilpwrap.wrapper.program import Program


class Engine(Protocol):
    def records(self, document: Document) -> list[Record]:
        """The page's records. One in which no field reads anything is no record."""

    def readings(self, document: Document) -> list[RecordReading]:
        """The same, more slowly, with the nodes that they were read from."""


class CompiledEngine:
    def __init__(self, program: Program) -> None:
        self.program = program
        module = module_source(program)
        namespace = module.run()
        self.run: Callable[[Document], list[Record]] = namespace["records"]
        self.readers = {clause: namespace[name] for clause, name in module.readers.items()}

    def records(self, document: Document) -> list[Record]:
        return self.run(document)

    def readings(self, document: Document) -> list[RecordReading]:
        return self.records_in(document.root, self.program.schema, (), document)

    def records_in(
        self, outer: Scope, of: Field, path: FieldPath, document: Document
    ) -> list[RecordReading]:
        name = self.program.record_name(path)
        found = self.outputs(self.program.records.get(name, ()), outer, document)
        scopes = record_scopes(found, name in self.program.runs, document)
        every = (self.record_at(scope, of, path, document) for scope in scopes)
        filled = [each for each in every if not each.is_empty(of)]
        return filled if of.many or not path else filled[:1]

    def record_at(
        self, scope: Scope, of: Field, path: FieldPath, document: Document
    ) -> RecordReading:
        name = self.program.record_name(path)
        made = RecordReading(tuple(n for n in parts(scope) if in_tree(n, document) is not None))
        for each in of.fields:
            if each.type == "record":
                made.records[each.name] = self.records_in(scope, each, (*path, each.name), document)
                continue
            found = self.outputs(self.program.fields.get((name, each.name), ()), scope, document)
            output = field_output(found, each.many, document)
            made.readings[each.name] = [(in_tree(n, document), value) for n, value in output]
        return made

    def outputs(
        self, clauses: Sequence[Clause], scope: Scope, document: Document
    ) -> Iterator[Output]:
        for clause in clauses:
            _, nodes, values = self.readers[clause](Scopes([scope], document), document)
            yield list(zip(nodes, values, strict=True))
