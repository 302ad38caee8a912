"""`ilpwrap learn`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from ilpwrap.api.backups import back_up, write_with_backup
from ilpwrap.cli.advice import Correcting, to_extract
from ilpwrap.cli.collector import collect_rarely
from ilpwrap.cli.lesson import Lesson, teach
from ilpwrap.cli.page_options import pages_like, readable, reading_options
from ilpwrap.cli.study import folded_study_options
from ilpwrap.cli.terminal import is_attended, say, typed_lines
from ilpwrap.cli.url_samples import sample_option, saved_locally
from ilpwrap.cli.wrapper_options import pages_option, parser_option, schema_option, wrapper_output
from ilpwrap.errors import LabelError
from ilpwrap.files import is_stream, write_text
from ilpwrap.ilp.task import Settings
from ilpwrap.labels.beside import pages_folder, with_files
from ilpwrap.labels.label import Label
from ilpwrap.labels.reader import label_from_arguments, read_labels
from ilpwrap.labels.schemas import read_schema
from ilpwrap.labels.writer import JSON_SUFFIXES, labels_text
from ilpwrap.learner.pages import sampled_sources
from ilpwrap.learner.pipeline import Options
from ilpwrap.learner.typed import TypedLabels, with_earlier
from ilpwrap.learner.unfolding import has_its_values
from ilpwrap.sources.content import is_url
from ilpwrap.sources.file_names import ARCHIVES, kind_of
from ilpwrap.sources.locations import find_pages, read_page
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.page import Page


@click.command("learn")
@click.argument("labels", metavar="LABELS | PAGE")
@click.argument("values", nargs=-1, metavar="[FIELD=VALUE]...")
@pages_option
@wrapper_output
@click.option(
    "--complete", is_flag=True, help="The typed lists of records are whole: the page has no more."
)
@schema_option
@parser_option
@click.option("--background", metavar="FILE.pl", help="Your own predicates, with their modes.")
@sample_option
@folded_study_options
@reading_options
def command(
    labels: str,
    values: tuple[str, ...],
    pages: tuple[str, ...],
    output: Path,
    complete: bool,
    schema: str | None,
    parser: str,
    background: str | None,
    sample: int | None,
    learner: str,
    settings: Settings,
    reading: ReadOptions,
) -> None:
    """Learn a wrapper from a labels file, or from one page and its values.

    Typed values are kept beside the wrapper, as in books.labels.jsonl, and add to those there.

    \b
    ilpwrap learn labels.jsonl --pages saved/ -o books.pl
    ilpwrap learn dune.html title='Dune' price='$9.99' --pages saved/ -o books.pl
    """
    collect_rarely()
    if complete and not values:
        raise click.UsageError('--complete is for typed values. In labels, write "complete": true.')
    if values and is_url(labels):
        labels, *sampled = saved_locally([labels], pages_folder(output), reading, sample)
        pages = (*pages, *sampled)
    options = Options(learner, settings, parser, read_schema(schema) if schema else None)
    if background:
        from ilpwrap.learner.knowledge import Knowledge

        options = replace(options, knowledge=Knowledge(background))
    given, typed = labels_given(labels, values, complete, reading), None
    if values and not is_stream(output):
        typed = with_earlier(given[0], output, options)
        given = typed.labels
    unread: list[str] = []
    lesson = teach(given, pages_like(given, pages, reading, unread), options)
    lesson.problems += unread
    if typed:
        save_typed(typed)
    write_with_backup(output, str(lesson.learning.wrapper), say)
    lesson.report()
    labels_path = typed.path if typed else None if values else Path(labels)
    if lesson.doubts and labels_path and can_take_answers(labels_path) and not is_stream(output):
        again = partial(teach, options=options)
        lesson = interviewed(lesson, again, labels_path, output, reading)
    if labels_path:
        correcting = Correcting(output, labels_path, pages)
        for line in correcting.lines(lesson.learning, lesson.labels, lesson.doubts):
            say(line)
    written = f"{output} and {typed.path}" if typed else output
    say(f"Wrote {written}. {to_extract(output, pages or [each.page.name for each in given])}")
    raise SystemExit(int(bool(unread or lesson.problems)))


def can_take_answers(labels: Path) -> bool:
    return is_attended() and labels.suffix.lower() in JSON_SUFFIXES and labels.is_file()


def interviewed(
    lesson: Lesson,
    teach_again: Callable[[Sequence[Label], Iterable[Page]], Lesson],
    labels: Path,
    output: Path,
    reading: ReadOptions,
) -> Lesson:
    """Put the doubts to the user, and write the wrapper again after each answer."""
    from ilpwrap.annotate.model.store import LabelStore
    from ilpwrap.annotate.tui.interview import Interview

    say(f"Answers go into {labels}.")
    store, first = LabelStore(labels, reading), lesson
    interview = Interview(store, lesson.learning, typed_lines(), say)
    while interview.gets_answer(lesson.learning, lesson.doubts):
        lesson = teach_again(store.labels, [each.page for each in first.learning.unlabelled])
        write_with_backup(output, str(lesson.learning.wrapper), say)
    if lesson is not first:
        lesson.report()
    return lesson


def save_typed(typed: TypedLabels) -> None:
    if typed.note:
        say(typed.note)
    text = labels_text(typed.path, with_files(typed.labels, typed.path))
    if typed.overrules:
        back_up(typed.path, say)
    write_text(typed.path, text)


def labels_given(
    first: str, values: tuple[str, ...], complete: bool, reading: ReadOptions
) -> list[Label]:
    if values and kind_of(first) in ARCHIVES and Path(first).is_file():
        return [replace(label_in_archive(first, values, reading), complete=complete)]
    if values:
        page = read_page(
            first, url=reading.base_url, encoding=reading.encoding, fetch=reading.fetch
        )
        return [label_from_arguments(page, values, complete)]
    if kind_of(first) == "page":
        raise LabelError(f"{first} is a page. Give its values after it, as in title='Dune'.")
    return read_labels(first, encoding=reading.encoding, base_url=reading.base_url)


def label_in_archive(archive: str, values: tuple[str, ...], reading: ReadOptions) -> Label:
    """Of the one page that has the values."""
    pages = list(
        readable(sampled_sources(find_pages([archive], replace(reading, wanted="either"))), [])
    )
    labels = [label_from_arguments(page, values) for page in pages]
    holding = labels if len(labels) == 1 else list(filter(has_its_values, labels))
    if not holding:
        raise LabelError(f"{archive}: none of its pages has all of these values.")
    if others := [each for each in holding if each.page.content != holding[0].page.content]:
        first, other = (
            each.page.name.removeprefix(f"{archive}!") for each in (holding[0], others[0])
        )
        raise LabelError(
            f"{archive}: several pages have these values. Name one, as in {archive}!{first} "
            f"or {archive}!{other}"
        )
    return holding[0]
