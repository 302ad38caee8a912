"""What `discover --like` and `repair` write and say, once the fields have been looked for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ilpwrap.cli.backups import write_with_backup
from ilpwrap.cli.terminal import say
from ilpwrap.errors import IlpwrapError
from ilpwrap.transfer.new_labels import free_labels_path, save_labels
from ilpwrap.transfer.relearning import Transfer
from ilpwrap.transfer.report import command_line, told

MOST_NAMED = 4  # arguments that the suggested command repeats


def deliver_findings(found: Transfer, pages: Sequence[str], output: Path) -> bool:
    """Returns whether anything is left for the user to settle."""
    new_labels = free_labels_path(output)
    if found.wrapper:
        write_with_backup(output, str(found.wrapper))
        save_labels(found.labels, new_labels)
    for line in (*found.problems, *(line for each in found.findings for line in told(each))):
        say(line)
    if found.wrapper:
        say(f"Wrote {output}, and the labels that it was learned from to {new_labels}.")
    if empty := [each for each in found.findings if each.failure]:
        names = ", ".join(".".join(each.path) for each in empty)
        shown = pages if len(pages) <= MOST_NAMED else sorted({each.page.name for each in empty})
        options = ("-o", new_labels, "--wrapper", output.with_suffix(".pl"))
        say(f"To settle {names}: " + command_line("label", *shown, *options))
    if not found.wrapper:
        raise IlpwrapError("no field could be placed, so nothing was written.")
    return bool(empty or found.problems)
