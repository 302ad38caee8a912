"""What a page repeats: siblings of one kind, alone or as the starts of runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice, pairwise

from turbohtml import Element

from ilpwrap.page.embedded import json_children
from ilpwrap.page.nodes import Json, Node, Scope
from ilpwrap.page.paths import path_of, plain_step, tag_of
from ilpwrap.page.survey import Part, Survey, SurveyScope, is_preformatted
from ilpwrap.page.texts import HEADINGS
from ilpwrap.page.tree import classes, inside, text_inside


def repeats(scopes: Sequence[SurveyScope]) -> list[list[SurveyScope]]:
    """Each way to cut these pages or records into a list. One list may go on over all of them."""
    found: dict[Hashable, list[SurveyScope]] = defaultdict(list)
    repeating: set[Hashable] = set()
    for scope in scopes:
        for place, siblings in sibling_rows(scope):
            for key, records in repeated(scope.survey, siblings):
                found[place, key] += records
                if len(records) > 1:
                    repeating.add((place, key))
    return list({tuple(each): each for key, each in found.items() if key in repeating}.values())


def sibling_rows(scope: SurveyScope) -> Iterator[tuple[Hashable, Sequence[Part]]]:
    if len(scope.parts) > 1:
        yield (), scope.parts[1:]
    depth, pending = len(scope.parts[0].path), list(reversed(scope.parts))
    while pending:
        part = pending.pop()
        if part.end - part.start > 1:
            path = part.path[depth:]
            yield (
                (*map(tag_of, path[:-2]), *(s.partition(":")[0] for s in path[-2:])),
                part.children,
            )
            pending += reversed(part.children)


def repeated(
    survey: Survey, siblings: Sequence[Part]
) -> Iterator[tuple[Hashable, list[SurveyScope]]]:
    """Each kind of sibling may be the records, or what starts them."""
    kinds: dict[tuple[str, bool], list[int]] = defaultdict(list)
    for at, part in enumerate(siblings):
        step = part.path[-1]
        if part.end > part.start:
            kinds[tag_of(step), False].append(at)
            kinds[kind_of(part), True].append(at)
            if at == 0 or tag_of(siblings[at - 1].path[-1]) in ("br", "hr"):
                kinds["line " + tag_of(step), False].append(at)
    for key, places in kinds.items():
        if key[0] != "#text" or is_preformatted(siblings[0]):
            yield (key, "alone"), [SurveyScope(survey, (siblings[at],)) for at in places]
        if len(places) > 1 or key[0] in HEADINGS:
            longest = max((b - a for a, b in pairwise(places)), default=len(siblings))
            ends = [*places[1:], places[-1] + longest]
            runs = [
                SurveyScope(survey, tuple(siblings[a:b])) for a, b in zip(places, ends, strict=True)
            ]
            if 2 * sum(run.end > run.parts[0].end for run in runs) > len(runs):
                yield (key, "run"), runs


def kind_of(part: Part) -> str:
    """Rows of one table differ by their cells."""
    step = part.path[-1].partition(":")[0]
    if step != "tr":
        return step
    first = part.children[0].node if part.children else None
    return f"tr {len(part.children)} {getattr(first, 'tag', '')}"


def structure(node: Node) -> set[Hashable]:
    """The tags and classes in a node, or the keys of a JSON object."""
    if isinstance(node, Json):
        return {child.key for child in json_children(node)}
    if type(node) is not Element:
        return set()
    found: set[Hashable] = set()
    for inner in islice(node.iter_elements(), 300):
        found.add((inner.tag,))
        found.update(classes(inner))
    return found


def look_alikes(node: Node, within: Scope) -> Iterator[Node]:
    """What has the node's path and most of its structure, the node itself included."""
    if isinstance(node, Json):
        yield from [node] if node.index is None else [node, node]  # an item of a list has company
        return
    path, own = path_of(node), structure(node)
    others: Sequence[Node] = inside(within) if type(node) is Element else text_inside(within)
    for other in others:
        if plain_step(other) == path[0] and path_of(other) == path:
            theirs = structure(other)
            if len(own & theirs) >= 0.6 * len(own | theirs):
                yield other
