"""`ilpwrap extract`."""

from __future__ import annotations

from typing import Any

import click

from ilpwrap.api.extracting import extract_places
from ilpwrap.cli.audience import run_job
from ilpwrap.cli.page_options import base_url_option, fetch_options
from ilpwrap.cli.run_options import output_options, site_options
from ilpwrap.cli.wrapper_options import caution_options, engine_option, wrapper_argument
from ilpwrap.wrapper.caution import Caution


@click.command("extract")
@wrapper_argument
@click.argument("pages", nargs=-1)
@output_options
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
@base_url_option
@fetch_options
@site_options
def command(
    wrapper_file: str,
    pages: tuple[str, ...],
    jobs: int | None,
    caution: Caution,
    whole_page: bool,
    engine: str,
    scheduler: str | None,
    resume: bool,
    **options: Any,
) -> None:
    """Extract the records of pages: files, folders, globs, archives or URLs.

    WRAPPER may be a folder of wrappers. Each page then goes to that of its site.

    \b
    ilpwrap extract books.pl saved/ -o books.csv
    ilpwrap extract books.pl saved/ -o books.db --append --key isbn
    ilpwrap extract shops/ saved/ -o all.db
    ilpwrap extract books.pl --urls watched.txt -o prices.csv --history --key isbn
    """
    run_job(
        options,
        lambda job: extract_places(
            job, wrapper_file, pages, jobs, engine, whole_page, caution, scheduler, resume
        ),
    )
