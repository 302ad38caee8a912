"""Putting short XPaths in the place of full ones, where they select the same on every page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from ilpwrap.containers import LazyDict
from ilpwrap.exporting.short_paths import ShortPaths
from ilpwrap.exporting.xpath import Spec
from ilpwrap.exporting.xpath_host import XPathHost, compiled, select
from ilpwrap.logic.terms import Clause
from ilpwrap.page.cues import as_cue
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.vocabulary.xpaths import xpath_string, xpath_tag
from ilpwrap.wrapper.engine.text_search import spelled_piece
from ilpwrap.wrapper.inspect.xpath import reading_literals

MOST_TRIED = 200  # for one rule


@dataclass
class ShortForms:
    """Those of one record or one rule that no page has ruled out yet, the best first."""

    paths: list[str]
    reads: list[str]
    is_tested: bool = False  # a page on which nothing is selected says nothing for a form

    def best(self) -> Spec:
        firsts = {"xpath": self.paths[:1], "read": self.reads[:1]} if self.is_tested else {}
        return {entry: first[0] for entry, first in firsts.items() if first}


class Shortener:
    """Call `see` for every page. `clauses` are by their full XPaths, and `hosts` spell the cues."""

    def __init__(
        self, record: Spec, clauses: Mapping[str, list[Clause]], hosts: Sequence[XPathHost]
    ) -> None:
        self.record, self.clauses, self.hosts = record, clauses, hosts
        self.cue_steps = LazyDict(self.steps_to_cue)
        self.forms: dict[int, ShortForms] = {}  # by the id of the record or the rule
        self.offer(record, is_page=True)

    def offer(self, part: Spec, is_page: bool) -> None:
        if clauses := self.clauses.get(part.get("xpath", "")):
            own = (ShortPaths(c, self.cue_steps.__getitem__).from_scope(is_page) for c in clauses)
            paths = islice(map(" | ".join, product(*own)), MOST_TRIED)
            shorter = [path for path in paths if len(path) < len(part["xpath"])]
            source = VOCABULARY[reading_literals(clauses[0])[0].name] if "read" in part else None
            reads = list(source.short()) if source and source.short else []
            self.forms[id(part)] = ShortForms(shorter, reads)
        for inner in parts_of(part):
            self.offer(inner, is_page and ("fields" not in part or part["xpath"] == "."))

    def steps_to_cue(self, cue: str) -> list[str]:
        """To each element that shows just the cue, as the pages spell it."""
        holding = compiled(f"//*[text()[contains(., {xpath_string(spelled_piece(cue))})]]")
        shown, steps = compiled("normalize-space()"), Counter[str]()
        for element in (
            e for host in self.hosts if host.root is not None for e in holding(host.root)
        ):
            for each in (element, *islice(element.iterancestors(), 2)):
                if as_cue(spelled := shown(each)) == cue:
                    steps[f"{xpath_tag(each.tag)}[normalize-space()={xpath_string(spelled)}]"] += 1
        return [step for step, _ in steps.most_common(4)]

    def see(self, host: XPathHost) -> None:
        if host.root is not None:
            self.compare(self.record, host, host.root)

    def compare(self, part: Spec, host: XPathHost, scope: Any) -> None:
        found = host.selected[part["xpath"], scope] if "xpath" in part else []
        if forms := self.forms.get(id(part)):
            forms.is_tested |= bool(found)
            forms.paths = [path for path in forms.paths if select(path, scope) == found]
            forms.reads = [
                read
                for read in forms.reads
                if host.values(part | {"read": read}, scope) == host.values(part, scope)
            ]
        for anchor, inner in product(found if "fields" in part else [scope], parts_of(part)):
            self.compare(inner, host, anchor)

    def shortened(self, part: Spec) -> Spec:
        forms = self.forms.get(id(part))
        inner = {k: list(map(self.shortened, part[k])) for k in ("fields", "rules") if k in part}
        return part | (forms.best() if forms else {}) | inner


def parts_of(part: Spec) -> list[Spec]:
    """A record's fields, or a field's rules."""
    return [*part.get("fields", ()), *part.get("rules", ())]
