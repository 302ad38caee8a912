"""Running exported selectors on lxml's tree, as a host such as parsel does."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import chain
from typing import Any
from urllib.parse import urljoin

import lxml.html
from lxml import etree

from ilpwrap.containers import LazyDict
from ilpwrap.exporting.selectors import SelectorRule
from ilpwrap.page.document import Document
from ilpwrap.page.texts import collapse
from ilpwrap.schema import Record
from ilpwrap.sources.parse import source_text
from ilpwrap.vocabulary.predicate import CutPattern
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.engine.combine import agreed_output, is_empty

NAMESPACES = {"re": "http://exslt.org/regular-expressions"}


@lru_cache(maxsize=1024)
def compiled(xpath: str) -> Any:
    return etree.XPath(xpath, namespaces=NAMESPACES, smart_strings=False)


def select(xpath: str, scope: Any) -> list[Any]:
    """Elements, or else the texts that are not blank."""
    return [node for node in compiled(xpath)(scope) if not isinstance(node, str) or collapse(node)]


class XPathHost:
    def __init__(self, document: Document, base: str | None) -> None:
        self.document, page = document, document.page
        parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
        self.root = etree.fromstring(source_text(page).encode("utf-8", "replace"), parser)
        self.base = base or ""
        # A full XPath can be slow, and is asked for again as the export is chosen and checked.
        self.selected: dict[tuple[str, Any], list[Any]] = LazyDict(lambda at: select(*at))

    def records(self, record: dict[str, Any], scope: Any = None) -> list[Record]:
        scope = self.root if scope is None else scope
        anchors = [] if scope is None else self.selected[record["xpath"], scope]
        found = ({f["name"]: self.value(f, anchor) for f in record["fields"]} for anchor in anchors)
        return [each for each in found if not is_empty(each)]

    def value(self, field: dict[str, Any], scope: Any) -> Any:
        """A value gets its type last, once the text that a host would give is known."""
        if "fields" in field:
            inner = self.records(field, scope)
            return inner if field["many"] else next(iter(inner), None)
        read = ([(rule, text) for text in self.values(rule, scope)] for rule in field["rules"])
        chosen = chain.from_iterable(read) if field["many"] else agreed_output(read)
        values = [value for rule, text in chosen for value in self.typed(rule, text)]
        return values if field["many"] else next(iter(values), None)

    def values(self, rule: SelectorRule, scope: Any) -> list[str]:
        nodes = self.selected[rule["xpath"], scope]
        if "read" in rule:
            nodes = [rule["join"].join(compiled(rule["read"])(node)) for node in nodes]
        texts = list(filter(None, map(collapse, nodes)))
        for step in rule.get("steps", ()):
            texts = [
                kept for text in texts for cut in self.cut(step, text) if (kept := cut.strip())
            ]
        return {"first": texts[:1], "last": texts[-1:]}.get(rule.get("take", ""), texts)

    def cut(self, step: CutPattern, text: str) -> list[str]:
        if "search" in step:
            return [found[1]] if (found := re.search(step["search"], text)) else []
        if "findall" in step:
            tokens, index = re.findall(step["findall"], text), step["index"]
            return [tokens[index]] if -len(tokens) <= index < len(tokens) else []
        if "split" in step:
            return re.split(step["split"], text)
        try:
            return [urljoin(self.base, text)]
        except ValueError:
            return []

    def typed(self, rule: SelectorRule, text: str) -> list[Any]:
        if "type" not in rule:
            return [text]
        kind, *format = rule["type"]
        return VOCABULARY[f"to_{kind}"].answers((text, *format), self.document)
