"""The compiled engine: it runs a wrapper's clauses as Python, and needs no SWI-Prolog."""

from __future__ import annotations

from typing import Any, Protocol

from turbohtml import Element

from ilpwrap.page.nodes import Memo
from ilpwrap.schema import Record
from ilpwrap.wrapper.engine.module import module_source
from ilpwrap.wrapper.program import Program


class Engine(Protocol):
    def records(self, root: Element, memo: Memo) -> list[Record]:
        """The page's records. One in which no field reads anything is no record."""


class CompiledEngine:
    def __init__(self, program: Program) -> None:
        self.program = program
        module = module_source(program)
        namespace: dict[str, Any] = dict(module.uses)
        exec(compile(module.source, "<wrapper>", "exec"), namespace)
        self.run = namespace["records"]

    def records(self, root: Element, memo: Memo) -> list[Record]:
        found: list[Record] = self.run(root, memo)
        return found
