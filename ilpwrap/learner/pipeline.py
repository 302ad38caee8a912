"""From labels and unlabelled pages to a wrapper."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ilpwrap.errors import IlpwrapError, LabelError
from ilpwrap.ilp.learners import make_learner
from ilpwrap.ilp.task import Settings
from ilpwrap.labels.guesses import guesses_in, without_overruled_guesses
from ilpwrap.labels.label import Label
from ilpwrap.labels.schemas import infer_schema, typed_labels
from ilpwrap.labels.validation import fields_of
from ilpwrap.learner.constants import constant_clauses, without_constants
from ilpwrap.learner.evidence import Evidence
from ilpwrap.learner.formats import open_format_note
from ilpwrap.learner.implied import site_address, with_implied_types
from ilpwrap.learner.meanings import with_meanings
from ilpwrap.learner.pages import (
    digest,
    of_the_site,
    unlabelled_documents,
)
from ilpwrap.learner.profiles import profile_notes
from ilpwrap.learner.records import LearnedRecord, RecordLearner, unseen_items
from ilpwrap.learner.result import Learning, all_records
from ilpwrap.learner.skips import with_skips
from ilpwrap.learner.tighten import tighten
from ilpwrap.learner.unfolding import in_use, labelled_documents
from ilpwrap.learner.unmet import unmet_labels
from ilpwrap.learner.write import bookkeeping, opening, rendering_note, rule_clauses
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.template import has_template, template_of
from ilpwrap.schema import Field, as_list, as_text, values_at
from ilpwrap.site.scopes import RecordScope
from ilpwrap.sources.page import Page
from ilpwrap.sources.parse import PARSERS
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.loaded import LoadedWrapper

if TYPE_CHECKING:
    from ilpwrap.learner.knowledge import Knowledge


@dataclass(frozen=True)
class Options:
    learner: str = "foil"
    settings: Settings = field(default_factory=Settings)
    parser: str = "html5"
    schema: Field | None = None
    progress: Callable[[str], None] = lambda doing: None
    knowledge: Knowledge | None = None
    bookkeeping: bool = True  # a preview needs no template or profiles
    skips: bool = True  # they would lapse, where the caller goes on to change the clauses


def learn_wrapper(
    labels: Sequence[Label], pages: Iterable[Page] = (), options: Options | None = None
) -> Learning:
    """Raises LabelError when no field can be learned."""
    options = options or Options()
    check_settings(options)
    labels = without_overruled_guesses(labels)
    # The same labels give the same wrapper, in whatever order they come. The fullest is first,
    # so that an answer about one field does not change the page that the others are learned from.
    labels = sorted(labels, key=lambda label: (-count_fields(label), digest(label.page)))
    options.progress("reading the pages")
    schema = infer_schema(labels, options.schema)
    typed = typed_labels(labels, schema)
    labelled = labelled_documents(typed, without_constants(schema), options.parser)
    problems: list[str] = []
    others = list(unlabelled_documents(pages, labelled, options.parser, problems))
    site = site_address(labels, labelled, schema)
    for document in (*labelled, *others):
        document.site = site
    schema = with_implied_types(schema, labels, labelled, options.schema)
    unlabelled, notes = of_the_site(labelled, others)
    labels = with_meanings(typed_labels(labels, schema), labelled, notes)
    whole_schema, schema = schema, without_constants(schema)
    constants = list(constant_clauses(whole_schema, labels))

    if not unlabelled:
        advice = (
            "no other page that was given is like the labelled ones."
            if others or problems
            else "give other pages of the site with --pages."
        )
        notes.append(f"The rules are untested: {advice}")
    if options.learner == "lr":
        from ilpwrap.learner.lr.clauses import lr_clauses

        record = LearnedRecord(schema)
        rules = lr_clauses(schema, labels, labelled, unlabelled, options.settings, problems, notes)
    else:
        record = learn_records(schema, labels, labelled, unlabelled, options)
        problems += problems_of(record)
        if not any(each.chosen for part in all_records(record) for each in part.fields):
            raise LabelError("\n".join(problems) or "the labels hold no value. Label at least one.")
        notes += format_notes(record)
        rules = rule_clauses(record, guesses_in(labels))
    template = template_of([document.marks for document in (*labelled, *unlabelled)])
    if not all(has_template(document.marks, template) for document in labelled):
        template = ()
    clauses = opening(whole_schema, record, options.parser, in_use(labelled, rules), site)
    if any(label.page.is_rendered for label in labels):
        clauses.append(rendering_note())
    clauses += [*constants, *rules]
    if options.knowledge:
        clauses += options.knowledge.used_by(rules)
    learning = Learning(LoadedWrapper(clauses), record, labelled, unlabelled, problems, notes)
    if options.learner != "lr" and not options.settings.noise:
        problems += unmet_labels(learning, labels)
    if options.bookkeeping:
        options.progress("noting how the site looks")
        clauses += bookkeeping(template, profile_notes(learning))
        learning.wrapper = LoadedWrapper(clauses)
    if options.bookkeeping and options.skips:
        options.progress("finding what need not be parsed")
        learning.wrapper = with_skips(learning.wrapper, learning.documents)
    return learning


def learn_records(
    schema: Field,
    labels: Sequence[Label],
    labelled: list[IndexedDocument],
    unlabelled: list[IndexedDocument],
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
        RecordScope(document, document.root, {schema.name: label.data}, label.complete, label.where)
        for label, document in zip(labels, labelled, strict=True)
    ] + [RecordScope(document, document.root) for document in unlabelled]
    learner = make_learner(options.learner, options.settings)
    top = RecordLearner(evidence, learner, options.progress).record(schema, outers, nested=False)
    if options.settings.rank:
        options.progress("trying near misses")
        for record in all_records(top):
            tighten(record.fields, unseen_items(record), learner)
    return top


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
            # The chosen clause has other tests by now, but reads as the best rival does.
            if (other := each.other_format) and each.rivals[0].rule[:2] == other.rule[:2]:
                taken = each.chosen[0].rule.reading
                yield open_format_note(each.field.name, taken, other.rule.reading)
