"""The other values of a list, told from those that the user has picked."""

from collections.abc import Sequence
from itertools import islice, takewhile

from turbohtml import Element

from ilpwrap.annotate.model.open_page import common_ancestor, line
from ilpwrap.annotate.model.selection import Selection
from ilpwrap.containers import distinct
from ilpwrap.page.embedded import json_below
from ilpwrap.page.nodes import Json, Node, is_dom, tag_name
from ilpwrap.page.paths import path_of

MOST_LEVELS = 3  # above a single pick, within which its like are looked for


def forms_of(place: Selection) -> list[Selection]:
    """The elements that show just what is picked, narrowest first. Else the pick itself."""
    if place.attribute or isinstance(place.node, Json):
        return [place]
    above = (Selection(node) for node in line(place.node) if type(node) is Element)
    return list(takewhile(lambda each: each.whole == place.whole, above)) or [place]


def is_like(node: Node, model: Node) -> bool:
    """The bullets of one list are alike, though their classes may alternate."""
    if tag_name(node) == tag_name(model) == "li" and node.parent == model.parent:
        return True
    return type(node) is type(model) and path_of(node, 2) == path_of(model, 2)


def around(place: Selection, form: Selection) -> Node | None:
    """What holds the place, and is like the form."""
    return next((node for node in line(place.node) if is_like(node, form.node)), None)


def snapped(place: Selection, earlier: Selection) -> Selection:
    """A pick inside a list's item stands for as much of it as the earlier one does of its own."""
    if place.span or place.attribute or place.last or earlier.attribute:
        return place
    found = (around(place, form) for form in forms_of(earlier))
    item = next((node for node in found if node is not None), None)
    return place if item is None or item in line(earlier.node) else Selection(item)


def longer_lists(places: Sequence[Selection], scope: Sequence[Node]) -> list[list[Selection]]:
    """Each longer list that the picks may belong to, the likeliest first."""
    first = places[0]
    found = sorted(
        (all_like(form, places, scope) for form in forms_of(first)), key=len, reverse=True
    )
    bullets = (node for node in line(first.node)[: MOST_LEVELS + 1] if tag_name(node) == "li")
    if not places[1:] and not first.attribute:
        found += (all_like(Selection(node), places, scope) for node in islice(bullets, 1))
    longer = (each for each in found if len(each) > len(places))
    return distinct(longer, lambda each: tuple(place.text for place in each))


def all_like(
    form: Selection, places: Sequence[Selection], scope: Sequence[Node]
) -> list[Selection]:
    """Within the record's scope, and under the nearest node that has the picks and another."""
    items = [around(place, form) for place in places]
    if items[0] is None or items[-1] is None or None in items:
        return []
    for top in line(common_ancestor(items[0], items[-1]))[: 1 if places[1:] else MOST_LEVELS + 1]:
        inner = json_below(top) if isinstance(top, Json) else filter(is_dom, top.descendants)
        alike = [
            place
            for node in inner
            if is_like(node, form.node) and (place := Selection(node, form.attribute)).text
            if not scope or not set(scope).isdisjoint(line(node))
        ]
        if len(alike) > 1:
            return alike
    return []
