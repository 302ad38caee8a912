"""From pages with no labels to a wrapper, where no fields are asked for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ilpwrap.containers import within_budget
from ilpwrap.errors import IlpwrapError
from ilpwrap.infer.learning import learn_plan
from ilpwrap.infer.propose import plans_of
from ilpwrap.learner.pages import documents_of, first_by_content
from ilpwrap.learner.pipeline import Options
from ilpwrap.learner.result import Learning
from ilpwrap.learner.skips import with_skips
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.unfolding import MARKUP, SHOWN
from ilpwrap.site.layouts import layouts
from ilpwrap.site.scopes import page_scope
from ilpwrap.site.survey import survey_of
from ilpwrap.sources.page import Page
from ilpwrap.sources.parse import json_script
from ilpwrap.wrapper.columns import with_columns

MOST_COLUMNS = 30  # of each kind of record
MOST_GROUPED = 60  # pages
MOST_COMPARED = 8
LEAST_COMPARED = 3
COMPARED_PARTS = 25_000  # on the compared pages together, once there are a few
LEARNED_PARTS = 15_000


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
    groups = page_groups(first_by_content(pages, MOST_GROUPED), options.parser, problems)
    if group > len(groups):
        raise IlpwrapError(f"there is no layout {group}: the pages have {len(groups)}.")
    chosen = groups[group - 1]
    others = [document.page for document in first_few(chosen, LEARNED_PARTS)]
    plans = plans_of(list(map(page_scope, first_few(chosen, COMPARED_PARTS))), most_columns, many)
    attempts = (learn_plan(plan, others, replace(options, schema=plan.schema())) for plan in plans)
    if (learned := next(filter(None, attempts), None)) is None:
        raise IlpwrapError(
            f"found no records in {chosen[0].page.name}, and no text that varies from "
            "page to page. Give more pages of its layout, or label it with `ilpwrap label`."
        )
    notes = []
    # A proposal is only a guess, so one that no rule reads is no fault of the user's.
    if failed := [".".join(path) for path in learned.failed]:
        learned.learning.wrapper = with_columns(learned.learning.wrapper, drop=failed)
        notes.append(f"No rule was found for {', '.join(failed)}: left out.")
    learning = learned.learning
    learning.wrapper = with_skips(learning.wrapper, learning.documents)
    names = [sorted(document.page.name for document in members) for members in groups]
    return Discovery(learning, names, problems, notes)


def page_groups(
    pages: Sequence[Page], parser: str, problems: list[str]
) -> list[list[IndexedDocument]]:
    """Group the pages by layout. An API's replies come first if they have more data than pages."""
    documents, replies = [], []
    for document in documents_of(pages, parser, SHOWN, problems):
        if not (script := json_script(document.root)):
            documents.append(document)
        elif 2 * sum(map(len, MARKUP.findall(script.text))) > len(script.text) / 4:
            documents.append(IndexedDocument(document.page, parser, SHOWN | {"html_in_json"}))
        else:
            replies.append(document)
    if not documents and not replies:
        raise IlpwrapError("\n".join(problems) or "there is no page to compare. Give some.")
    markup, apis = layouts(documents), sorted(layouts(replies), key=data_size, reverse=True)
    is_api_first = apis and (not markup or data_size(apis[0]) > data_size(markup[0]))
    return apis + markup if is_api_first else markup + apis


def data_size(documents: Sequence[IndexedDocument]) -> int:
    """Return the characters of their different texts, shown or in JSON."""
    parts = (part for document in documents for part in page_scope(document).parts)
    return sum(map(len, {part.text for part in parts if not part.children}))


def first_few(documents: Sequence[IndexedDocument], parts: int) -> list[IndexedDocument]:
    def size(document: IndexedDocument) -> int:
        return len(survey_of(document).part_of)

    return within_budget(documents[:MOST_COMPARED], size, parts, LEAST_COMPARED)
