"""From pages with no labels to a wrapper."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ilpwrap.containers import within_budget
from ilpwrap.discovery.labels import labels_of, schema_of
from ilpwrap.discovery.plan import Plan, plan_of
from ilpwrap.errors import IlpwrapError, LabelError
from ilpwrap.learner.pages import documents_of, first_by_content
from ilpwrap.learner.pipeline import Options, learn_wrapper
from ilpwrap.learner.result import Learning
from ilpwrap.page.layouts import layouts
from ilpwrap.page.survey import Survey
from ilpwrap.schema import values_at
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.columns import with_columns

MOST_COLUMNS = 32  # of each kind of record
MOST_GROUPED = 60  # pages
MOST_COMPARED = 12
LEAST_COMPARED = 3
COMPARED_PIECES = 25_000  # on the compared pages together, once there are a few
LEARNED_PIECES = 6_000
MOST_LEARNED = 8
GOOD_AGREEMENT = 0.85


@dataclass
class Discovery:
    learning: Learning
    groups: list[list[str]]  # the names of each layout's pages, the largest group first
    problems: list[str]  # pages that could not be read
    notes: list[str]


def discover_wrapper(
    pages: Iterable[Page],
    options: Options | None = None,
    group: int = 1,
    most_columns: int = MOST_COLUMNS,
) -> Discovery:
    """`group` counts the layouts from 1. Raises IlpwrapError if the pages show no data."""
    options = options or Options()
    options.progress("comparing the pages")
    problems: list[str] = []
    documents = documents_of(first_by_content(pages, MOST_GROUPED), options.parser, problems)
    groups = layouts(list(map(Survey, documents)))
    if not groups:
        raise IlpwrapError("\n".join(problems) or "there is no page to compare. Give some.")
    if group > len(groups):
        raise IlpwrapError(f"there is no layout {group}: the pages have {len(groups)}.")
    chosen = groups[group - 1]
    plan = plan_of(first_few(chosen, COMPARED_PIECES, MOST_COMPARED), most_columns)
    others = [each.document.page for each in first_few(chosen, LEARNED_PIECES, MOST_LEARNED)]
    learning = best_learning(plan, others, options) if plan.columns or plan.lists else None
    if learning is None:
        raise IlpwrapError(
            f"found no records in {chosen[0].document.page.name}, and no text that varies from "
            "page to page. Give more pages of its layout, or label it with `ilpwrap label`."
        )
    names = [sorted(each.document.page.name for each in members) for members in groups]
    return Discovery(learning, names, problems, drop_unlearned(learning))


def best_learning(plan: Plan, others: list[Page], options: Options) -> Learning | None:
    """Other labels are tried if the rules miss much of what the comparison found."""
    options, tried = replace(options, schema=schema_of(plan)), []
    for attempt in range(2 if plan.many else 1):
        try:
            learning = learn_wrapper(labels_of(plan, attempt), others, options)
        except LabelError:
            continue
        tried.append((agreement(plan, learning), learning))
        if tried[-1][0] >= GOOD_AGREEMENT:
            break
    return max(tried, key=lambda each: each[0])[1] if tried else None


def agreement(plan: Plan, learning: Learning) -> float:
    """The F1 of the values that the rules read in the outermost columns, against the plan's."""
    found = {document.page: records for document, records in learning.records.items()}
    read = Counter(
        (page, name, value)
        for page, records in found.items()
        for name in plan.columns
        for value in values_at(records, (name,))
    )
    planned = Counter(
        (page, name, entry.value)
        for name, column in plan.columns.items()
        for entry in column.entries
        if (page := plan.records[entry.record].survey.document.page) in found
    )
    return 2 * (read & planned).total() / max(1, read.total() + planned.total())


def first_few(surveys: list[Survey], pieces: int, most: int) -> list[Survey]:
    return within_budget(surveys[:most], lambda each: len(each.pieces), pieces, LEAST_COMPARED)


def drop_unlearned(learning: Learning) -> list[str]:
    """A proposal is only a guess, so one that no rule reads is no fault of the user's."""
    found = list(learning.records.values())
    leaves = learning.wrapper.schema.leaves()
    empty = [".".join(path) for path, _ in leaves if not values_at(found, path)]
    if not empty:
        return []
    learning.wrapper = with_columns(learning.wrapper, drop=empty)
    return [f"No rule was found for {', '.join(empty)}: left out."]
