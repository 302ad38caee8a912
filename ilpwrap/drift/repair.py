"""Repair: the fields are placed as on a new site, whose other site is its own past."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ilpwrap.containers import spread
from ilpwrap.drift.old_rules import has_rule, sound_parts, with_old_rules
from ilpwrap.errors import IlpwrapError, LabelError
from ilpwrap.infer.assign import Assignment, assign
from ilpwrap.infer.items import MOST_RECORDS, sameness
from ilpwrap.infer.learning import Learned, checked, learn_plan
from ilpwrap.infer.options import Option
from ilpwrap.infer.plan import Plan
from ilpwrap.infer.readings import clause_columns, old_clauses
from ilpwrap.infer.report import Finding
from ilpwrap.infer.traces import Traces
from ilpwrap.infer.wanted import Inference, findings
from ilpwrap.labels.label import Label
from ilpwrap.labels.schemas import infer_schema, typed_labels
from ilpwrap.learner.meanings import with_meanings
from ilpwrap.learner.pages import digest, documents_of, first_by_content, labelled_document
from ilpwrap.learner.pipeline import Options
from ilpwrap.learner.skips import with_skips
from ilpwrap.page.document import USUAL
from ilpwrap.page.index import IndexedDocument
from ilpwrap.schema import Field, FieldPath, Record, as_list, values_at
from ilpwrap.site.columns import ColumnFinder
from ilpwrap.site.scopes import RecordScope, page_scope
from ilpwrap.site.survey import MOST_ALIKE
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.loaded import LoadedWrapper

MOST_NEW = 100  # pages, among which the old items are looked for
MOST_OLD = 30  # labelled pages, whose items are looked for
MOST_STUDIED = 3
MOST_PLACED = 5  # new pages on which the fields are looked for
MOST_LISTINGS = 3
MOST_CHECKED = 24  # new pages on which the old rules are checked

Data = Record | list[Record]


def repair(
    wrapper: LoadedWrapper,
    labels: Sequence[Label],
    pages: Iterable[Page],
    progress: Callable[[str], None] = lambda doing: None,
) -> Inference:
    """`labels` are those that the wrapper was learned from, and name the old pages."""
    unlabelled, problems = first_by_content(pages, MOST_NEW), list[str]()
    traces, assignment = assigned_again(wrapper, labels, unlabelled, problems, progress)
    options = Options(parser=wrapper.program.parser, schema=wrapper.schema, progress=progress)
    plan = assignment.plan
    learned = learn_plan(plan, unlabelled, options) if plan.records else None
    if learned is None:
        return Inference(None, [], findings(traces, assignment, None), problems)
    if whole := whole_list(assignment, learned):
        learned = learn_plan(whole, unlabelled, options) or learned
    # An old rule is sound if it shows no drift, and reads what the evidence points to.
    by_old = checked(plan, [], replace(learned.learning, wrapper=wrapper), wrapper.schema).agreement
    sound = sound_parts(wrapper, spread(unlabelled, MOST_CHECKED))
    sound = {path for path in sound if 10 * by_old.get(path, 1) >= 9}
    repaired = with_old_rules(learned.learning, wrapper, sound)
    found = [
        Finding(each.path, None) if each.path in sound and has_rule(repaired, each.path) else each
        for each in findings(traces, assignment, learned)
    ]
    repaired = with_skips(repaired, learned.learning.documents)
    return Inference(repaired, learned.labels, found, problems)


def assigned_again(
    wrapper: LoadedWrapper,
    labels: Sequence[Label],
    pages: list[Page],
    problems: list[str],
    progress: Callable[[str], None],
    may_be_same: bool = True,
) -> tuple[Traces, Assignment]:
    """Unless they `may_be_same`, no new page is taken to show an old item."""
    progress("studying the old pages")
    olds = old_pages(wrapper, labels)
    traces = Traces(wrapper.schema, [data for _, data in olds], wrapper.program)
    for document, data in covering(olds, wrapper.schema):
        traces.study(document, data)
    progress("finding the fields on the new pages")
    news = new_pages(wrapper, olds, pages, problems)
    news = news if may_be_same else [page_scope(page.document) for page in news]
    assignment = assign(traces, traces.schema, (), news)
    # A bot check or an error page has a heading too, but little else.
    are_bare = all(3 * len(p.document.texts.text) < traces.least_text and not p.label for p in news)
    if are_bare and len(assignment.plan.columns) == 1 < len(traces.fields):
        assignment = Assignment(Plan([], wrapper.schema.many))
    return traces, assignment


def whole_list(assignment: Assignment, learned: Learned) -> Plan | None:
    """Return a plan that labels every record of a page, if the rules read other lists too."""
    wrapper, schema = learned.learning.wrapper, learned.learning.wrapper.schema
    if not schema.many or assignment.plan.inner:
        return None
    document = next(record.document for record in assignment.plan.records)
    records = [record for record in assignment.every if record.document is document]
    is_same_list = 2 * sum(record.label is not None for record in records) > min(
        len(records), MOST_RECORDS
    )
    read = len(wrapper.read(document.page).records)
    if not is_same_list or 10 * read <= 11 * len(records) or len(records) >= MOST_ALIKE:
        return None
    plan, finder = (
        replace(assignment.plan, records=records, columns={}, is_complete=True),
        ColumnFinder([]),
    )
    for field in schema.fields:
        clauses = old_clauses(wrapper.program, schema.name, field.name)[:1]
        for column in clause_columns(records, field, clauses):
            plan.columns[field.name] = Option(finder, [column])
    return plan


def old_pages(
    wrapper: LoadedWrapper, labels: Sequence[Label]
) -> list[tuple[IndexedDocument, Data]]:
    schema = wrapper.schema
    labels = typed_labels(labels, infer_schema(labels, schema))
    if not any(values_at(label.data, path) for label in labels for path, _ in schema.leaves()):
        raise LabelError(
            f"the labels give no field of {wrapper.program.name} a value. "
            "Name the labels that it was learned from."
        )
    olds: list[tuple[IndexedDocument, Data]] = []
    for label in spread(sorted(labels, key=lambda each: digest(each.page)), MOST_OLD):
        document = labelled_document(label, *parsing(wrapper))
        document.site = wrapper.site
        data = with_meanings([label], [document], [])[0].data
        if schema.many:
            # A listing's label may hold only a few records, and the wrapper knows the rest.
            data = max(as_list(data), wrapper.read(label.page).records, key=len)
        olds.append((document, data))
    return olds


def covering(
    olds: list[tuple[IndexedDocument, Data]], schema: Field
) -> list[tuple[IndexedDocument, Data]]:
    """A few of the pages, and any more that it takes to show every field."""
    kept, shown = list[tuple[IndexedDocument, Data]](), set[FieldPath]()
    for document, data in olds:
        filled = {path for path, _ in schema.leaves() if values_at(data, path)}
        if len(kept) < MOST_STUDIED or not filled <= shown:
            kept.append((document, data))
            shown |= filled
    return kept


def new_pages(
    wrapper: LoadedWrapper,
    olds: list[tuple[IndexedDocument, Data]],
    pages: list[Page],
    problems: list[str],
) -> list[RecordScope]:
    """The best page for each of a few old items, and a few others."""
    best: dict[int, tuple[float, Page]] = {}
    readable = []
    for document in documents_of(pages, *parsing(wrapper), problems):
        readable.append(page := document.page)
        shares = [sameness(data, wrapper.schema, old, document) for old, data in olds]
        number = shares.index(share := max(shares))
        if share > best.get(number, (0.0,))[0]:
            best[number] = share, page
    if not readable:
        raise IlpwrapError("\n".join([*problems, "there is no new page to repair from."]))
    most = MOST_LISTINGS if wrapper.schema.many else MOST_PLACED
    numbers = sorted(best, key=lambda number: -best[number][0])[: most // 2 + 1]
    chosen: dict[Page, Data | None] = {best[number][1]: olds[number][1] for number in numbers}
    others = [page for page in readable if page not in chosen]
    chosen |= dict.fromkeys(others[: most - len(chosen)])
    news = []
    for page, old in chosen.items():
        document = IndexedDocument(page, *parsing(wrapper))
        document.site = wrapper.site
        news.append(page_scope(document, {wrapper.schema.name: old} if old else None))
    return news


def parsing(wrapper: LoadedWrapper) -> tuple[str, frozenset[str]]:
    return wrapper.program.parser, wrapper.program.unfolds | USUAL
