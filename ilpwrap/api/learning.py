"""Making a wrapper, and keeping it up."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from ilpwrap.api.problems import warn
from ilpwrap.api.wrapper import FileName, Wrapper, as_wrapper
from ilpwrap.errors import IlpwrapError
from ilpwrap.labels.beside import labels_file
from ilpwrap.labels.label import Label
from ilpwrap.labels.reader import labels_from_python, read_labels
from ilpwrap.labels.schemas import read_schema
from ilpwrap.learner.doubts import assess
from ilpwrap.learner.pages import MOST_READ, sampled_sources
from ilpwrap.learner.pipeline import Options, learn_wrapper
from ilpwrap.sources.json_pages import is_json
from ilpwrap.sources.objects import PageLike, Pages, as_sources
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.page import Page
from ilpwrap.sources.source import read_each

if TYPE_CHECKING:
    from ilpwrap.infer.wanted import Inference

Data = Mapping[str, Any] | Sequence[Mapping[str, Any]]
Example = tuple[PageLike, Data] | tuple[PageLike, Data, Mapping[str, Any]]
# A wrapper stands for the labels that it was learned from.
Labels = Iterable[Example] | FileName | Wrapper


def learn(
    labels: Labels,
    pages: Pages = (),
    *,
    learner: str = "foil",
    parser: str = "html5",
    schema: FileName | None = None,
    background: FileName | None = None,
) -> Wrapper:
    """Learn a wrapper from (page, data) pairs, or from the path of a labels file.

    `pages` are other pages of the site, with no labels: they choose among the rules that fit.
    A field that cannot be learned gives a warning; when none can, a LabelError is raised.
    """
    options = Options(
        learner, parser=parser, schema=None if schema is None else read_schema(schema)
    )
    if background is not None:
        from ilpwrap.learner.knowledge import Knowledge

        options = replace(options, knowledge=Knowledge(background))
    given, problems = _labels(labels), list[str]()
    reading = ReadOptions().for_json(any(is_json(label.page.content) for label in given))
    learning = learn_wrapper(given, _sample(pages, reading, problems), options)
    warn((*problems, *learning.problems, *learning.notes))
    confidence, doubts = assess(learning)
    return Wrapper(learning.wrapper, confidence, doubts, given)


def discover(
    pages: Pages,
    *,
    kind: str | None = None,
    like: Labels | Sequence[Labels] = (),
    fields: str | Sequence[str] = (),
    schema: FileName | None = None,
    many: bool | None = None,
    learner: str = "foil",
    parser: str = "html5",
) -> Wrapper:
    """Find a wrapper for a site that has no labels.

    `kind` is "product", "article", "recipe" or "paper". `like` is the wrapper or the labels of
    another site, or a list of those, and the same fields are looked for. `fields`, such as
    ["title", "price:number"], or a `schema` file names them instead. With none of these, it
    proposes fields. `many` says whether a page lists many records.
    """
    from ilpwrap.infer.discover import MOST_GROUPED, discover_wrapper
    from ilpwrap.infer.meanings import wanted_schema
    from ilpwrap.infer.wanted import discover_fields

    declared = wanted_schema(kind, schema, fields if isinstance(fields, str) else ",".join(fields))
    others: Any = [like] if isinstance(like, str | PathLike | Wrapper) else list(like)
    if others and isinstance(others[0], tuple):  # the examples of one site
        others = [others]
    sites, problems = list(map(_labels, others)), list[str]()
    read = list(_sample(pages, ReadOptions(wanted="either"), problems, MOST_GROUPED))
    warn(problems)
    options = Options(learner, parser=parser)
    if sites or declared:
        return _placed(discover_fields(read, sites, declared, many, options))
    found = discover_wrapper(read, options, many=many)
    if len(found.groups) > 1:
        warn([f"The pages have {len(found.groups)} layouts. This is for {found.groups[0][0]}."])
    warn(found.problems)
    return Wrapper(found.learning.wrapper)


def repair(wrapper: Wrapper | FileName, pages: Pages, labels: Labels | None = None) -> Wrapper:
    """Find a wrapper's fields again on the pages of a changed site, and give a new wrapper.

    `labels` are those that the old one was learned from: by default its own, or those beside
    its file. A field that is not found stays empty, and gives a warning.
    """
    from ilpwrap.drift import repair as repairing

    old, problems = as_wrapper(wrapper), list[str]()
    loaded, given = old._loaded, _labels(old if labels is None else labels)
    reading = ReadOptions().for_json(loaded.reads_json)
    read = list(_sample(pages, reading, problems, repairing.MOST_NEW))
    warn(problems)
    return _placed(repairing.repair(loaded, given, read))


def _labels(given: Labels) -> Sequence[Label]:
    if isinstance(given, Wrapper):
        return given._learned_from()
    if isinstance(given, str | PathLike):
        return read_labels(labels_file(given))
    return labels_from_python(given)


def _sample(
    pages: Pages, reading: ReadOptions, problems: list[str], most: int = MOST_READ
) -> Iterator[Page]:
    """All of a list is read, so that its order does not matter. Of a folder, an even sample is."""
    sources = as_sources(pages, reading)
    chosen = sampled_sources(sources, most) if isinstance(pages, PathLike) else sources
    return read_each(chosen, problems.append, problems.append)


def _placed(found: Inference) -> Wrapper:
    from ilpwrap.infer.report import told

    unsettled = [each for each in found.findings if each.is_unsettled]
    failures = [" ".join(map(str.strip, told(each))) for each in unsettled]
    if found.wrapper is None:
        raise IlpwrapError(
            "\n".join(["no main field could be placed.", *found.problems, *failures])
        )
    warn((*found.problems, *failures))
    sure = {e.path: e.ranking.confidence for e in found.findings if e.ranking and not e.failure}
    return Wrapper(found.wrapper, sure, labels=found.labels)
