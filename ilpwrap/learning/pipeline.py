"""From labels and unlabelled pages to a wrapper."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ilpwrap.errors import IlpwrapError, LabelError, PageError
from ilpwrap.labels.checking import as_list, as_text, fields_of
from ilpwrap.labels.label import Label
from ilpwrap.labels.schemas import infer_schema, typed_labels
from ilpwrap.learning.document import Document, Item
from ilpwrap.learning.evidence import Evidence
from ilpwrap.learning.formats import open_format_note
from ilpwrap.learning.implied import site_address, with_implied_types
from ilpwrap.learning.learners import make_learner
from ilpwrap.learning.nesting import LearnedRecord, Nesting
from ilpwrap.learning.profiles import profile_notes
from ilpwrap.learning.result import Learning, all_records
from ilpwrap.learning.writing import bookkeeping, opening, rule_clauses
from ilpwrap.logic.task import Settings
from ilpwrap.pages.page import Page
from ilpwrap.pages.parse import PARSERS
from ilpwrap.runtime.template import has_template, template_of
from ilpwrap.runtime.wrapper import Wrapper
from ilpwrap.schema import Field, values_at
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.vocabulary.tree import inner_tags

if TYPE_CHECKING:
    from ilpwrap.learning.knowledge import Knowledge

MOST_PAGES = 20  # unlabelled pages that the ranking uses
MOST_BYTES = 12 * 2**20  # of those pages together, once there are a few


@dataclass(frozen=True)
class Options:
    learner: str = "foil"
    settings: Settings = field(default_factory=Settings)
    parser: str = "html5"
    schema: Field | None = None
    progress: Callable[[str], None] = lambda doing: None
    knowledge: Knowledge | None = None
    bookkeeping: bool = True  # a preview needs no template, profiles or scores


def learn_wrapper(
    labels: Sequence[Label], pages: Iterable[Page] = (), options: Options | None = None
) -> Learning:
    """Raises LabelError when no field can be learned."""
    options = options or Options()
    check_settings(options)
    # The same labels give the same wrapper, in whatever order they come.
    labels = sorted(labels, key=lambda label: digest(label.page))
    options.progress("reading the pages")
    labelled = [labelled_document(label, options.parser) for label in labels]
    problems: list[str] = []
    others = list(unlabelled_documents(pages, labels, options.parser, problems))
    schema = infer_schema(sorted(labels, key=lambda each: -count_fields(each)), options.schema)
    site = site_address(labels, labelled, schema)
    for document in (*labelled, *others):
        document.memo["site"] = site
    schema = with_implied_types(schema, labels, labelled, options.schema)
    labels = typed_labels(labels, schema)

    unlabelled, notes = of_the_site(labelled, others)
    if not unlabelled:
        notes.append("The rules are untested: give other pages of the site with --pages.")
    if options.learner == "lr":
        from ilpwrap.learning.lr import lr_clauses

        record = LearnedRecord(schema)
        rules = lr_clauses(schema, labels, labelled, unlabelled, options.settings, problems, notes)
    else:
        record = learn_records(schema, labels, labelled, unlabelled, options)
        problems += problems_of(record)
        if not any(each.chosen for part in all_records(record) for each in part.fields):
            raise LabelError("\n".join(problems) or "the labels hold no value. Label at least one.")
        notes += format_notes(record)
        rules = rule_clauses(record)
    template = template_of([document.marks for document in (*labelled, *unlabelled)])
    if not all(has_template(document.marks, template) for document in labelled):
        template = ()
    clauses = [*opening(record, options.parser, site), *rules]
    if options.knowledge:
        clauses += options.knowledge.used_by([*rules, *bookkeeping(record, (), [])])
    learning = Learning(Wrapper(clauses), record, labelled, unlabelled, problems, notes)
    if options.bookkeeping:
        options.progress("noting how the site looks")
        clauses += bookkeeping(record, template, profile_notes(learning))
        learning.wrapper = Wrapper(clauses)
    return learning


def learn_records(
    schema: Field,
    labels: Sequence[Label],
    labelled: list[Document],
    unlabelled: list[Document],
    options: Options,
) -> LearnedRecord:
    values = (
        as_text(value)
        for path, _ in schema.leaves()
        for label in labels
        for value in values_at(label.data, path)
    )
    evidence = Evidence([*labelled, *unlabelled], values, options.settings, options.knowledge)
    outers = [
        Item(document, document.root, {schema.name: label.data}, label.complete, label.where)
        for label, document in zip(labels, labelled, strict=True)
    ] + [Item(document, document.root) for document in unlabelled]
    learner = make_learner(options.learner, options.settings)
    return Nesting(evidence, learner, options.progress).record(schema, outers, nested=False)


def check_settings(options: Options) -> None:
    own = {mode.predicate for mode in options.knowledge.modes.values()} if options.knowledge else ()
    if unknown := sorted(options.settings.without - {*VOCABULARY, *own}):
        raise IlpwrapError(f"there is no predicate {unknown[0]} to do without.")
    if options.parser not in PARSERS:
        raise IlpwrapError(f"there is no parser {options.parser!r}. Choose {' or '.join(PARSERS)}.")
    if options.knowledge and options.learner == "lr":
        raise IlpwrapError(
            "the lr learner uses no predicates. Use a background with foil or golem."
        )


def count_fields(label: Label) -> int:
    """The fullest label gives the columns their order."""
    return max((len(fields_of(record)) for record in as_list(label.data)), default=0)


def digest(page: Page) -> bytes:
    content = page.content
    data = content if isinstance(content, bytes) else content.encode("utf-8", "replace")
    return hashlib.sha256(data).digest()


def labelled_document(label: Label, parser: str) -> Document:
    try:
        return Document(label.page, parser)
    except PageError as error:
        raise LabelError(f"{label.where}: {error}") from None


def unlabelled_documents(
    pages: Iterable[Page], labels: Sequence[Label], parser: str, problems: list[str]
) -> Iterator[Document]:
    """A sample that depends on the pages' contents alone, not on their names or order."""
    known = {digest(label.page) for label in labels}
    kept: dict[bytes, Page] = {}
    for page in pages:
        if (key := digest(page)) not in known:
            kept.setdefault(key, page)
            if len(kept) > MOST_PAGES:
                del kept[max(kept)]
    size = 0
    for number, key in enumerate(sorted(kept)):
        if (size := size + len(kept[key].content)) > MOST_BYTES and number >= 2:
            break
        try:
            yield Document(kept[key], parser)
        except PageError as error:
            problems.append(str(error))


def of_the_site(
    labelled: list[Document], others: list[Document]
) -> tuple[list[Document], list[str]]:
    """Leave out the pages that share next to nothing with any labelled page."""
    kept, notes = [], []
    for document in others:
        if any(is_alike(each, document) for each in labelled):
            kept.append(document)
        else:
            notes.append(f"{document.page.name} lacks the site's template, and was left out.")
    return kept, notes


def is_alike(one: Document, other: Document) -> bool:
    if len(one.marks.keys() & other.marks.keys()) >= 0.05 * min(len(one.marks), 60):
        return True
    # A very plain page has nothing but its tags.
    tags, others = (set(inner_tags(each.root)) for each in (one, other))
    return len(tags & others) >= 0.8 * len(tags | others)


def problems_of(record: LearnedRecord) -> list[str]:
    found = []
    for part in all_records(record):
        found += part.problems
        for each in part.fields:
            found += each.problems
            if not each.chosen and not each.problems:
                found.append(
                    f"{each.field.name}: no label gives it a value. Label a page that has one."
                )
    return found


def format_notes(record: LearnedRecord) -> Iterator[str]:
    for part in all_records(record):
        for each in part.fields:
            if (other := each.other_format) and each.chosen[0].rule[:2] == other.rule[:2]:
                taken = each.chosen[0].rule.reading
                yield open_format_note(each.field.name, taken, other.rule.reading)
