"""`ilpwrap discover`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from ilpwrap.api.backups import write_with_backup
from ilpwrap.cli.collector import collect_rarely
from ilpwrap.cli.findings import deliver_findings
from ilpwrap.cli.page_options import readable, reading_options
from ilpwrap.cli.study import folded_study_options
from ilpwrap.cli.terminal import print_table, say, status
from ilpwrap.cli.wrapper_options import parser_option, wrapper_output
from ilpwrap.errors import PageError
from ilpwrap.ilp.task import Settings
from ilpwrap.infer.discover import MOST_COLUMNS, MOST_GROUPED, discover_wrapper
from ilpwrap.infer.meanings import KINDS, wanted_schema
from ilpwrap.infer.wanted import discover_fields
from ilpwrap.labels.beside import labels_file
from ilpwrap.labels.reader import read_labels
from ilpwrap.learner.pages import sampled_sources
from ilpwrap.learner.pipeline import Options
from ilpwrap.learner.summary import summary
from ilpwrap.sources.file_names import kind_of
from ilpwrap.sources.locations import find_pages
from ilpwrap.sources.options import ReadOptions

NAMED_PAGES = 5


@click.command("discover")
@click.argument("pages", nargs=-1, required=True)
@wrapper_output
@click.option(
    "--like",
    multiple=True,
    metavar="LABELS",
    help="Find the fields of another site: its labels, or its wrapper. May be repeated.",
)
@click.option(
    "--kind",
    metavar="KIND",
    help=f"Find the fields of a ready-made kind: {', '.join(KINDS)}.",
)
@click.option("--schema", metavar="FILE", help="Find the fields that this schema declares.")
@click.option("--fields", metavar="NAMES", help="Find these, as in title,price:number,authors[].")
@click.option(
    "--many/--one",
    default=None,
    help="Whether a page lists many records, or shows one. By default, as it seems.",
)
@click.option(
    "--layout",
    type=click.IntRange(min=1),
    default=1,
    help="Which group of pages to learn, if they have several layouts. 1 is the largest.",
)
@click.option(
    "--most-columns",
    type=click.IntRange(min=1),
    default=MOST_COLUMNS,
    show_default=True,
    help="For each kind of record.",
)
@parser_option
@folded_study_options
@reading_options
def command(
    pages: tuple[str, ...],
    output: Path,
    like: tuple[str, ...],
    kind: str | None,
    schema: str | None,
    fields: str | None,
    many: bool | None,
    layout: int,
    most_columns: int,
    parser: str,
    learner: str,
    settings: Settings,
    reading: ReadOptions,
) -> None:
    """Find a wrapper for a site that has no labels.

    \b
    ilpwrap discover saved/ -o shop.pl
    ilpwrap discover saved/ --kind product -o shop.pl
    ilpwrap discover saved/ --like books.jsonl -o shop.pl
    ilpwrap discover saved/ --fields 'title,price:number,authors[]' -o shop.pl
    """
    collect_rarely()
    declared = wanted_schema(kind, schema, fields)
    sites = [read_labels(labels_file(each), encoding=reading.encoding) for each in like]
    if kind_of(str(output)) == "page":
        raise click.UsageError(f"-o would write a page, {output}. Name a .pl file.")
    problems: list[str] = []
    with status() as progress:
        sources = sampled_sources(
            find_pages(pages, replace(reading, wanted="either")), MOST_GROUPED
        )
        options = Options(learner, settings, parser, progress=progress)
        read = list(readable(sources, problems))
        if problems and not read:
            raise PageError("\n".join(problems))
        if sites or declared:
            inference = discover_fields(read, sites, declared, many, options)
        else:
            found = discover_wrapper(read, options, layout, most_columns, many)
            table = summary(found.learning, {})
    if sites or declared:
        inference.problems += problems
        raise SystemExit(deliver_findings(inference, pages, output))
    write_with_backup(output, str(found.learning.wrapper), say)
    print_table(*table)
    if len(found.groups) > 1:
        print_layouts(found.groups, layout)
    problems += found.problems
    for message in (*found.notes, *problems):
        say(message)
    say(f"Wrote {output}. Keep, drop or rename its columns with `ilpwrap columns`.")
    raise SystemExit(bool(problems))


def print_layouts(groups: list[list[str]], chosen: int) -> None:
    rows = [
        (number, len(names), ", ".join(names[:NAMED_PAGES]) + ", …" * (len(names) > NAMED_PAGES))
        for number, names in enumerate(groups, 1)
    ]
    print_table(("layout", "pages", "such as"), rows)
    say(f"The pages have {len(groups)} layouts. This wrapper is for {chosen}; --layout picks one.")
