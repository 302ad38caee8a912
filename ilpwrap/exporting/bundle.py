"""The source of some of ilpwrap's functions and of all that they use, as one module's text.

It follows the live objects to wherever they are defined, so it names no module of its own.
"""

from __future__ import annotations

import ast
import inspect
import symtable
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

PACKAGE = __name__.partition(".")[0]


class Definition(NamedTuple):
    module: str
    name: str  # empty for the module itself

    @property
    def is_ours(self) -> bool:
        return self.module.partition(".")[0] == PACKAGE


def origin_of(thing: Any) -> Definition:
    """A library's class is imported from the library's top, and not from its private module."""
    top = thing.__module__.partition(".")[0]
    is_public = top != PACKAGE and getattr(import_module(top), thing.__name__, None) is thing
    return Definition(top if is_public else thing.__module__, thing.__name__)


class ModuleSource:
    """A module's top-level definitions and imports, by the names that they bind."""

    def __init__(self, module: str) -> None:
        code = inspect.getsource(import_module(module))
        self.module, self.lines = module, code.split("\n")
        self.definitions: dict[str, ast.stmt] = {}
        self.imports: dict[str, Definition] = {}
        statements = ast.parse(code).body
        # What is imported only for annotations is imported for good, as the bundle names it too.
        checked = [inner for each in statements if isinstance(each, ast.If) for inner in each.body]
        for statement in (*statements, *checked):
            match statement:
                case ast.Import(names):
                    self.imports |= {a.asname or a.name: Definition(a.name, "") for a in names}
                case ast.ImportFrom(str(other), names):
                    self.imports |= {a.asname or a.name: Definition(other, a.name) for a in names}
                case ast.FunctionDef(name) | ast.ClassDef(name):
                    self.definitions[name] = statement
                case ast.Assign([target]) | ast.AnnAssign(target):
                    bound = (each.id for each in ast.walk(target) if isinstance(each, ast.Name))
                    self.definitions |= dict.fromkeys(bound, statement)

    def origin(self, name: str) -> Definition | None:
        """Where a global name is defined; None for a built-in."""
        if name in self.definitions:
            return Definition(self.module, name)
        found = self.imports.get(name)
        if found is None or not found.is_ours:
            return found
        value = getattr(import_module(self.module), name)
        if isinstance(value, ModuleType):
            return Definition(value.__name__, "")
        return source_of(found.module).origin(found.name)

    def first_line(self, statement: ast.stmt) -> int:
        """With its decorators, and the comment above it."""
        line: int = min(
            each.lineno for each in (statement, *getattr(statement, "decorator_list", ()))
        )
        while self.lines[line - 2].startswith("#"):
            line -= 1
        return line


@cache
def source_of(module: str) -> ModuleSource:
    return ModuleSource(module)


class Bundle:
    """Definitions come after those that they use. A name that is taken gets its module's too."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.taken = set(reserved)
        self.names: dict[Definition, str] = {}
        self.written: dict[ast.stmt, str] = {}
        self.visited: set[ast.stmt] = set()

    def add(self, wanted: dict[str, Any]) -> None:
        """Functions and classes, by the names that they are to have."""
        origins = {name: origin_of(each) for name, each in wanted.items()}
        self.names |= {origin: name for name, origin in origins.items()}
        self.taken |= origins.keys()
        for origin in origins.values():
            self.include(origin)

    def name_of(self, origin: Definition) -> str:
        if origin not in self.names:
            name = origin.name or origin.module
            while name in self.taken:
                name = f"{origin.module.rpartition('.')[2]}_{name}"
            self.taken.add(name)
            self.names[origin] = name
        return self.names[origin]

    def include(self, origin: Definition) -> str:
        name = self.name_of(origin)
        if not origin.is_ours:
            return name
        source = source_of(origin.module)
        statement = source.definitions[origin.name]
        if statement not in self.visited:
            self.visited.add(statement)
            edits = [(node, self.include(used)) for node, used in references(statement, source)]
            code = rewritten(statement, source, edits)
            for keyword in ("def", "class") * hasattr(statement, "name"):
                code = code.replace(f"{keyword} {origin.name}", f"{keyword} {name}", 1)
            self.written[statement] = code
        return name

    def imports(self) -> str:
        plain, by_module = [], dict[str, list[str]]()
        for (module, own), name in sorted(self.names.items()):
            if Definition(module, own).is_ours:
                continue
            spelled = (own or module) + f" as {name}" * (name != (own or module))
            if own:
                by_module.setdefault(module, []).append(spelled)
            else:
                plain.append(f"import {spelled}")
        froms = (f"from {module} import {', '.join(names)}" for module, names in by_module.items())
        return "\n".join([*plain, *froms])

    def code(self) -> str:
        return "\n\n\n".join(self.written.values())


def references(statement: ast.stmt, source: ModuleSource) -> Iterator[tuple[ast.expr, Definition]]:
    """Each place where it names a global, or something in another of our modules."""
    names = global_names(statement)
    nodes = list(ast.walk(statement))
    attributes = {node.value: node for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in names and (origin := source.origin(node.id)):
            if origin.is_ours and not origin.name:
                inner = source_of(origin.module).origin(attributes[node].attr)
                assert inner is not None
                yield attributes[node], inner
            else:
                yield node, origin


def global_names(statement: ast.stmt) -> set[str]:
    top = symtable.symtable(ast.unparse(statement), "<bundle>", "exec")
    found, pending = set(top.get_identifiers()), top.get_children()
    while pending:
        table = pending.pop()
        found |= {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
        pending += table.get_children()
    return found


def rewritten(statement: ast.stmt, source: ModuleSource, edits: list[tuple[ast.expr, str]]) -> str:
    first = source.first_line(statement)
    # Python counts columns in bytes.
    lines = [line.encode() for line in source.lines[first - 1 : statement.end_lineno]]
    for node, name in sorted(edits, key=lambda edit: -edit[0].col_offset):
        if not (isinstance(node, ast.Name) and node.id == name):
            line = lines[at := node.lineno - first]
            lines[at] = line[: node.col_offset] + name.encode() + line[node.end_col_offset :]
    return b"\n".join(lines).decode()
