"""What is kept beside a wrapper: the labels that it was learned from, and copies of their pages."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, filterfalse, takewhile
from pathlib import Path

from ilpwrap.errors import LabelError
from ilpwrap.files import is_stream
from ilpwrap.labels.label import Label
from ilpwrap.sources.page import Page
from ilpwrap.sources.snapshots import save_page


def pages_folder(file: Path) -> Path:
    """For a wrapper, or for labels."""
    return file.with_name(f"{file.stem.partition('.labels')[0]}-pages")


def _labels_paths(wrapper: Path) -> Iterator[Path]:
    for number in count(1):
        yield wrapper.with_name(f"{wrapper.stem}.labels{f'-{number}' * (number > 1)}.jsonl")


def free_labels_path(wrapper: Path) -> Path:
    """A file that is there may hold the user's work, and stays."""
    return next(filterfalse(os.path.lexists, _labels_paths(wrapper)))


def latest_labels_path(wrapper: Path) -> Path | None:
    return next(reversed(list(takewhile(os.path.lexists, _labels_paths(wrapper)))), None)


def labels_file(name: str | os.PathLike[str]) -> Path:
    """A wrapper stands for the labels beside it."""
    if (path := Path(name)).suffix != ".pl":
        return path
    if latest := latest_labels_path(path):
        return latest
    raise LabelError(
        f"{path}: there is no {free_labels_path(path).name} beside it. "
        "Name the labels that it was learned from."
    )


def as_file(page: Page, labels: Path) -> Page:
    """A label names its page by path, so one from a URL, a WARC file or a pipe is copied."""
    is_file = os.path.isfile(page.name) and not is_stream(Path(page.name))  # noqa: PTH113 (a long URL)
    if is_file or ".zip!" in page.name.lower():
        return page
    # The copy states its own encoding.
    return Page(str(save_page(page, pages_folder(labels))), page.content, page.url)


def with_files(labels: Iterable[Label], path: Path) -> list[Label]:
    return [replace(label, page=as_file(label.page, path)) for label in labels]
