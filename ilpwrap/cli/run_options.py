"""The options that `extract` and `crawl` share. `api/options.py` says what they mean."""

from __future__ import annotations

from pathlib import Path

import click

from ilpwrap.api.options import MOST_AT_ONCE
from ilpwrap.cli.gate import FILE, file_option
from ilpwrap.cli.page_options import together
from ilpwrap.cli.table_output import format_options
from ilpwrap.crawling.manners import Manners

output_options = together(
    format_options,
    click.option("--append", is_flag=True, help="Add only the records that the file lacks."),
    click.option(
        "--update", is_flag=True, help="Replace the records that changed, and add new ones."
    ),
    click.option(
        "--history", is_flag=True, help="Add a row for each record that is new, changed or gone."
    ),
    click.option(
        "--key",
        multiple=True,
        metavar="FIELDS",
        help="The fields that identify a record for those three, with commas between.",
    ),
    click.option(
        "--watch",
        multiple=True,
        metavar="FIELDS",
        help="With --history or --update, only a change in these fields counts.",
    ),
    click.option(
        "--expect",
        multiple=True,
        metavar="TEXT",
        help="A page that lacks this text fails, as after a logout. May be repeated.",
    ),
    click.option(
        "--alert",
        multiple=True,
        metavar="CONDITION",
        help="Such as 'price drops 10%', 'price below 20', 'new' or 'gone'. May be repeated.",
    ),
    click.option(
        "--notify",
        multiple=True,
        metavar="URL",
        help="Send alerts and failures to this Apprise URL. May be repeated.",
    ),
    file_option(
        "--summary", type=FILE, metavar="FILE", help="Write what came of the run, as JSON."
    ),
)
robots_option = click.option("--ignore-robots", is_flag=True, help="Do not obey robots.txt.")
site_options = together(
    click.option(
        "--urls", multiple=True, metavar="FILE", help="Also read the URLs in this file, one a line."
    ),
    click.option(
        "--sitemap",
        multiple=True,
        metavar="URL",
        help="Also read the pages in this sitemap, or in those of this site. May be repeated.",
    ),
    click.option(
        "--match",
        metavar="PATTERN",
        help="Take only such URLs from a sitemap or a file, as in '/product/*'.",
    ),
    click.option(
        "--delay",
        type=click.FloatRange(min=0),
        metavar="SECONDS",
        help=f"The least time between requests to one host. By default {Manners.delay}, "
        "but none between the URLs that you type for extract.",
    ),
    click.option(
        "--concurrency",
        type=click.IntRange(1, MOST_AT_ONCE),
        default=1,
        show_default=True,
        metavar="N",
        help="Requests to one host at a time.",
    ),
    click.option(
        "--allow-host", multiple=True, metavar="HOST", help="Also follow links to this host."
    ),
    robots_option,
    click.option(
        "--save",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="FOLDER",
        help="Keep a copy of each fetched page here, to read offline.",
    ),
)
