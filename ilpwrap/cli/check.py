"""`ilpwrap check`."""

from __future__ import annotations

import json
from dataclasses import asdict

import click

from ilpwrap.cli.page_options import readable, reading_options
from ilpwrap.cli.terminal import harmless, print_table, say, status
from ilpwrap.drift.check import Report, check
from ilpwrap.errors import IlpwrapError
from ilpwrap.sources.locations import find_pages
from ilpwrap.sources.options import ReadOptions
from ilpwrap.wrapper.loaded import load_wrapper

MOST_PROBLEMS = 5


@click.command("check")
@click.argument("wrapper_file", metavar="WRAPPER")
@click.argument("pages", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@reading_options
def command(wrapper_file: str, pages: tuple[str, ...], as_json: bool, reading: ReadOptions) -> None:
    """Say, field by field, whether a wrapper still fits its site. Exits with 1 if it does not."""
    wrapper, unread = load_wrapper(wrapper_file), list[str]()
    with status() as progress:
        progress("checking the pages")
        sources = find_pages(pages, reading.for_json(wrapper.reads_json))
        report = check(wrapper, readable(sources, unread))
    if not report.pages:
        raise IlpwrapError("\n".join([*unread, "there is no page to check."]))
    report.problems.extend(unread)
    if as_json:
        print(json.dumps(asdict(report), indent=2))
    else:
        print_report(report)
    for problem in report.problems[:MOST_PROBLEMS]:
        say(problem)
    if len(report.problems) > MOST_PROBLEMS:
        say(f"... and {len(report.problems) - MOST_PROBLEMS:,} more. --json lists them all.")
    if report.drifted:
        say("The site has drifted. `ilpwrap repair` can find the fields again.")
    else:
        say("No drift.")
    raise SystemExit(report.drifted or bool(report.problems))


def print_report(report: Report) -> None:
    rows = [
        (each.field, each.verdict, *("{}/{}".format(*n) for n in (each.filled, each.filled_before)))
        for each in report.fields
    ]
    print_table(("field", "verdict", "pages filled", "when learned"), rows, stderr=False)
    for each in report.fields:
        if each.examples:
            print(harmless(f"\n{each.field}, on {each.pages_affected} of {report.pages} pages:"))
        for example in each.examples:
            print(harmless("  " + ": ".join(filter(None, example.values()))))
    if report.template < 1:
        print(f"\nThe most changed page has {report.template:.0%} of the site's template.")
