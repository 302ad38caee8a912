"""A wrapper as selectors and patterns, with a runner-up where the chosen clause has none."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ilpwrap.errors import IlpwrapError
from ilpwrap.exporting.selectors import Selector, SelectorRule, field_rule, record_xpath
from ilpwrap.exporting.xpath_host import NAMESPACES, XPathHost
from ilpwrap.logic.terms import Clause
from ilpwrap.page.document import Document
from ilpwrap.schema import Field, FieldPath, Record, values_at
from ilpwrap.sources.links import base_url
from ilpwrap.sources.page import Page
from ilpwrap.sources.parse import parse
from ilpwrap.wrapper.inspect.xpath import NoXPath
from ilpwrap.wrapper.loaded import LoadedWrapper
from ilpwrap.wrapper.program import RECORDS, as_rule

Spec = dict[str, Any]


class XPathOption(NamedTuple):
    entries: Spec
    is_own: bool  # made from the chosen clauses


def host_of(page: Page, wrapper: LoadedWrapper) -> XPathHost:
    document = Document(page, parse(page, wrapper.program.parser), wrapper.site)
    return XPathHost(document, base_url(document.root, page.url) or wrapper.site)


class XPathWriter:
    """`trials` are pages with the engine's records. A runner-up must read the same on all."""

    def __init__(self, wrapper: LoadedWrapper, trials: Sequence[tuple[Page, list[Record]]]) -> None:
        self.program = wrapper.program
        self.trials = [(host_of(page, wrapper), records) for page, records in trials]
        self.refused: dict[FieldPath, str] = {}
        self.replaced: set[FieldPath] = set()
        self.clauses: dict[str, list[Clause]] = {}  # that were tried, by their XPaths

    def spec(self) -> Spec:
        if beyond := sorted(self.program.unfolds - {"loose_json", "masked_addresses"}):
            raise IlpwrapError(
                f"XPath cannot see what the wrapper unfolds: {', '.join(beyond)}. Export to python."
            )
        record, _ = self.record(self.program.schema, (), lambda inner: inner)
        stated = without_refused(record, self.refused)
        if stated is None:
            raise IlpwrapError(f"{self.refusal()} Export to python.")
        return {"format": 1, "namespaces": NAMESPACES, "record": stated}

    def refusal(self) -> str:
        faults = (f"{'.'.join(p) or 'the records'} ({why})" for p, why in self.refused.items())
        hint = "" if self.trials else " With --pages, runners-up are tried as well."
        return f"XPath cannot express {', '.join(faults)}.{hint}"

    def record(
        self, of: Field, path: FieldPath, placed: Callable[[Spec], Spec]
    ) -> tuple[Spec, int]:
        """With the number of its fields that fail. `placed` puts it in the records around it."""
        name, shell = self.program.record_name(path), {"name": of.name, "many": of.many}
        if name in self.program.runs:
            self.refused[path] = "runs of siblings, in " + ", ".join(f.name for f in of.fields)
            return shell, 1
        tried = []
        before = dict(self.refused), set(self.replaced)
        for option in self.options(path, self.program.records.get(name, []), name, RECORDS, of):
            self.refused, self.replaced = dict(before[0]), set(before[1])
            own = shell | option.entries
            fields = [
                (self.record if f.type == "record" else self.field)(
                    f, (*path, f.name), placing(own, placed)
                )
                for f in of.fields
            ]
            faults = sum(count for _, count in fields)
            spec = own | {"fields": [each for each, _ in fields]}
            if option.is_own or not faults:
                self.replaced |= set() if option.is_own else {path}
                tried.append((faults, spec, self.refused, self.replaced))
            if not faults:
                break
        if not tried:
            self.refused, self.replaced = before
            self.refused[path] = self.reason(self.program.records.get(name, []), of)
            return shell, 1
        faults, spec, self.refused, self.replaced = min(tried, key=lambda each: each[0])
        return spec, faults

    def field(self, of: Field, path: FieldPath, placed: Callable[[Spec], Spec]) -> tuple[Spec, int]:
        name, shell = self.program.record_name(path[:-1]), {"name": of.name, "many": of.many}
        chosen, fallback = self.program.fields.get((name, of.name), []), None
        for option in self.options(path, chosen, name, of.name, of):
            spec = shell | option.entries
            if self.agrees(placed(spec), path):
                self.replaced |= set() if option.is_own else {path}
                return spec, 0
            fallback = fallback or (spec if option.is_own else None)
        if fallback is None:
            self.refused[path] = self.reason(chosen, of)
        return fallback or shell, 1

    def options(
        self, path: FieldPath, chosen: list[Clause], record: str, field: str, of: Field
    ) -> Iterator[XPathOption]:
        # Pages on which a field is empty say nothing for a runner-up.
        is_seen = any(values_at(records, path) for _, records in self.trials)
        witnesses = self.program.witnesses.get((record, field), [])
        others = (
            [*witnesses, *map(as_rule, self.program.alternatives(record, field))] if is_seen else []
        )
        for clauses in (chosen, *([each] for each in others)):
            with suppress(NoXPath):
                entries = entries_of(clauses, of)
                for own in (clauses, *([clause] for clause in clauses)) if clauses else ():
                    self.clauses[" | ".join(Selector(each).xpath() for each in own)] = own
                yield XPathOption(entries, clauses is chosen)
                if self.trials and "rules" in entries:
                    spaced = [r | {"join": " "} if "join" in r else r for r in entries["rules"]]
                    yield XPathOption({"rules": spaced}, clauses is chosen)

    def agrees(self, spec: Spec, path: FieldPath) -> bool:
        return all(
            values_at(host.records(spec), path) == values_at(records, path)
            for host, records in self.trials
        )

    def reason(self, chosen: list[Clause], of: Field) -> str:
        try:
            entries_of(chosen, of)
        except NoXPath as literal:
            return str(literal)
        return "its clause"


def without_refused(
    spec: Spec, refused: Collection[FieldPath], path: FieldPath = ()
) -> Spec | None:
    """Return a record's or a field's entry, less what XPath cannot express, or None for nothing."""
    if path in refused:
        return None
    if "fields" not in spec:
        return spec
    inner = (without_refused(field, refused, (*path, field["name"])) for field in spec["fields"])
    fields = [field for field in inner if field is not None]
    return spec | {"fields": fields} if fields else None


def placing(own: Spec, placed: Callable[[Spec], Spec]) -> Callable[[Spec], Spec]:
    return lambda inner: placed(own | {"fields": [inner]})


def entries_of(clauses: list[Clause], of: Field) -> Spec:
    if of.type == "record":
        return {"xpath": " | ".join(map(record_xpath, clauses)) or "self::*[false()]"}
    rules = list(map(field_rule, clauses))
    return {"rules": [union(rules)] if of.many and len(rules) > 1 else rules}


def union(rules: list[SelectorRule]) -> SelectorRule:
    """Only one selector can put the values of several clauses in document order."""
    if any("take" in rule or rule | {"xpath": ""} != rules[0] | {"xpath": ""} for rule in rules):
        raise NoXPath("a list that is read in several ways")
    return rules[0] | {"xpath": " | ".join(rule["xpath"] for rule in rules)}
