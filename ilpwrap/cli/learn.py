"""`ilpwrap learn`."""

from __future__ import annotations

import gc
from dataclasses import replace
from pathlib import Path

import click

from ilpwrap.annotate.model.store import pages_folder
from ilpwrap.cli.backups import write_with_backup
from ilpwrap.cli.file_kinds import FileKind
from ilpwrap.cli.gate import FILE, file_option
from ilpwrap.cli.page_options import pages_like, readable, reading_options
from ilpwrap.cli.study import study_options
from ilpwrap.cli.terminal import print_table, say, status
from ilpwrap.cli.url_samples import sample_option, saved_locally
from ilpwrap.errors import LabelError
from ilpwrap.ilp.task import Settings
from ilpwrap.labels.label import Label
from ilpwrap.labels.reader import label_from_arguments, read_labels
from ilpwrap.labels.schemas import read_schema
from ilpwrap.learner.doubts import assess, doubt_lines
from ilpwrap.learner.pages import sampled_sources
from ilpwrap.learner.pipeline import Options, learn_wrapper
from ilpwrap.learner.summary import summary
from ilpwrap.learner.unfolding import has_its_values
from ilpwrap.sources.content import is_url
from ilpwrap.sources.file_names import ARCHIVES, kind_of
from ilpwrap.sources.locations import find_pages, read_page
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.parse import PARSERS


@click.command("learn")
@click.argument("labels", metavar="LABELS | PAGE")
@click.argument("values", nargs=-1, metavar="[FIELD=VALUE]...")
@click.option(
    "--pages", multiple=True, metavar="PAGES", help="Other pages of the site, unlabelled."
)
@file_option(
    "-o",
    "--output",
    kind=FileKind.WRAPPER,
    required=True,
    type=FILE,
    help="The wrapper to write.",
)
@click.option("--schema", metavar="FILE", help="The fields' types, and which are required.")
@click.option("--parser", type=click.Choice(PARSERS), default=PARSERS[0], show_default=True)
@click.option("--background", metavar="FILE.pl", help="Your own predicates, with their modes.")
@click.option(
    "--fast",
    is_flag=True,
    help="Add delimiter clauses, which read a page with no parse. For very many pages.",
)
@sample_option
@study_options
@reading_options
def command(
    labels: str,
    values: tuple[str, ...],
    pages: tuple[str, ...],
    output: Path,
    schema: str | None,
    parser: str,
    background: str | None,
    fast: bool,
    sample: int | None,
    learner: str,
    settings: Settings,
    reading: ReadOptions,
) -> None:
    """Learn a wrapper from a labels file, or from one page and its values.

    \b
    ilpwrap learn labels.jsonl --pages saved/ -o books.pl
    ilpwrap learn dune.html title='Dune' price='$9.99' --pages saved/ -o books.pl
    """
    if values and is_url(labels):
        labels, *sampled = saved_locally([labels], pages_folder(output), reading, sample)
        pages = (*pages, *sampled)
    given = labels_given(labels, values, reading)
    options = Options(learner, settings, parser, read_schema(schema) if schema else None)
    if background:
        from ilpwrap.learner.knowledge import Knowledge

        options = replace(options, knowledge=Knowledge(background))
    problems: list[str] = []
    # Learning makes many small objects and drops few, so collecting would only cost time.
    gc.disable()
    with status() as progress:
        others = pages_like(given, pages, reading, problems)
        learning = learn_wrapper(given, others, replace(options, progress=progress))
        confidence, found = assess(learning)
        table, in_doubt = summary(learning, confidence), doubt_lines(found)
        wrapper, notes = learning.wrapper, learning.notes
        if fast:
            from ilpwrap.learner.fast.clauses import with_delimiters
            from ilpwrap.learner.fast.report import report

            progress("looking for delimiters")
            delimited = with_delimiters(learning)
            wrapper, notes = delimited.wrapper, [*notes, *report(delimited, learning)]
    write_with_backup(output, str(wrapper))
    print_table(*table)
    problems += learning.problems
    for message in (*notes, *in_doubt, *problems):
        say(message)
    say(f"Wrote {output}.")
    raise SystemExit(int(bool(problems)))


def labels_given(first: str, values: tuple[str, ...], reading: ReadOptions) -> list[Label]:
    if values and kind_of(first) in ARCHIVES and Path(first).is_file():
        return [label_in_archive(first, values, reading)]
    if values:
        page = read_page(
            first, url=reading.base_url, encoding=reading.encoding, fetch=reading.fetch
        )
        return [label_from_arguments(page, values)]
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
