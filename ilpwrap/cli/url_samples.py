"""URLs that are to be learned from: saved as files, with more pages of the same layout."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from ilpwrap.cli.terminal import harmless, say, status
from ilpwrap.errors import PageError
from ilpwrap.sources.content import is_url
from ilpwrap.sources.locations import find_pages, read_page
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.page import Page
from ilpwrap.sources.redaction import redact, without_userinfo
from ilpwrap.sources.snapshots import save_page
from ilpwrap.sources.url_lists import numbered

OFFERED = 10

sample_option = click.option(
    "--sample",
    type=click.IntRange(min=0),
    metavar="N",
    help="Given one URL, fetch N more pages of its layout without asking.",
)


def saved_locally(
    names: Sequence[str],
    folder: Path,
    reading: ReadOptions,
    sample: int | None,
    reuse: bool = False,
) -> list[str]:
    """The names, with each URL replaced by its copy in `folder`, and then those of any sample.

    With `reuse`, a URL that has a copy is not fetched again, and the other copies are its sample.
    """
    if not any(map(is_url, names)):
        return list(names)
    names = [each for name in names for each in (numbered(name) if is_url(name) else [name])]
    # An earlier copy may be the empty shell for which --render is now given.
    copies = saved_copies(folder) if reuse and not reading.fetch.render else {}
    fetched: dict[str, Page] = {}
    paths: dict[str, str] = {}
    for url in dict.fromkeys(filter(is_url, names)):
        # A copy's address lacks any token, which may be all that tells two pages apart.
        if copy := copies.get(without_userinfo(url)):
            paths[url] = copy
        else:
            fetched[url] = read_page(url, encoding=reading.encoding, fetch=reading.fetch)
            paths[url] = str(save_page(fetched[url], folder))
    found = [paths.get(name, name) for name in names]
    others = [path for path in copies.values() if path not in found]
    if len(names) == 1 and (wanted := wanted_more(sample, len(others), redact(url))) > 0:
        page = fetched.get(url) or read_page(found[0])
        found += fetch_sample(page, url, wanted, folder, reading)
    return list(dict.fromkeys([*found, *others]))


def saved_copies(folder: Path) -> dict[str, str]:
    copies = {}
    for source in find_pages([str(folder)]) if folder.is_dir() else ():
        with suppress(PageError):
            copies[source.read().url or source.name] = source.name
    return copies


def wanted_more(sample: int | None, saved: int, url: str) -> int:
    if sample is not None or saved:
        return sample if sample and sample > saved else 0
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        say(f"To test the rules on more pages of this site, add --sample {OFFERED}.")
        return 0
    offer = harmless(f"Fetch up to {OFFERED} more pages like {url}, to test the rules on?")
    return OFFERED * click.confirm(offer, default=True, err=True)


def fetch_sample(page: Page, url: str, count: int, folder: Path, reading: ReadOptions) -> list[str]:
    from ilpwrap.crawling.samples import sample_pages

    paths: list[str] = []
    with status() as progress:
        progress("looking for pages of the same layout")
        try:
            for other in sample_pages(page, count, reading, url):
                paths.append(str(save_page(other, folder)))
                progress(f"{len(paths)} of {count}: {other.name}")
        except PageError as error:
            say(str(error))
    say(f"Saved {len(paths)} more of the same layout in {folder}.")
    return paths
