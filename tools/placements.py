"""Place a site's fields without its labels, and note what each option was worth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from choices import Choice

from ilpwrap.discovery.like import placed, studied
from ilpwrap.drift.repair import placed_again
from ilpwrap.evaluate.accuracy import Counts
from ilpwrap.evaluate.sites import first_label
from ilpwrap.labels.label import Label
from ilpwrap.labels.schemas import infer_schema
from ilpwrap.learner.pipeline import Options, learn_wrapper
from ilpwrap.page.equality import key_of
from ilpwrap.schema import values_at
from ilpwrap.transfer.options import Option
from ilpwrap.transfer.placement import Placement
from ilpwrap.transfer.relearning import NewPage

MOST_PAGES = 2
GONE = 0.03  # the weight of a made-up case, beside the real one
TRACES = ("named", "nearly the old", "an old", "the main heading")  # that would go with a field
NO_VALUE = 0.4  # the worth of leaving out a field that is there


def like_choices(site: Sequence[Label], others: Sequence[Sequence[Label]]) -> list[Choice]:
    """With the first page of each other site labelled or, with none, by the schema alone."""
    options = Options(schema=None if others else infer_schema(site))
    traces = studied([[first_label(other[0])] for other in others], options)
    news = placed(traces, [label.page for label in site[:3]], options, [])
    return [c for page in news[:MOST_PAGES] for c in judged(page, site, f"like {len(others)}")]


def repair_choices(before: Sequence[Label], after: Sequence[Label]) -> list[Choice]:
    """Once as it is, and once as if the new pages were of other items."""
    wrapper, found = learn_wrapper(before).wrapper, []
    for is_same in (True, False):
        news = placed_again(
            wrapper, before, [each.page for each in after], [], lambda doing: None, is_same
        )
        found += [c for page in news[:MOST_PAGES] for c in judged(page, after, "repair")]
    return found + [without_field(each) for each in found if each.model == "placement"]


def without_field(choice: Choice) -> Choice:
    """As if the redesign had dropped the field, which few of those at hand did."""
    *options, nothing = choice.options
    wrong = [
        each
        for each, worth in zip(options, choice.worths, strict=False)
        if not worth
        and all(value <= 0.5 for name, value in each.items() if name.startswith(TRACES))
    ]
    worths = [0.0] * len(wrong) + [1.0]
    return Choice("placement", "a field gone", [*wrong, nothing], worths, choice.weight * GONE)


def judged(page: NewPage, site: Sequence[Label], about: str) -> Iterator[Choice]:
    truth = next(label.data for label in site if label.page == page.document.page)
    first = truth[0] if isinstance(truth, list) and truth else truth
    layouts, merits = page.placement.weighed, []
    for layout in layouts:
        own = [
            field_choice(layout, path, values_at(truth, path), f"{path[-1]} {about}")
            for path in layout.verdicts
            if len(path) == 1 and path[0] in first
        ]
        best = [max(each.worths[:-1]) for each in own]
        counts = sorted((len(layout.units[0].among), len(truth)))
        merits.append(round(sum(best) / (len(best) or 1) * counts[0] / counts[1], 1))
        # Most lists of a page are not its list, and say little about any field.
        weight = 1 if len(layouts) == 1 or merits[-1] > 0.5 else 1 / len(layouts)
        yield from (replace(each, weight=weight / min(len(site), MOST_PAGES)) for each in own)
    if isinstance(truth, list) and layouts:
        yield Choice("layout", about, [each.features for each in layouts], merits)


def field_choice(
    layout: Placement, path: tuple[str, ...], truth: list[object], about: str
) -> Choice:
    verdict, wanted = layout.verdicts[path], Counter(map(key_of, truth))

    def worth(option: Option) -> float:
        given = Counter(key_of(value) for values in option.values.values() for value in values)
        right = (given & wanted).total()
        if len(layout.units) == 1:
            return round(Counts(right, given.total(), wanted.total()).f1, 2)
        return round(right / given.total() * (len(option.values) / len(layout.units)) ** 0.5, 2)

    features = [*(each.features for each in verdict.options), verdict.nothing]
    worths = [*map(worth, verdict.options), NO_VALUE if truth else 1.0]
    return Choice("placement", about, features, worths)
