"""`ilpwrap extract`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ilpwrap.batch.inputs import count_pages
from ilpwrap.batch.runner import read_all
from ilpwrap.batch.tally import Tally, alarms_of
from ilpwrap.cli.delivery import deliver, sum_up
from ilpwrap.cli.destination import Destination, output_options
from ilpwrap.cli.page_options import reading_options
from ilpwrap.cli.progress import Progress
from ilpwrap.cli.site_options import Sites, site_options
from ilpwrap.cli.terminal import say
from ilpwrap.cli.watch_options import Watching, watch_options
from ilpwrap.cli.wrapper_options import caution_options, engine_option, wrapper_argument
from ilpwrap.schema import DOUBTS, SITE
from ilpwrap.sources.content import is_url
from ilpwrap.sources.locations import find_pages
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.source import Source
from ilpwrap.wrapper.caution import Caution
from ilpwrap.wrapper.expected import missing_share
from ilpwrap.wrapper.loaded import LoadedWrapper, load_wrapper
from ilpwrap.wrapper.router import Router, load_router
from ilpwrap.writers import FORMATS

if TYPE_CHECKING:
    from ilpwrap.crawl.walk_log import WalkLog


@click.command("extract")
@wrapper_argument
@click.argument("pages", nargs=-1)
@output_options
@watch_options
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many processes read pages. By default all cores, if the batch is big enough.",
)
@caution_options
@click.option(
    "--whole-page",
    is_flag=True,
    help="Parse all of each page, even the stretches that no rule needs.",
)
@engine_option
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on this Dask cluster, which writes part files into the folder that -o names.",
)
@click.option("--resume", is_flag=True, help="Go on with a cluster's run that was cut short.")
@reading_options
@site_options
def command(
    wrapper_file: str,
    pages: tuple[str, ...],
    output: Destination,
    watching: Watching,
    jobs: int | None,
    caution: Caution,
    whole_page: bool,
    engine: str,
    scheduler: str | None,
    resume: bool,
    sites: Sites,
    reading: ReadOptions,
) -> None:
    """Extract the records of pages: files, folders, globs, archives or URLs.

    WRAPPER may be a folder of wrappers. Each page then goes to that of its site.

    \b
    ilpwrap extract books.pl saved/ -o books.csv
    ilpwrap extract books.pl saved/ -o books.db --append --key isbn
    ilpwrap extract shops/ saved/ -o all.db
    ilpwrap extract books.pl --urls watched.txt -o prices.csv --history --key isbn
    """
    if not (pages or sites.has_starts):
        raise click.UsageError("Give PAGES, or --urls or --sitemap.")
    if scheduler and sites.has_starts:
        raise click.UsageError("--scheduler takes no --urls or --sitemap. Give the URLs as PAGES.")
    if resume and not scheduler:
        raise click.UsageError("--resume needs --scheduler. On one machine, use --append --key.")
    if scheduler and (output.name is None or output.key or jobs):
        raise click.UsageError("--scheduler needs -o FOLDER, and takes neither --key nor --jobs.")
    if scheduler and watching != Watching():
        raise click.UsageError("--scheduler takes no --expect, --notify or --summary.")
    wrapper: LoadedWrapper | Router
    extra: tuple[str, ...] = ("_page",) if caution == "usual" else (DOUBTS, "_page")
    if Path(wrapper_file).is_dir():
        wrapper, extra = (
            load_router(Path(wrapper_file), engine, caution, whole_page),
            (SITE, *extra),
        )
        if wrapper.reads_json:
            reading = replace(reading, wanted="either")
    else:
        wrapper = load_wrapper(wrapper_file, engine=engine, whole_page=whole_page, caution=caution)
        reading = reading.for_json(wrapper.reads_json)
    reading = reading.rendering(wrapper.needs_rendering).awaiting(partial(missing_share, wrapper))
    tally = Tally(wrapper, marks=output.compares, expected=watching.expected)
    if scheduler:
        raise SystemExit(on_cluster(scheduler, tally, pages, output, extra, reading, resume))
    is_live = sites.has_starts or any(map(is_url, pages))
    log = None
    if output.compares and output.path:
        from ilpwrap.crawl.walk_log import WalkLog

        log = WalkLog(output.path)
    with fetched(pages, sites, reading, log) if is_live else nullcontext() as live:
        sources = live or find_pages(pages, reading)
        results = read_all(sources, tally, jobs or (1 if is_live else None))
        status = deliver(
            lambda writer: log.believed(results, wrapper.schema) if log else results,
            {"": tally},
            output,
            wrapper.schema,
            extra,
            total=lambda: None if sites.has_starts else count_pages(pages, reading),
            reached_all=lambda: tally.is_whole,
            log=log,
            watching=watching,
        )
    raise SystemExit(status)


@contextmanager
def fetched(
    pages: Sequence[str], sites: Sites, reading: ReadOptions, log: WalkLog | None
) -> Iterator[Iterator[Source]]:
    from ilpwrap.crawl.ahead import fetched_ahead
    from ilpwrap.crawl.site import open_site
    from ilpwrap.crawl.starts import Start

    starts, pages = sites.starts(pages)
    typed = {name: starts.of(name) for name in pages if is_url(name)}
    named = [start.url for start in chain(*typed.values())] + starts.typed_sitemaps
    manners = (
        sites.manners if sites.is_paced or starts.are_many else replace(sites.manners, delay=0)
    )
    with open_site(named, None, manners, reading, listed=starts.urls_in_files, log=log) as site:
        given: Iterator[Start | Source] = chain.from_iterable(
            typed.get(name) or find_pages([name], reading) for name in pages
        )
        yield fetched_ahead(chain(given, starts.listed, starts.mapped(site)), site)
    for note in starts.notes():
        say(note)


def on_cluster(
    address: str,
    tally: Tally,
    pages: Sequence[str],
    output: Destination,
    extra: tuple[str, ...],
    reading: ReadOptions,
    resume: bool,
) -> int:
    import pickle

    from ilpwrap.batch.cluster import Job, connect, run_shares
    from ilpwrap.batch.folder import Folder

    folder, format = Folder(str(output.name)), output.format or "jsonl"
    if output.format is None and Path(folder.name).suffix[1:] in FORMATS:
        raise click.UsageError("With --scheduler, -o names a folder. Give the format by --format.")
    job = Job(pickle.dumps(tally.wrapper), folder, format, extra, reading)
    with connect(address) as client:
        settings = (str(tally.wrapper), format, extra, reading.encoding, reading.base_url)
        folder.plan(pages, reading, settings, resume=resume)
        with closing(run_shares(client, job, tally)) as shares, Progress([tally]) as progress:
            for messages in shares:
                for message in messages:
                    say(message)
                progress.update()
    return sum_up({"": tally}, alarms_of({"": tally}))
