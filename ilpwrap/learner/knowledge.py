"""The user's own predicates, as tests that a learner can put on a node.

A mode's one input is the node itself, its text, or any word of its text:
`modeb(*, brand(+text))`, `modeb(*, currency(+word))`, `modeb(*, size(+node, #name))`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike

from ilpwrap.errors import WrapperError
from ilpwrap.ilp.background import Background
from ilpwrap.ilp.task import Mode
from ilpwrap.learner.rule import OWN
from ilpwrap.logic.reader import read_file
from ilpwrap.logic.terms import Clause, Struct, Var
from ilpwrap.page.document import Document
from ilpwrap.page.embedded import json_text
from ilpwrap.page.nodes import Json, Node
from ilpwrap.page.places import Constants
from ilpwrap.page.texts import text
from ilpwrap.schema import Field
from ilpwrap.vocabulary.facts import PageFacts
from ilpwrap.wrapper.engine.prolog import PrologEngine
from ilpwrap.wrapper.program import (
    DECLARATIONS,
    KNOWN,
    NOTES,
    RULES,
    Program,
    declarations,
    with_own_renamed,
)

INPUTS = ("node", "text", "word")


class Knowledge:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.name = str(path)
        clauses = with_own_renamed(read_file(path))
        for clause in clauses:
            if clause.head.name in {*DECLARATIONS, *NOTES, *RULES}:
                raise WrapperError(
                    f"{self.name}:{clause.line}: wrappers use the name {clause.head.name}. "
                    "Give your predicate another."
                )
        modes = Background(clauses, self.name, KNOWN).modes
        if not modes:
            raise WrapperError(
                f"{self.name}: it declares no mode, so no clause could use it. "
                "Add a line such as modeb(*, brand(+text))."
            )
        self.modes = {self.test_name(mode): mode for mode in modes}
        of_texts = {mode.predicate for mode in modes if mode.args[0].type != "node"}
        self.background = Background(
            (with_string(clause) if clause.head.name in of_texts else clause for clause in clauses),
            self.name,
            KNOWN,
        )
        self.proved: dict[tuple[str, Document], dict[Node, list[Constants]]] = {}

    def test_name(self, mode: Mode) -> str:
        first, *rest = mode.args
        if first.role != "+" or first.type not in INPUTS or any(arg.role != "#" for arg in rest):
            raise WrapperError(
                f"{self.name}: the mode of {mode.predicate} must start with +node, +text or "
                "+word, and any other argument must be a #constant."
            )
        return f"{mode.predicate}{OWN}{first.type}"

    def questions(self, kind: str) -> list[str]:
        return [
            n for n, mode in self.modes.items() if kind != "json" or mode.args[0].type != "node"
        ]

    def constants(self, name: str, node: Node, document: Document) -> Sequence[Constants]:
        mode = self.modes[name]
        if mode.args[0].type == "node":
            return self.proved_of_nodes(name, document).get(node, ())
        shown = json_text(node) if isinstance(node, Json) else text(node)
        texts = shown.split() if mode.args[0].type == "word" else [shown] * bool(shown)
        free = (None,) * (len(mode.args) - 1)
        rows = (self.background.answers(mode.predicate, (each, *free)) for each in set(texts))
        return sorted({row[1:] for found in rows for row in found}, key=repr)

    @cached_property
    def engine(self) -> PrologEngine:
        opening = declarations(Field("page", "record"), "html5")
        return PrologEngine(Program([*opening, *self.background.clauses], self.name))

    def proved_of_nodes(self, name: str, document: Document) -> dict[Node, list[Constants]]:
        if (name, document) not in self.proved:
            page, mode = PageFacts(document, ()), self.modes[name]
            args = tuple(Var(f"X{at}") for at in range(len(mode.args)))
            each_node = Struct("page_node", (args[0], Var("_"), Var("_"), Var("_")))
            self.engine.open(page)
            found = self.proved[name, document] = {}
            for number, *rest in self.engine.ask(args, [each_node, Struct(mode.predicate, args)]):
                found.setdefault(page.nodes[number - 1], []).append(tuple(rest))
        return self.proved[name, document]

    def used_by(self, rules: Iterable[Clause]) -> list[Clause]:
        return [replace(clause, line=0) for clause in self.background.used_by(rules)]


def with_string(clause: Clause) -> Clause:
    """A page's text is a string, and people write brand('Sony') as often as brand("Sony")."""
    first, *rest = clause.head.args or (None,)
    if not isinstance(first, str):
        return clause
    return replace(clause, head=Struct(clause.head.name, (str(first), *rest)))
