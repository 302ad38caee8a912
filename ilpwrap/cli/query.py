"""`ilpwrap query`."""

from __future__ import annotations

from pathlib import Path

import click

from ilpwrap.batch.inputs import is_input
from ilpwrap.cli.collector import collect_rarely
from ilpwrap.cli.page_options import fetching_options
from ilpwrap.cli.run_options import robots_option
from ilpwrap.cli.table_output import format_options, write_rows
from ilpwrap.cli.terminal import emit, say
from ilpwrap.crawling.manners import Manners
from ilpwrap.labels.workbooks import file_and_table
from ilpwrap.mediate.query.answers import answer
from ilpwrap.mediate.query.catalogue import Catalogue, read_catalogue
from ilpwrap.mediate.query.plans import plan
from ilpwrap.mediate.query.reading import MOST_REQUESTS, Reader
from ilpwrap.mediate.query.soft import LEAST_SIMILAR
from ilpwrap.sources.options import ReadOptions
from ilpwrap.wording import comma_separated, plural


@click.command("query")
@click.argument("sources", required=False)
@click.argument("goal", required=False)
@click.option("--plan", "only_plan", is_flag=True, help="Show the plans, and open no source.")
@click.option(
    "--describe",
    metavar="TABLE_OR_WRAPPER",
    help="Draft a description of this source, in the terms of SOURCES.",
)
@click.option(
    "--allow",
    multiple=True,
    type=Path,
    metavar="PATH",
    help="A file or a folder that SOURCES may read, besides its own folder.",
)
@click.option("--order", metavar="VARIABLES", help="Sort by these, as in Price or -Stars,Price.")
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="Only the first N answers.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    default=LEAST_SIMILAR,
    show_default=True,
    metavar="SCORE",
    help="From which two texts are similar.",
)
@click.option(
    "--delay",
    type=click.FloatRange(min=0),
    default=Manners.delay,
    show_default=True,
    metavar="SECONDS",
    help="The least time between requests to one host.",
)
@click.option(
    "--max-requests",
    type=click.IntRange(min=0),
    default=MOST_REQUESTS,
    show_default=True,
    metavar="N",
    help="A source that would take the run past these is not asked.",
)
@robots_option
@format_options
@fetching_options
def command(
    sources: str | None,
    goal: str | None,
    only_plan: bool,
    describe: str | None,
    allow: tuple[Path, ...],
    order: str | None,
    top: int | None,
    threshold: float,
    delay: float,
    max_requests: int,
    ignore_robots: bool,
    output: str | None,
    format: str | None,
    reading: ReadOptions,
) -> None:
    """Answer a goal from the files and live sites that a sources file describes.

    \b
    ilpwrap query shops.pl 'book(_B), title(_B, Title), price(_B, Price), Price < 10'
    ilpwrap query shops.pl --describe new.csv >> shops.pl
    """
    if describe:
        from ilpwrap.mediate.query.describing import describe as drafted

        if goal or output:
            raise click.UsageError("--describe takes no goal and no -o. It prints its draft.")
        file = Path(sources or "sources.pl")
        known = read_catalogue(file, allow) if sources and file.exists() else Catalogue()
        emit("\n" + drafted(known, Path(describe), file.parent, reading.encoding))
        return
    if not (sources and goal):
        raise click.UsageError("Give a sources file and a goal, or --describe.")
    collect_rarely()
    catalogue = read_catalogue(Path(sources), allow)
    files = (str(file_and_table(source.path)[0]) for source in catalogue.sources)
    if output and Path(output).is_file() and is_input(Path(output), files):
        raise click.UsageError(f"-o would replace {output}, which is a source. Name another file.")
    planning = plan(catalogue, catalogue.goal(goal))
    if only_plan:
        emit(f"{planning}\n")
        return
    manners = Manners(delay, robots=not ignore_robots)
    with Reader(catalogue.sources, reading, manners, max_requests) as reader:
        answers = answer(planning, reader, threshold, comma_separated([order or ""]), top)
    write_rows(answers.schema, answers.fitted(), output, format)
    hint = " No source can answer this goal; --plan says why." * (not planning.plans)
    say(f"{plural(len(answers.records), 'answer')}.{hint}")
    for line in (*reader.doubts(), *reader.problems):
        say(line)
    raise SystemExit(bool(reader.problems))
