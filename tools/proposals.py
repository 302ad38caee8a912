"""Let `discover` plan a site's pages, and note what each column and each plan was worth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from choices import Choice, whether

from ilpwrap.discovery.lists import TextWeights, listings
from ilpwrap.discovery.pipeline import MOST_COLUMNS, compared
from ilpwrap.discovery.plan import Plan, cards_of, page_columns, plans_of
from ilpwrap.discovery.slots import Slot
from ilpwrap.evaluate.accuracy import Counts
from ilpwrap.labels.label import Label
from ilpwrap.labels.schemas import infer_schema
from ilpwrap.learner.pages import documents_of
from ilpwrap.page.survey import Survey, SurveyScope
from ilpwrap.page.unfolding import SHOWN
from ilpwrap.schema import values_at

MOST_PAGES = 12
COLUMN_COST = 0.003  # of having to look through one more
WANTED = 0.7  # the F1 from which a column is a field
OTHER_SHAPE = 0.7  # the worth of a listing's values inside one record, or the reverse

Values = Counter[tuple[str, str]]  # each with its page


def discovery_choices(site: Sequence[Label]) -> list[Choice]:
    documents = documents_of([each.page for each in site[:MOST_PAGES]], "html5", SHOWN, [])
    surveys = compared([Survey(each) for each in documents])
    labels = [e for e in site if any(e.page == survey.document.page for survey in surveys)]
    if not labels:
        return []
    schema = infer_schema(site)
    every = (
        Counter((e.page.name, bare(value)) for e in labels for value in values_at(e.data, path))
        for path, _ in schema.leaves()
    )
    fields = [each for each in every if each]
    plans = plans_of(surveys, MOST_COLUMNS)
    if not plans or not fields:
        return []
    worths = [worth(p, fields) * (1 if p.many == schema.many else OTHER_SHAPE) for p in plans]
    found = [Choice("subject", "", [each.features for each in plans], worths)]
    pages = [SurveyScope(each, (each.top,)) for each in surveys]
    cards = cards_of(listings(pages, TextWeights(surveys)))
    for column, features in [] if schema.many else page_columns(pages, None, cards):
        is_wanted = max(f1(values_of(column, pages), each) for each in fields) >= WANTED
        found.append(whether("column", "", features, is_wanted))
    return found


def bare(value: object) -> str:
    return "".join(str(value).split())


def values_of(column: Slot, records: Sequence[SurveyScope]) -> Values:
    return Counter(
        (records[entry.record].survey.document.page.name, bare(entry.value))
        for entry in column.entries
    )


def columns_in(plan: Plan) -> Iterator[Values]:
    yield from (values_of(column, plan.records) for column in plan.columns.values())
    for inner in plan.lists.values():
        yield from columns_in(inner)


def f1(given: Values, wanted: Values) -> float:
    return Counts((given & wanted).total(), given.total(), wanted.total()).f1


def worth(plan: Plan, fields: list[Values]) -> float:
    columns = list(columns_in(plan))
    found = sum(max(f1(c, each) for c in columns) for each in fields) / len(fields)
    return round(found - COLUMN_COST * len(columns), 2)
