"""Learning, for Python programs."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from os import PathLike
from typing import Any

from ilpwrap.errors import IlpwrapWarning
from ilpwrap.runtime.wrapper import Wrapper, as_page


def learn(
    labels: Iterable[Any] | str | PathLike[str],
    pages: Iterable[Any] = (),
    *,
    learner: str = "foil",
    parser: str = "html5",
    schema: str | PathLike[str] | None = None,
    background: str | PathLike[str] | None = None,
) -> Wrapper:
    """Learn a wrapper from (page, data) pairs, or from the path of a labels file.

    A page is HTML as bytes or text, a path, or an HTTP response. `pages` are other pages of the
    site, with no labels: the rules are ranked on them. A field that cannot be learned gives an
    IlpwrapWarning; when none can, an IlpwrapError is raised.
    """
    from ilpwrap.labels.reading import labels_from_python, read_labels
    from ilpwrap.labels.schemas import read_schema
    from ilpwrap.learning.knowledge import Knowledge
    from ilpwrap.learning.pipeline import Options, learn_wrapper

    if isinstance(pages, str | bytes | PathLike):
        raise TypeError("pages must be a list of pages, such as [html] or folder.iterdir()")
    is_file = isinstance(labels, str | PathLike)
    learning = learn_wrapper(
        read_labels(labels) if is_file else labels_from_python(labels),  # type: ignore[arg-type]
        (as_page(page, name=f"pages[{number}]") for number, page in enumerate(pages)),
        Options(
            learner,
            parser=parser,
            schema=None if schema is None else read_schema(schema),
            knowledge=None if background is None else Knowledge(background),
        ),
    )
    for message in (*learning.problems, *learning.notes):
        warnings.warn(message, IlpwrapWarning, stacklevel=2)
    return learning.wrapper
