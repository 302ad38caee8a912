"""Repair: label the new pages from what the old ones show, and learn again from those labels."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ilpwrap.containers import spread
from ilpwrap.drift.repair.candidates import clause_readings, old_clauses
from ilpwrap.drift.repair.columns import CandidateScope, ScopeColumns
from ilpwrap.drift.repair.items import sameness
from ilpwrap.drift.repair.likeness import list_likeness, plain
from ilpwrap.drift.repair.old_rules import has_rule, sound_parts, with_old_rules
from ilpwrap.drift.repair.placement import SAME, BestReading, Placement, Placer
from ilpwrap.drift.repair.traces import Traces
from ilpwrap.errors import IlpwrapError, LabelError
from ilpwrap.labels.label import Label
from ilpwrap.labels.schemas import infer_schema, typed_labels
from ilpwrap.labels.validation import as_list
from ilpwrap.learner.pages import digest, documents_of, first_by_content, labelled_document
from ilpwrap.learner.pipeline import Options, learn_wrapper
from ilpwrap.learner.result import Learning
from ilpwrap.page.document import USUAL
from ilpwrap.page.index import IndexedDocument
from ilpwrap.schema import Field, FieldPath, Record, values_at
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.loaded import LoadedWrapper

MOST_NEW = 100  # pages, among which the old items are looked for
MOST_OLD = 30  # labelled pages, whose items are looked for
MOST_STUDIED = 3
MOST_PLACED = 5  # new pages on which the fields are looked for
MOST_LISTINGS = 3
MOST_CHECKED = 24  # new pages on which the old rules are checked
AGREED = 0.9
NEARLY_AS_STRONG = 0.7

Data = Record | list[Record]


@dataclass(eq=False)
class NewPage:
    document: IndexedDocument
    old: Data | None = None  # the label of the same item
    placement: Placement = field(default_factory=lambda: Placement([{}], {}))
    labelled: set[FieldPath] = field(default_factory=set)  # the fields that are learned from it
    whole: list[Record] = field(default_factory=list)  # a complete label, if it needs one
    records: dict[LoadedWrapper, list[Record]] = field(default_factory=dict)

    def read(self, wrapper: LoadedWrapper | None, path: FieldPath) -> list[Any]:
        if wrapper is None:
            return []
        if wrapper not in self.records:
            page, root = self.document.page, self.document.root
            self.records[wrapper] = wrapper.engine.records(wrapper.document(page, root))
        return values_at(self.records[wrapper], path)


@dataclass(frozen=True)
class FieldRepair:
    path: FieldPath
    page: Page  # where it was placed best, or is best labelled
    choice: BestReading | None  # with no failure, None means that the old rule still holds
    failure: str = ""  # why it is left empty


@dataclass
class Repair:
    wrapper: LoadedWrapper | None  # None if no field could be placed
    labels: list[Label]  # of new pages, made from the evidence
    verdicts: list[FieldRepair]
    problems: list[str]


def repair(
    wrapper: LoadedWrapper,
    labels: Sequence[Label],
    pages: Iterable[Page],
    progress: Callable[[str], None] = lambda doing: None,
) -> Repair:
    """`labels` are those that the wrapper was learned from, and name the old pages."""
    progress("studying the old pages")
    olds = old_pages(wrapper, labels)
    traces = Traces(wrapper.program, [as_list(data) for _, data in olds])
    for document, data in covering(olds, wrapper.schema):
        traces.study(document, data)
    progress("reading the new pages")
    unlabelled, problems = first_by_content(pages, MOST_NEW), list[str]()
    news = new_pages(wrapper, olds, unlabelled, problems)
    for each in news:
        progress(f"finding the fields in {each.document.page.name}")
        others = [other.document for other in news if other is not each]
        each.placement = Placer(traces, each.document, others).page(each.old)
    options = Options(parser=wrapper.program.parser, schema=wrapper.schema, progress=progress)
    found = Relearning(news, unlabelled, options).repair(wrapper)
    return replace(found, problems=problems)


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
        document, data = labelled_document(label, *parsing(wrapper)), label.data
        document.site = wrapper.site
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
) -> list[NewPage]:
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
    news = [NewPage(IndexedDocument(page, *parsing(wrapper)), old) for page, old in chosen.items()]
    for each in news:
        each.document.site = wrapper.site
    return news


class Relearning:
    """Each field is learned from its surest page. The other pages then test what was learned."""

    def __init__(self, news: list[NewPage], pages: list[Page], options: Options) -> None:
        assert options.schema
        self.news, self.pages, self.options, self.schema = news, pages, options, options.schema
        self.paths = [path for path, _ in self.schema.leaves()]
        self.failures: dict[FieldPath, str] = {}

    def placed(self, page: NewPage) -> Data:
        data: Data = page.placement.records[0].get(self.schema.name) or {}
        return data

    def sure(self, path: FieldPath) -> list[NewPage]:
        """The pages on which the field is placed, surest first."""
        found = [page for page in self.news if values_at(self.placed(page), path)]
        if self.is_in_list(path):  # a record's fields are best labelled together
            return sorted(found, key=lambda page: -page.placement.merit)
        return sorted(found, key=lambda page: -page.placement.choices[path].strength)

    def labels(self) -> list[Label]:
        return [
            Label(page.document.page, data, bool(page.whole), "repair")
            for page in self.news
            if page.labelled and (data := page.whole or only(self.placed(page), page.labelled))
        ]

    def learn(self) -> Learning | None:
        try:
            return learn_wrapper(self.labels(), self.pages, self.options) if self.labels() else None
        except LabelError:
            return None

    def repair(self, old: LoadedWrapper) -> Repair:
        for path in self.paths:
            for page in self.sure(path)[:1]:
                page.labelled.add(path)
        learning = self.learn()
        if [path for path in self.paths if self.label_more(wrapper_of(learning), path)]:
            learning = self.learn()
        if [path for path in self.paths if self.give_up(wrapper_of(learning), path)]:
            learning = self.learn()
        if learning and [page for page in self.news if self.label_whole(learning.wrapper, page)]:
            learning = self.learn() or learning
        sound = {
            path
            for path in sound_parts(old, spread(self.pages, MOST_CHECKED))
            if path not in self.paths
            or all((alike or 0) >= AGREED for _, alike in self.compared(old, path)[:1])
        }
        wrapper = with_old_rules(learning, old, sound) if learning else None
        verdicts = [self.verdict(wrapper, path, path in sound) for path in self.paths]
        return Repair(wrapper, self.labels(), verdicts, [])

    def compared(
        self, wrapper: LoadedWrapper | None, path: FieldPath
    ) -> list[tuple[NewPage, float | None]]:
        """On each page, how far the wrapper agrees with the evidence. None if it reads nothing."""
        found = []
        for page in self.sure(path):
            placed, read = values_at(self.placed(page), path), page.read(wrapper, path)
            if self.is_in_list(path):  # only a sample of the records was placed
                known = set(map(plain, read))
                alike = sum(plain(value) in known for value in placed) / len(placed)
            else:
                alike = list_likeness(read, placed)
            found.append((page, alike if read else None))
        return found

    def is_in_list(self, path: FieldPath) -> bool:
        return self.schema.many or len(path) > 1

    def label_more(self, wrapper: LoadedWrapper | None, path: FieldPath) -> bool:
        """Where the first rule reads nothing, or reads against evidence nearly as strong."""
        compared = self.compared(wrapper, path)
        for page, alike in compared[1:]:
            own, first = (each.placement.choices[path].strength for each in (page, compared[0][0]))
            if (alike or 0) < AGREED and own > NEARLY_AS_STRONG * first:
                beside = (p for p in self.paths if p[:-1] == path[:-1] and page in self.sure(p))
                page.labelled.update(beside if self.is_in_list(path) else [path])
                return True
        return False

    def label_whole(self, wrapper: LoadedWrapper, page: NewPage) -> bool:
        """Where the record rule also takes in other lists of the page, label every record."""
        scopes, flat = page.placement.whole, all(len(path) == 1 for path in self.paths)
        if not (
            page.labelled and scopes and flat and len(page.read(wrapper, ())) > 1.1 * len(scopes)
        ):
            return False
        sheet = ScopeColumns(page.document, [CandidateScope(scope) for scope in scopes])
        page.whole = [{} for _ in scopes]
        for each in self.schema.fields:
            clauses = old_clauses(wrapper.program, self.schema.name, each.name)
            own = [clause for clause in clauses if clause.role == "field"]
            for reading in clause_readings(sheet, each, own):
                for number, values in reading.values.items():
                    page.whole[number].setdefault(each.name, values if each.many else values[0])
        page.whole = [record for record in page.whole if record]
        return True

    def give_up(self, wrapper: LoadedWrapper | None, path: FieldPath) -> bool:
        """A rule that most of the evidence contradicts is worse than none."""
        votes = [
            page.placement.choices[path].strength * (1 if alike > SAME else -1)
            for page, alike in self.compared(wrapper, path)
            if alike is not None
        ]
        if sum(votes) >= 0:
            return False
        self.failures[path] = "the new pages point to different places"
        for page in self.news:
            page.labelled.discard(path)
        return True

    def verdict(
        self, wrapper: LoadedWrapper | None, path: FieldPath, is_sound: bool
    ) -> FieldRepair:
        if is_sound and wrapper and has_rule(wrapper, path):
            return FieldRepair(path, self.news[0].document.page, None)
        if sure := self.sure(path):
            is_read = any(page.read(wrapper, path) for page in sure)
            failure = self.failures.get(path, "" if is_read else "no clause reads the place found")
            return FieldRepair(
                path, sure[0].document.page, sure[0].placement.choices[path], failure
            )
        page = max(
            self.news,
            key=lambda p: c.best.total if (c := p.placement.choices.get(path)) else float("-inf"),
        )
        choice = page.placement.choices.get(path)
        failure = "two places fit it equally" if choice and choice.is_likely else "nothing fits it"
        return FieldRepair(path, page.document.page, choice, failure)


def wrapper_of(learning: Learning | None) -> LoadedWrapper | None:
    return learning.wrapper if learning else None


def only(data: Any, paths: set[FieldPath]) -> Any:
    """The data with these fields alone. The others are then not labelled."""
    if isinstance(data, list):
        return [record for each in data if (record := only(each, paths))]
    kept = {}
    for name, value in data.items():
        inner = {path[1:] for path in paths if path[0] == name}
        if inner and (own := value if () in inner else only(value, inner)) not in ({}, []):
            kept[name] = own
    return kept


def parsing(wrapper: LoadedWrapper) -> tuple[str, frozenset[str]]:
    return wrapper.program.parser, wrapper.program.unfolds | USUAL
