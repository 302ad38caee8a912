"""`ilpwrap crawl`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ilpwrap.cli.output import Destination, deliver, output_options
from ilpwrap.cli.page_options import fetching_options
from ilpwrap.cli.terminal import say
from ilpwrap.files import is_stream
from ilpwrap.sources.content import is_url
from ilpwrap.sources.links import absolute_url
from ilpwrap.sources.options import FetchOptions, ReadOptions
from ilpwrap.sources.redaction import without_userinfo
from ilpwrap.wrapper.loaded import load_wrapper

if TYPE_CHECKING:
    from ilpwrap.crawl.store import PageStore


def field_and_wrapper(ctx: click.Context, param: object, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [each.partition("=") for each in given]
    if not all(field and file for field, _, file in pairs):
        raise click.BadParameter("name a link field and a wrapper, as in link=book.pl.")
    if len(follow := {field: file for field, _, file in pairs}) < len(pairs):
        raise click.BadParameter("give each link field one wrapper.")
    return follow


@click.command("crawl")
@click.argument("url")
@click.option(
    "-w", "--wrapper", "wrapper_file", required=True, metavar="W.pl", help="The listings' wrapper."
)
@click.option(
    "--next",
    "next_",
    multiple=True,
    metavar="FIELD",
    help="A field that links to more listings. By default the one named next. May be repeated.",
)
@click.option(
    "--follow",
    multiple=True,
    callback=field_and_wrapper,
    metavar="FIELD=W.pl",
    help="Read the page behind this field with this wrapper, into the record. May be repeated.",
)
@output_options
@click.option("--until-seen", is_flag=True, help="With --append, stop at a page with nothing new.")
@click.option("--resume", is_flag=True, help="Reuse the pages of a crawl that was cut short.")
@click.option("--depth-first", is_flag=True, help="By default the crawl is breadth first.")
@click.option(
    "--max-depth", type=click.IntRange(min=0), metavar="N", help="Go at most N next links from URL."
)
@click.option(
    "--max-pages",
    type=click.IntRange(min=1),
    metavar="N",
    help="Read at most N listings, each with its detail pages.",
)
@click.option(
    "--delay",
    type=click.FloatRange(min=0),
    default=FetchOptions().delay,
    show_default=True,
    metavar="SECONDS",
    help="The least time between requests to one host.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 16),
    default=1,
    show_default=True,
    metavar="N",
    help="Requests to one host at a time.",
)
@click.option("--allow-host", multiple=True, metavar="HOST", help="Also follow links to this host.")
@click.option("--ignore-robots", is_flag=True, help="Do not obey robots.txt.")
@fetching_options
def command(
    url: str,
    wrapper_file: str,
    next_: tuple[str, ...],
    follow: dict[str, str],
    output: Destination,
    until_seen: bool,
    resume: bool,
    depth_first: bool,
    max_depth: int | None,
    max_pages: int | None,
    delay: float,
    concurrency: int,
    allow_host: tuple[str, ...],
    ignore_robots: bool,
    reading: ReadOptions,
) -> None:
    """Extract a live site, following its next links and each record's detail page.

    \b
    ilpwrap crawl https://example.com/books -w list.pl --follow link=book.pl -o books.csv
    """
    from ilpwrap.crawl.route import Route
    from ilpwrap.crawl.site import Manners, open_site
    from ilpwrap.crawl.walk import Reach, Walk

    if not is_url(url) or not (start := absolute_url(url.partition("#")[0], None)):
        raise click.UsageError("URL must be a whole address, starting with https:// or http://.")
    if until_seen and not output.key:
        raise click.UsageError("--until-seen needs --append and --key, to tell what is new.")
    route = Route(
        load_wrapper(wrapper_file),
        next_,
        {name: load_wrapper(file) for name, file in follow.items()},
    )
    manners = Manners(delay, concurrency, not ignore_robots, allow_host)
    reach = Reach(depth_first, max_depth, max_pages, until_seen, appending=bool(output.key))
    with (
        store_beside(output.path, resume) as store,
        open_site(start, store, manners, reading) as site,
    ):
        walk = Walk(without_userinfo(start), route, site, reach)
        status = deliver(walk.results, route.tallies, output, route.schema)
        if walk.reasons:
            say(f"Stopped because {', and '.join(walk.reasons)}.")
        store.needed = walk.unfinished
        store.leave(walk.gaps)
    raise SystemExit(status or int(walk.incomplete))


@contextmanager
def store_beside(output: Path | None, resume: bool) -> Iterator[PageStore]:
    from ilpwrap.crawl.store import PageStore

    path = None if output is None or is_stream(output) else Path(f"{output}.crawl")
    if resume and path is None:
        raise click.UsageError("--resume needs the -o FILE of the crawl that was cut short.")
    if path and resume != path.exists():
        reason = "there is no" if resume else "only --resume uses the pages in"
        say(f"Starting afresh: {reason} {path}.")
    store = PageStore(path, resume=resume)
    try:
        yield store
    finally:
        if store.close():
            say(f"The pages so far are in {path}. Add --resume to go on without fetching them.")
