"""The questions of `join --ask`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ilpwrap.cli.terminal import say, typed_lines
from ilpwrap.mediate.tables import Table
from ilpwrap.wording import plural, shortened
from ilpwrap.writers import open_writer

if TYPE_CHECKING:
    from ilpwrap.mediate.join.grouping import Pair
    from ilpwrap.mediate.join.joining import Join

QUESTIONS = 12
SHOWN_COLUMNS = 8
SHOWN_CHARACTERS = 150


def ask_about_pairs(join: Join, file: Path) -> None:
    """Ask about each pair in the light of the earlier answers. Each is saved as it is given."""
    examples, lines = join.examples, typed_lines()
    before = len(examples.table.records)
    passed: list[tuple[int, int]] = []
    for number in range(1, QUESTIONS + 1):
        if (pair := join.matcher.question(examples.answers, passed)) is None:
            say("No other pair is in doubt.")
            break
        say(f"{number} of {QUESTIONS}. Are these the same? y, n, s to skip, or q to stop.")
        show_rows(join, pair)
        if (reply := next_reply(lines)) == "q":
            break
        if reply == "s":
            passed.append(pair[:2])
            continue
        examples.add(pair.left, pair.right, reply == "y")
        with open_writer(file, None, examples.table.schema, extra=()) as writer:
            writer.write(examples.table.fitted())
    if added := len(examples.table.records) - before:
        say(f"Added {plural(added, 'answer')} to {file}. Give it as --examples in later runs.")


def show_rows(join: Join, pair: Pair) -> None:
    for side, row in enumerate(pair[:2]):
        table = join.tables[-side]
        one = Table(table.name, [table.records[row]])
        names = [(ours, theirs)[side] for ours, theirs, _ in join.matcher.columns[:SHOWN_COLUMNS]]
        cells = (" ".join(one.texts(table.column(name))[0].split()) for name in names)
        shown = "  |  ".join(shortened(cell, SHOWN_CHARACTERS) for cell in cells)
        say(f"  {join.examples.finders[side].ids[row]}: {shown}")


def next_reply(lines: Iterator[str]) -> str:
    """Return y, n, s or q. The end of the input is q."""
    for line in lines:
        if (word := line.strip().lower()) in ("y", "yes", "n", "no", "s", "skip", "q", "quit"):
            return word[0]
        say("Type y, n, s or q.")
    return "q"
