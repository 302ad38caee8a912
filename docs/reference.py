"""Writes reference.md from the commands and the Python interface. Run it after changing either."""

import inspect
import re
from pathlib import Path

import click

import ilpwrap
from ilpwrap.cli import COMMANDS, main
from ilpwrap.cli.page_options import reading_options
from ilpwrap.cli.study import study_options

PAGE = Path(__file__).with_suffix(".md")

INTRODUCTION = """\
# Reference

`python docs/reference.py` writes this page from the code. `ilpwrap COMMAND --help` says the same.
[Pages](pages.md) lists what `PAGES` can be, and [Labels](labels.md) what `LABELS`
can be.

## Exit status

Data goes to standard output, and all else to standard error.

| status | meaning | in Python |
|---|---|---|
| 0 | All went well. | |
| 1 | A page failed, a field was not learned or the site has drifted. | `IlpwrapWarning` |
| 2 | It could not run. | `IlpwrapError` |
| 130 | Ctrl-C. | `KeyboardInterrupt` |
"""
SHARED = {"learning": study_options, "reading": reading_options}
FUNCTIONS = (
    ilpwrap.learn,
    ilpwrap.load,
    ilpwrap.Wrapper.extract,
    ilpwrap.Wrapper.extract_many,
    ilpwrap.Wrapper.save,
)
RECORDS = """\
A record is a `dict` with every field of the schema. A text or a URL is a `str`, a number a
`Decimal` and a date a `datetime.date`. An absent field is `None`, or `[]` if it can have many.
`str(wrapper)` is the wrapper's Prolog. Threads can share a wrapper, and it pickles.
"""


def cell(text):
    return " ".join(text.split()).replace("|", "\\|")


def paragraph(text):
    """Click keeps the lines of a paragraph that starts with a backspace."""
    return f"```text\n{text[2:]}\n```" if text.startswith("\b") else text


def option_rows(command):
    context = click.Context(command)
    options = (each for each in command.params if isinstance(each, click.Option))
    records = (option.get_help_record(context) for option in options)
    return [f"| `{cell(option)}` | {cell(meaning)} |" for option, meaning in records]


def table(rows):
    return "\n".join(["| option | meaning |", "|---|---|", *rows]) if rows else ""


def joined(*parts):
    return "\n\n".join(filter(None, parts)) + "\n"


def section(name, command, shared):
    usage = " ".join(["ilpwrap", name, *command.collect_usage_pieces(click.Context(command))])
    about = map(paragraph, inspect.cleandoc(command.help).split("\n\n"))
    rows, links = option_rows(command), []
    for title, common in shared.items():
        if set(common) <= set(rows):
            rows = [row for row in rows if row not in common]
            links.append(f"[{title}](#options-for-{title})")
    also = links and f"It takes the options for {' and '.join(links)}."
    return joined(f"### {name}", f"`{usage}`", *about, table(rows), also)


def entry(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    arguments = re.sub(r"\bself, ", "", str(inspect.Signature(bare)))
    title, call = f"### ilpwrap.{function.__qualname__}", f"`{function.__name__}{arguments}`"
    return joined(title, call, inspect.getdoc(function))


def page():
    commands = {name: main.get_command(None, name) for name in COMMANDS}
    shared = {
        title: option_rows(click.command()(add(lambda: None))) for title, add in SHARED.items()
    }
    index = "".join(
        f"| [`{name}`](#{name}) | {cell(command.get_short_help_str(200))} |\n"
        for name, command in commands.items()
    )
    return "\n".join(
        [
            INTRODUCTION,
            f"## Commands\n\n| command | what it does |\n|---|---|\n{index}",
            *(section(name, command, shared) for name, command in commands.items()),
            *(joined(f"## Options for {title}", table(rows)) for title, rows in shared.items()),
            f"## Python\n\n{RECORDS}",
            *map(entry, FUNCTIONS),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
