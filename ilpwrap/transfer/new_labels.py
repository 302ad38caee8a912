"""Keeping the labels that a repair made, for the user to correct and for the next repair."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from ilpwrap.labels.label import Label
from ilpwrap.labels.writer import write_labels
from ilpwrap.sources.page import Page
from ilpwrap.sources.snapshots import save_page


def free_labels_path(wrapper: Path) -> Path:
    """Beside the new wrapper. A file that is there may hold the user's work, and stays."""
    names = (f"{wrapper.stem}.labels{f'-{n}' * (n > 1)}.jsonl" for n in count(1))
    return next(path for path in map(wrapper.with_name, names) if not path.exists())


def as_file(page: Page, labels: Path) -> Page:
    """A page from a URL or an archive is saved beside the labels."""
    if page.name != page.url and Path(page.name).is_file():
        return page
    saved = save_page(page, labels.parent / "pages")
    return Page(str(saved), saved.read_bytes(), page.url)


def save_labels(labels: Sequence[Label], path: Path) -> None:
    write_labels(path, [replace(label, page=as_file(label.page, path)) for label in labels])
