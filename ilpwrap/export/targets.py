"""Exporting a wrapper, and checking the result against the engine."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from ilpwrap.export.python import python_reader, python_source
from ilpwrap.export.xpath import XPathWriter, host_of
from ilpwrap.schema import Record, values_at
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.loaded import LoadedWrapper
from ilpwrap.wrapper.witnesses import quoted

TARGETS = ("xpath", "python", "scrapy")
MOST_TRIALS = 20  # pages on which selectors are chosen; every page checks them

PageReader = Callable[[Page], list[Record]]


@dataclass
class Export:
    text: str
    checked: int = 0  # pages
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def export_wrapper(wrapper: LoadedWrapper, target: str, pages: Iterable[Page] = ()) -> Export:
    """Raises IlpwrapError, with the fields' names, if the target cannot express them."""
    failures: list[str] = []
    expected = engine_records(wrapper, pages, failures)
    trials = list(islice(expected, MOST_TRIALS))
    if target == "xpath":
        export, read = as_xpath(wrapper, trials)
    else:
        # A spider only adds to the module, so it is checked without Scrapy.
        export = Export(python_source(wrapper, is_spider=target == "scrapy"))
        read = python_reader(python_source(wrapper))
    seen: dict[str, list[str]] = {}
    for page, records in chain(trials, expected):
        export.checked += 1
        for name, message in differences(wrapper, records, read(page)):
            seen.setdefault(name, []).append(f"{page.name}, where {message}")
    export.problems = failures + [
        f"{name} differs on {len(found)} of {export.checked} pages, such as {found[0]}."
        for name, found in seen.items()
    ]
    if seen and target == "xpath" and wrapper.program.parser != "lxml":
        export.notes.append(
            "XPath is checked on lxml's tree, which may differ from this wrapper's. "
            "`ilpwrap learn --parser lxml` learns on that tree."
        )
    if not export.checked:
        export.notes.append("The export is unchecked: give pages of the site with --pages.")
    return export


def engine_records(
    wrapper: LoadedWrapper, pages: Iterable[Page], failures: list[str]
) -> Iterator[tuple[Page, list[Record]]]:
    for page in pages:
        outcome = wrapper.read(page)
        if outcome.failed:
            failures += outcome.problems
        elif not outcome.is_unrelated:
            yield page, outcome.records


def as_xpath(
    wrapper: LoadedWrapper, trials: list[tuple[Page, list[Record]]]
) -> tuple[Export, PageReader]:
    writer = XPathWriter(wrapper, trials)
    spec = writer.spec()
    notes = [
        f"{'.'.join(path) or 'the records'}: a runner-up stands in for the chosen clause."
        for path in sorted(writer.replaced)
    ]
    export = Export(json.dumps(spec, indent=2, ensure_ascii=False) + "\n", notes=notes)
    return export, lambda page: host_of(page, wrapper).records(spec["record"])


def differences(
    wrapper: LoadedWrapper, expected: list[Record], found: list[Record]
) -> Iterator[tuple[str, str]]:
    if found == expected:
        return
    is_named = False
    for path, _ in wrapper.leaves:
        pairs = zip_longest(values_at(expected, path), values_at(found, path))
        if pair := next(((a, b) for a, b in pairs if a != b), None):
            is_named = True
            ours, theirs = map(quoted, pair)
            yield ".".join(path), f"the engine reads {ours} and the export {theirs}"
    if not is_named:
        yield wrapper.schema.name, "the same values fall into other records"
