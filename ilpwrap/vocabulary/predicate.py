"""What the vocabulary says of each predicate."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from turbohtml import Element, Text

from ilpwrap.logic.terms import Atom
from ilpwrap.page.nodes import Json, Memo

Role = Literal["generator", "step", "test", "source", "cut", "type"]

ELEMENT = frozenset({"element"})
TEXT = frozenset({"text"})
DOM = ELEMENT | TEXT
JSON = frozenset({"json"})
KINDS: dict[type, str] = {Element: "element", Text: "text", Json: "json"}
CONSTANTS: Mapping[str, Callable[[Any], Any]] = {"name": Atom, "string": str, "integer": int}


@dataclass(frozen=True, eq=False)
class Predicate:
    """A relation whose last argument is worked out from the others by `function`.

    An argument is a scope, a node, a text (bound by an earlier literal), a value, or a constant:
    name, string or integer. The function takes all but the last, then the memo if it asks for
    it. It returns the last: None or "" for no answer or, with `many`, a collection of answers.
    """

    name: str
    role: Role
    args: tuple[str, ...]
    function: Callable[..., Any]
    english: str  # {0} and {1} are the constants
    on: frozenset[str] = DOM  # the kinds of node that it takes; of any other it is false
    gives: str = "element"  # the kind of node that a generator or a step binds
    cost: float = 1.0
    many: bool = False
    boolean: bool = False  # the function takes every argument, and says whether it holds
    choices: Callable[..., Any] | None = None  # lists a node's constants for the middle argument
    css: Callable[..., str] | None = None  # exact, from the constants
    xpath: Callable[..., str] | None = None  # exact, from the constants
    quotes: bool = False  # its constant is text of the page, which may be data
    spelling: Callable[[str], str] | None = None  # how it spells a constant that was typed
    single: bool = False  # in a list of values, it tends to hold for only one

    @property
    def indicator(self) -> str:
        return f"{self.name}/{len(self.args)}"

    @cached_property
    def wants_memo(self) -> bool:
        return takes_memo(self.function)

    def answers(self, given: tuple[Any, ...], memo: Memo) -> list[Any]:
        """Every last argument that goes with the given ones."""
        found = self.function(*given, memo) if self.wants_memo else self.function(*given)
        if self.many:
            return list(found)
        return [] if found is None or found == "" else [found]

    def constants(self, inputs: tuple[Any, ...], memo: Memo) -> list[tuple[Any, ...]]:
        """Every way to fill the arguments that follow the scope and the node."""
        if self.choices is None:
            return [(found,) for found in self.answers(inputs, memo)]
        names = self.choices(*inputs, memo) if takes_memo(self.choices) else self.choices(*inputs)
        return [(name, found) for name in names for found in self.answers((*inputs, name), memo)]


def takes_memo(function: Callable[..., Any]) -> bool:
    code = function.__code__
    return "memo" in code.co_varnames[: code.co_argcount]
