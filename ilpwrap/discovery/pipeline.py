"""From pages with no labels to a wrapper."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast

from ilpwrap.containers import within_budget
from ilpwrap.discovery.json_pages import by_api, data_size, is_mostly_markup, json_labels
from ilpwrap.discovery.labels import labels_of, schema_of
from ilpwrap.discovery.plan import Plan, plans_of
from ilpwrap.errors import IlpwrapError, LabelError
from ilpwrap.learner.pages import documents_of, first_by_content
from ilpwrap.learner.pipeline import Options, learn_wrapper
from ilpwrap.learner.result import Learning
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.layouts import layouts
from ilpwrap.page.survey import Survey
from ilpwrap.page.unfolding import SHOWN
from ilpwrap.schema import values_at
from ilpwrap.sources.page import Page
from ilpwrap.sources.parse import json_script
from ilpwrap.wrapper.columns import with_columns

MOST_COLUMNS = 30  # of each kind of record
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
    many: bool | None = None,
) -> Discovery:
    """`group` counts the layouts from 1. Raises IlpwrapError if the pages show no data."""
    options = options or Options()
    options.progress("comparing the pages")
    problems: list[str] = []
    surveys, replies = [], []
    for each in documents_of(
        first_by_content(pages, MOST_GROUPED), options.parser, SHOWN, problems
    ):
        if not json_script(each.root):
            surveys.append(Survey(each))
        elif is_mostly_markup(each):
            surveys.append(
                Survey(IndexedDocument(each.page, options.parser, SHOWN | {"html_in_json"}))
            )
        else:
            replies.append(each)
    survey_of = {each.document: each for each in surveys}
    markup = [
        [cast(IndexedDocument, each.document) for each in group] for group in layouts(surveys)
    ]
    apis = by_api(replies)
    is_json_first = apis and (not markup or data_size(apis[0]) > data_size(markup[0]))
    groups = apis + markup if is_json_first else markup + apis
    if not groups:
        raise IlpwrapError("\n".join(problems) or "there is no page to compare. Give some.")
    if group > len(groups):
        raise IlpwrapError(f"there is no layout {group}: the pages have {len(groups)}.")
    chosen = groups[group - 1]
    if chosen in apis:
        learning = json_learning(chosen[:MOST_LEARNED], most_columns, many, options)
    else:
        learning = markup_learning(
            [survey_of[each] for each in chosen], most_columns, many, options
        )
    if learning is None:
        raise IlpwrapError(
            f"found no records in {chosen[0].page.name}, and no text that varies from "
            "page to page. Give more pages of its layout, or label it with `ilpwrap label`."
        )
    names = [sorted(each.page.name for each in members) for members in groups]
    return Discovery(learning, names, problems, drop_unlearned(learning))


def json_learning(
    replies: list[IndexedDocument], most: int, many: bool | None, options: Options
) -> Learning | None:
    try:
        return learn_wrapper(
            json_labels(replies, most, many), [each.page for each in replies], options
        )
    except LabelError:
        return None


def markup_learning(
    surveys: list[Survey], most: int, many: bool | None, options: Options
) -> Learning | None:
    plans = plans_of(compared(surveys), most, many)
    others = [each.document.page for each in first_few(surveys, LEARNED_PIECES, MOST_LEARNED)]
    return best_learning(plans[0], others, options) if plans else None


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


def compared(surveys: list[Survey]) -> list[Survey]:
    return first_few(surveys, COMPARED_PIECES, MOST_COMPARED)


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
