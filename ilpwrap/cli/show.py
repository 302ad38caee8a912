"""`ilpwrap show`: a wrapper's rules as Prolog, English and XPath."""

from __future__ import annotations

import click
from rich.syntax import Syntax
from rich.text import Text

from ilpwrap.cli.terminal import console, harmless, say
from ilpwrap.cli.wrapper_options import wrapper_argument
from ilpwrap.logic.reader import read_file
from ilpwrap.wrapper.inspect.overview import ShownClause, overview
from ilpwrap.wrapper.program import Program

HIGHLIGHTER = Syntax("", "prolog", theme="ansi_dark", background_color="default")


@click.command("show")
@wrapper_argument
@click.option("--alternatives", is_flag=True, help="Also show the runners-up, and the scores.")
def command(wrapper_file: str, alternatives: bool) -> None:
    """Show a wrapper's rules as Prolog, English and XPath."""
    program = Program(read_file(wrapper_file), wrapper_file)
    lines = []
    for section in overview(program, alternatives):
        lines += [Text(), Text(harmless(section.title), "bold")]
        lines += [line for rule in section.rules for line in rule_lines(rule)]
        if not section.rules:
            lines.append(Text("  no clause, so it is always empty", "red"))
    console(stderr=False).print(Text("\n").join(lines[1:]), soft_wrap=True)
    if alternatives and not program.facts("alternative"):
        say(f"{wrapper_file} holds no alternatives.")


def rule_lines(rule: ShownClause) -> list[Text]:
    lines = []
    if rule.title:
        title = harmless(f"  {rule.title}, line {rule.line}: ")
        lines.append(Text.assemble((title, "dim"), harmless(rule.english)))
    lines += [Text("    ") + line for line in HIGHLIGHTER.highlight(harmless(rule.prolog)).split()]
    for name, detail in (("XPath", rule.xpath), ("score", rule.score)):
        if detail:
            lines.append(Text.assemble((f"    {name}: ", "dim"), harmless(detail)))
    return lines
