"""`ilpwrap crawl`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ilpwrap.cli.delivery import deliver
from ilpwrap.cli.destination import Destination, output_options
from ilpwrap.cli.page_options import fetching_options
from ilpwrap.cli.site_options import Sites, site_options
from ilpwrap.cli.terminal import say
from ilpwrap.cli.watch_options import Watching, watch_options
from ilpwrap.cli.wrapper_options import caution_options, wrapper_option
from ilpwrap.files import is_stream
from ilpwrap.schema import DOUBTS
from ilpwrap.sources.content import is_url
from ilpwrap.sources.links import absolute_url
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.redaction import redact, without_userinfo
from ilpwrap.wording import plural
from ilpwrap.wrapper.caution import Caution
from ilpwrap.wrapper.expected import missing_share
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
@click.argument("addresses", metavar="WRAPPER [URL]...", nargs=-1)
@wrapper_option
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
    metavar="FIELD=WRAPPER",
    help="Read the page behind this field with this wrapper, into the record. May be repeated.",
)
@output_options
@watch_options
@caution_options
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
@fetching_options
@site_options
def command(
    addresses: tuple[str, ...],
    wrapper_file: str | None,
    next_: tuple[str, ...],
    follow: dict[str, str],
    output: Destination,
    watching: Watching,
    caution: Caution,
    until_seen: bool,
    resume: bool,
    depth_first: bool,
    max_depth: int | None,
    max_pages: int | None,
    sites: Sites,
    reading: ReadOptions,
) -> None:
    """Extract a live site, following its next links and each record's detail page.

    \b
    ilpwrap crawl list.pl https://example.com/books --follow link=book.pl -o books.csv
    ilpwrap crawl list.pl 'https://example.com/?p={1..50}' -o all.db --history --key link
    ilpwrap crawl book.pl --sitemap https://example.com --match '/book/*' -o books.csv
    """
    from ilpwrap.crawl.route import Route
    from ilpwrap.crawl.site import open_site
    from ilpwrap.crawl.walk import Reach
    from ilpwrap.crawl.walk_log import WalkLog
    from ilpwrap.crawl.walks import Walks

    if wrapper_file is None:
        if not addresses or is_url(addresses[0]):
            raise click.UsageError("Name the listings' wrapper first, as in: crawl list.pl URL")
        wrapper_file, addresses = addresses[0], addresses[1:]
    if not (addresses or sites.has_starts):
        raise click.UsageError("Give a URL to start from, or --urls or --sitemap.")
    starts, typed = sites.starts(addresses)
    typed_starts = [start for url in typed for start in starts.of(url)]
    route = Route(
        load_wrapper(wrapper_file, caution=caution),
        next_,
        {name: load_wrapper(file, caution=caution) for name, file in follow.items()},
        compares=output.compares,
        expected=watching.expected,
    )
    needs_rendering = any(tally.wrapper.needs_rendering for tally in route.tallies.values())
    reading = reading.rendering(needs_rendering).awaiting(
        partial(missing_share, route.tally.wrapper)
    )
    renders = bool(reading.fetch.render)
    given = [
        start._replace(url=whole_address(start.url, renders))
        for start in (*typed_starts, *starts.listed)
    ]
    if until_seen and not (output.key and output.mode == "append"):
        raise click.UsageError("--until-seen needs --append and --key, to tell what is new.")
    named = [*(start.url for start in given[: len(typed_starts)]), *starts.typed_sitemaps]
    reach = Reach(depth_first, max_depth, max_pages, until_seen, appending=bool(output.key))
    log = None
    if output.compares and output.path:
        urls = [start.url for start in given] if route.next and not starts.sitemaps else None
        log = WalkLog(output.path, starts=urls, resumed=resume)
    with (
        store_beside(output.path, resume, reading) as store,
        open_site(
            named, store, sites.manners, reading, listed=starts.urls_in_files, log=log
        ) as site,
    ):
        bare = (start._replace(url=without_userinfo(start.url)) for start in given)
        walk = Walks(chain(bare, starts.mapped(site)), route, site, reach)
        status = deliver(
            walk.results,
            route.tallies,
            output,
            route.schema,
            (DOUBTS, "_page") if route.shows_doubts else ("_page",),
            reached_all=walk.reached_all,
            log=log,
            watching=watching,
        )
        for note in starts.notes():
            say(note)
        if store.unchanged:
            say(f"{plural(store.unchanged, 'page')} had not changed since the last crawl.")
        if walk.reasons:
            say(stopped := f"Stopped because {', and '.join(walk.reasons)}.")
            if watching.report and walk.incomplete:
                watching.report.add_failure(stopped)
        store.needed = walk.unfinished
        store.leave(walk.gaps)
    raise SystemExit(status or int(walk.incomplete))


def whole_address(url: str, renders: bool) -> str:
    if not is_url(url) or not (
        whole := absolute_url(url if renders else url.partition("#")[0], None)
    ):
        raise click.UsageError(
            f"{redact(url)} must be a whole address, starting with https:// or http://. "
            "For a file of URLs, use --urls."
        )
    return whole


@contextmanager
def store_beside(output: Path | None, resume: bool, reading: ReadOptions) -> Iterator[PageStore]:
    from ilpwrap.crawl.store import PageStore

    path = None if output is None or is_stream(output) else Path(f"{output}.crawl")
    if resume and path is None:
        raise click.UsageError("--resume needs the -o FILE of the crawl that was cut short.")
    # What a script draws may change while its page does not. And an unchanged page is not saved.
    is_conditional = not (reading.fetch.render or reading.fetch.save)
    store = PageStore(
        path, resume=resume, reading=(reading.encoding or "") if is_conditional else None
    )
    if resume != store.could_resume:
        reason = "there is no crawl to resume in" if resume else "only --resume uses the pages in"
        say(f"Starting afresh: {reason} {path}.")
    try:
        yield store
    finally:
        if store.close():
            say(f"The pages so far are in {path}. Add --resume to go on without fetching them.")
