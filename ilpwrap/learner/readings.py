"""The readings that get a value out of a place: generate many, and keep those that give it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from turbohtml import Element

from ilpwrap.learner.evidence import Evidence
from ilpwrap.learner.formats import is_machine_readable
from ilpwrap.learner.locate import Place
from ilpwrap.learner.rule import Call, Reading, cut
from ilpwrap.page.shapes import pattern_of
from ilpwrap.page.texts import words
from ilpwrap.vocabulary.cuts import TOKENS
from ilpwrap.vocabulary.table import VOCABULARY

PIECE = re.compile(r"[\u2e80-\U0010ffff]|[^\W\d\u2e80-\U0010ffff]+|\d+|\S")
LONGEST_DELIMITER = 6  # pieces
LONGEST_ITEM = 25
TOKEN_NUMBERS = (1, -1, 2, -2, 3)


def readings(place: Place, many: bool = False) -> list[Reading]:
    cuts = [()] if place.is_whole else list(cuts_for(place))
    if place.types:
        # A typed reading passes over a currency or a unit by itself.
        found = [(place.source, *steps, kind) for steps in ((), *cuts) for kind in place.types]
        return list(dict.fromkeys(found))
    value = place.text[place.start : place.end]
    found = [(place.source, *steps) for steps in cuts]
    if place.is_whole and place.source.name == "text" and isinstance(place.node, Element):
        found.append((Call("own_text"),))
    if many and len(value) <= LONGEST_ITEM and "," not in value:
        # The label has one value where other pages may list several.
        found += [(*reading, Call("split", (", ",))) for reading in found[:4]]
    return found


def list_readings(place: Place, values: Sequence[Place]) -> Iterator[Reading]:
    """For a text that holds several of a list's values: cut out their stretch, and split it."""
    ordered = sorted(values, key=lambda each: each.start)
    gaps = {place.text[a.end : b.start] for a, b in pairwise(ordered)}
    separators = sorted((gap for gap in gaps if 0 < len(gap) <= 5), key=lambda gap: (len(gap), gap))
    if not separators:
        return
    splits = [Call("split", (separator,)) for separator in separators[:2]]
    whole = place._replace(start=ordered[0].start, end=max(each.end for each in ordered))
    for steps in [()] if whole.is_whole else cuts_for(whole):
        yield (place.source, *steps, splits[0], *place.types[:1])
        if len(splits) > 1:
            yield (place.source, *steps, *splits[::-1], *place.types[:1])


def cuts_for(place: Place) -> Iterator[tuple[Call, ...]]:
    value = place.text[place.start : place.end]
    for steps in dict.fromkeys(proposals(place)):
        if cut(steps, place.text) == [value]:
            yield steps
    if place.types and place.types[0].name == "to_number":
        yield from amount_cuts(place)


def amount_cuts(place: Place) -> Iterator[tuple[Call, ...]]:
    """The token that holds the number, counted from the start, the end or a left delimiter."""
    found = list(re.finditer(TOKENS["amount"], place.text))
    for at, token in enumerate(found):
        if token.start() <= place.start and place.end <= token.end():
            numbers = (number for number in (at + 1, at - len(found)) if number in TOKEN_NUMBERS)
            yield from ((Call("token", ("amount", number)),) for number in numbers)
            for left in filter(None, left_delimiters(place.text[: token.start()])[:4]):
                steps = Call("delimited", (left, "")), Call("token", ("amount", 1))
                if cut(steps, place.text) == [token[0]]:
                    yield steps


def proposals(place: Place) -> Iterator[tuple[Call, ...]]:
    before, value, after = (
        place.text[: place.start],
        place.text[place.start : place.end],
        place.text[place.end :],
    )
    lefts, rights = left_delimiters(before), right_delimiters(after)
    lefts = [left for left in lefts if len(before[before.find(left) + len(left) :].strip()) == 0][
        :4
    ]
    rights = [right for right in rights if not right or right not in value][:4]
    for left in lefts:
        for right in rights:
            yield (Call("delimited", (left, right)),)
        start = (Call("delimited", (left, "")),) if left else ()
        for right in filter(None, rights[:3]):
            yield (*start, Call("until", (right,)))
        for right in filter(None, right_delimiters(after)[:2]):
            yield (*start, Call("before_last", (right,)))
        if left:
            yield from ((*start, step) for step in tokens(value, after, place, numbers=(1,)))
    for left in filter(None, left_delimiters(before)[:3]):
        last = Call("after_last", (left,))
        for right in rights[:2]:
            yield (last, Call("delimited", ("", right))) if right else (last,)
        for right in filter(None, right_delimiters(after)[:3]):
            yield (Call("delimited", ("", right)), last)
    yield from ((step,) for step in tokens(value, after, place, numbers=TOKEN_NUMBERS))


def tokens(value: str, after: str, place: Place, numbers: Sequence[int]) -> Iterator[Call]:
    # Any other kind could leave out a number's sign, or a piece that is written another way.
    kinds = ["word"] if place.types else [kind for kind in TOKENS if kind != "amount"]
    for kind in kinds:
        if re.fullmatch(TOKENS[kind], value):
            yield from (Call("token", (kind, number)) for number in numbers)
    if not place.types:
        if "9" in (shape := pattern_of(value)) and 1 < len(shape) < 16:
            yield Call("pattern", (shape,))
        if (shape := pattern_of(after.strip())[:5].strip()).startswith("9"):
            yield Call("before_pattern", (shape,))


def left_delimiters(before: str) -> list[str]:
    if not before:
        return [""]
    before = before[-80:]
    starts = [piece.start() for piece in PIECE.finditer(before)][::-1][:LONGEST_DELIMITER]
    found = []
    for start in starts:
        left = before[start:]
        is_lone_mark = len(left.strip()) == 1 and not left[0].isalnum()
        if left.rstrip().endswith((":", "：")):
            left = left.rstrip()
        elif is_lone_mark and before[start - 1 : start] == " " and left.endswith(" "):
            left = " " + left
        found.append(left)
    return found + [" "] * before.endswith(" ")


def right_delimiters(after: str) -> list[str]:
    if not after:
        return [""]
    ends = [piece.end() for piece in PIECE.finditer(after[:80])][:LONGEST_DELIMITER]
    found = [after[:end] for end in ends]
    if found and not found[0][-1].isalnum() and after[ends[0] : ends[0] + 1] == " ":
        found.insert(0, found[0] + " ")
    return found[:2] + [" "] * after.startswith(" ") + found[2:]


def reading_cost(reading: Reading, evidence: Evidence) -> float:
    cost = sum(VOCABULARY[step.name].cost for step in reading)
    cuts = [step for step in reading if VOCABULARY[step.name].role == "cut"]
    cost -= 0.7 * max(0, len(cuts) - 1)
    for name, constants in cuts:
        if name == "token":
            cost += 0.3 * (abs(constants[1]) - 1) + 0.1 * (constants[1] < 0)
            cost += {"word": 0.6, "letters": 0.6, "digits": 0.2}.get(constants[0], 0)
        elif name not in ("pattern", "before_pattern"):
            cost += sum(delimiter_cost(each, evidence) for each in constants)
    if reading[-1].name in ("to_number", "to_date") and is_machine_readable(reading[0]):
        cost -= 1.2
    return cost


def delimiter_cost(delimiter: str, evidence: Evidence) -> float:
    """A label in words is safer than a lone mark; digits, and words of one page, are data."""
    if delimiter == " ":
        return 0.5
    is_cue = bool(re.search(r"^[^\W\d].*[:：=]\W?$", delimiter))
    pieces = len(PIECE.findall(delimiter))
    is_data = any(map(str.isdigit, delimiter)) or any(
        map(evidence.is_word_of_data, words(delimiter))
    )
    # A short word, such as "to", is apt to occur in a value too.
    is_common = pieces == 1 and delimiter.strip().isalpha() and len(delimiter.strip()) < 5
    return 0.04 * pieces + 2.2 * is_data - 0.25 * is_cue + 0.2 * is_common * delimiter.isascii()
