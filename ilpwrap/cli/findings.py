"""What `discover --like` and `repair` write and say, once the fields have been looked for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ilpwrap.api.backups import write_with_backup
from ilpwrap.cli.advice import label_command, to_extract
from ilpwrap.cli.terminal import say
from ilpwrap.errors import IlpwrapError
from ilpwrap.infer.report import told
from ilpwrap.infer.wanted import Inference
from ilpwrap.labels.beside import free_labels_path, with_files
from ilpwrap.labels.writer import write_labels


def deliver_findings(found: Inference, pages: Sequence[str], output: Path) -> bool:
    """Returns whether anything is left for the user to settle."""
    new_labels = free_labels_path(output)
    if found.wrapper:
        write_with_backup(output, str(found.wrapper), say)
        write_labels(new_labels, with_files(found.labels, new_labels))
    for line in (*found.problems, *(line for each in found.findings for line in told(each))):
        say(line)
    if found.wrapper:
        say(f"Wrote {output}, and the labels that it was learned from to {new_labels}.")
    if empty := [each for each in found.findings if each.is_unsettled]:
        names = ", ".join(".".join(each.path) for each in empty)
        say(f"To settle {names}: {label_command(pages, new_labels, output)}")
    elif found.wrapper:
        say(to_extract(output, pages))
    if not found.wrapper:
        raise IlpwrapError("no main field could be placed, so nothing was written.")
    return bool(empty or found.problems)
