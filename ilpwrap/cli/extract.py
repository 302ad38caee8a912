"""`ilpwrap extract`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from ilpwrap.batch.inputs import count_pages
from ilpwrap.batch.runner import read_all
from ilpwrap.batch.tally import Tally, alarms_of
from ilpwrap.cli.output import Destination, deliver, output_options, sum_up
from ilpwrap.cli.page_options import reading_options
from ilpwrap.cli.progress import Progress
from ilpwrap.cli.terminal import say
from ilpwrap.sources.locations import find_pages
from ilpwrap.sources.options import ReadOptions
from ilpwrap.wrapper.engine.choice import ENGINES
from ilpwrap.wrapper.loaded import LoadedWrapper, load_wrapper
from ilpwrap.wrapper.router import SITE, Router, load_router
from ilpwrap.wrapper.strict import DOUBTS, StrictWrapper
from ilpwrap.writers import FORMATS


@click.command("extract")
@click.argument("wrapper_file", metavar="WRAPPER")
@click.argument("pages", nargs=-1, required=True)
@output_options
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many processes read pages. By default all cores, if the batch is big enough.",
)
@click.option(
    "--strict",
    is_flag=True,
    help="Give null for a value that a witness disputes, with the reason in _doubts.",
)
@click.option(
    "--whole-page",
    is_flag=True,
    expose_value=False,
    help="Changes nothing: every page is parsed whole.",
)
@click.option("--engine", type=click.Choice(ENGINES), default=ENGINES[0], show_default=True)
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on this Dask cluster, which writes part files into the folder that -o names.",
)
@click.option("--resume", is_flag=True, help="Go on with a cluster's run that was cut short.")
@reading_options
def command(
    wrapper_file: str,
    pages: tuple[str, ...],
    output: Destination,
    jobs: int | None,
    strict: bool,
    engine: str,
    scheduler: str | None,
    resume: bool,
    reading: ReadOptions,
) -> None:
    """Extract the records of pages: files, folders, globs, archives or URLs.

    WRAPPER may be a folder of wrappers. Each page then goes to that of its site.

    \b
    ilpwrap extract books.pl saved/ -o books.csv
    ilpwrap extract books.pl saved/ -o books.db --append --key isbn
    ilpwrap extract shops/ saved/ -o all.db
    """
    if resume and not scheduler:
        raise click.UsageError("--resume needs --scheduler. On one machine, use --append --key.")
    if scheduler and (output.name is None or output.key or jobs):
        raise click.UsageError(
            "--scheduler needs -o FOLDER, and takes neither --append nor --jobs."
        )
    wrapper: LoadedWrapper | Router
    extra: tuple[str, ...] = (DOUBTS, "_page") if strict else ("_page",)
    if Path(wrapper_file).is_dir():
        wrapper, extra = load_router(Path(wrapper_file), engine, strict), (SITE, *extra)
        if wrapper.reads_json:
            reading = replace(reading, wanted="either")
    else:
        wrapper = load_wrapper(wrapper_file, engine=engine)
        wrapper = StrictWrapper(wrapper) if strict else wrapper
        reading = reading.for_json(wrapper.reads_json)
    tally = Tally(wrapper)
    if scheduler:
        raise SystemExit(on_cluster(scheduler, tally, pages, output, extra, reading, resume))
    sources = find_pages(pages, reading)
    status = deliver(
        lambda writer: read_all(sources, tally, jobs),
        {"": tally},
        output,
        wrapper.schema,
        extra,
        total=lambda: count_pages(pages, reading),
    )
    raise SystemExit(status)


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
