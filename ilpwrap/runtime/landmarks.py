"""What ties a clause to a part of the page, and whether it looks outside that part.

A landmark is a literal that cannot hold unless certain bytes stand at the node, or close to it.
Once every place of those bytes is in a region, the literal holds for no node outside them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from turbohtml import Element, unescape

from ilpwrap.logic.terms import CUT, NOT, Clause, Struct, Term, Var, unnegated
from ilpwrap.pages.between import FORMATTING
from ilpwrap.pages.scanning import AFTER_NAME, Unsure, spellings
from ilpwrap.pages.slices import OUTSIDE, START_TAG, Slices
from ilpwrap.runtime.finding import may_follow, spelled_piece
from ilpwrap.runtime.shortcuts import quick_clause
from ilpwrap.vocabulary.context import as_label
from ilpwrap.vocabulary.nodes import Memo, ancestors, parent
from ilpwrap.vocabulary.predicate import KINDS
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.vocabulary.texts import collapse, text

# Tests and sources that look at nothing but the node and what it holds.
LOCAL = frozenset(
    "tag id class id_stem class_stem has_attribute url_word has_child holds_tag "
    "holds_class child_count starts_with first_words has_word shape text "
    "own_text attribute text_without text_without_class source_line columns "
    "script_text".split()
)
AMONG_SIBLINGS = frozenset(["position", "position_from_end", "line_text", "paragraphs", "run_text"])
ABOVE = frozenset(["under_id", "under_class", "under_stem", "under_marker"])
IN_TABLE = frozenset(["column", "column_number", "row_header"])
LOOKING_BACK = frozenset(["label", "caption", "heading", "word_before"])
LOOKING_ON = frozenset(["followed_by", "word_after"])
# Literals that give the same when a formatting element is put around a block's contents.
STEADY = frozenset(
    "tag id class id_stem class_stem has_attribute url_word attribute text script_text "
    "starts_with first_words shape source_line columns label heading word_before "
    "followed_by word_after".split()
).union(ABOVE, IN_TABLE)

ATTRIBUTES = {
    **dict.fromkeys(("id", "under_id", "id_stem"), "id"),
    **dict.fromkeys(("class", "under_class", "class_stem"), "class"),
    "under_stem": "class id",
    "url_word": "href src",
}
WHOLE_TEXTS = frozenset(
    "label caption heading under_label followed_by starts_with column row_header".split()
)
MANY_TEXTS = frozenset({"heading", "column", "row_header"})  # they quote an element's whole text
IN_TEXT: dict[str, Callable[[str, str], bool]] = {
    "first_words": str.startswith,
    "word_after": str.startswith,
    "word_before": str.endswith,
    "has_word": str.__contains__,
}
WORDS = frozenset(IN_TEXT)
RARE_TAGS = frozenset(
    "title h1 h2 h3 h4 h5 h6 address article blockquote cite dd dt figcaption main pre time".split()
)
NO_LETTERS = re.compile(rb"&#?\w+;?|[^A-Za-z0-9]")
LONGEST_ATTRIBUTE = 400  # that is looked back over; a longer one counts as a match
PLURAL_LETTERS = 4
LONGEST_TEXT = 2000  # likewise


@dataclass(frozen=True)
class Landmark:
    kind: str  # where its bytes stand: tag, name (of an attribute), value, text or script
    needle: str
    attributes: str = ""  # of which it is a value
    is_whole: bool = False  # the needle is a whole token, or its literal can be tried on the bytes
    tag: str = ""  # of the element that bears it, if the clause says
    literal: Struct | None = None

    @cached_property
    def needles(self) -> list[bytes]:
        needle = self.needle.encode()
        return spellings(needle) if self.kind in ("tag", "name") else [needle]

    @cached_property
    def value_start(self) -> Callable[[bytes], Any]:
        """Matches the bytes before a value, read backwards."""
        names = "|".join(re.escape(name[::-1]) for name in self.attributes.split())
        pattern = rf"""(?:[^"]*+"|[^']*+'|[^\s>]*?)\s*+=\s*+(?:{names})[\s"'/]|[^"'<]*+\Z"""
        return re.compile(pattern.encode(), re.I).match

    @cached_property
    def endings(self) -> list[bytes]:
        """As `needles`, but a common word is given with each thing that can follow a token."""
        is_common = self.kind == "value" and self.is_whole and self.needle.isalpha()
        ends = "\"' >\n\r\t" if is_common and len(self.needle) < 10 else ""
        return [(self.needle + end).encode() for end in ends] or self.needles

    def text_may_hold(self, data: bytes, at: int) -> bool:
        start, end = data.rfind(b">", 0, at) + 1, data.find(b"<", at)
        if (opened := data.rfind(b"<", start, at)) >= 0 and START_TAG.match(data, opened):
            return False
        if not self.is_whole or not 0 < end - start < LONGEST_TEXT or self.literal is None:
            return True
        raw, name, quoted = data[start:end], self.literal.name, str(self.literal.args[-1])
        if name in MANY_TEXTS or not raw.isascii():
            return name in WORDS or len(NO_LETTERS.sub(b"", raw)) <= len(quoted) + PLURAL_LETTERS
        shown = unescape(raw.decode())
        return (
            IN_TEXT[name](collapse(shown), quoted) if name in WORDS else as_label(shown) == quoted
        )

    def may_hold(self, data: bytes, at: int) -> bool:
        """False only where the bytes at this offset cannot make the literal hold."""
        if self.kind == "text":
            return self.text_may_hold(data, at)
        end = at + len(self.needle)
        if self.kind == "tag":
            return data[end : end + 1] in AFTER_NAME
        if self.is_whole and (data[at - 1] not in EDGES or data[end : end + 1] not in EDGES):
            return False
        if self.kind == "value":
            before = data[max(0, at - LONGEST_ATTRIBUTE) : at]
            if not self.value_start(before[::-1]):
                return False
        tag = START_TAG.match(data, data.rfind(b"<", 0, at)) if self.tag else None
        return not tag or tag.end() <= at or tag[1].lower() == self.tag.encode()


EDGES = b"\"' \t\r\n\f=>/&;"
# What a page says of its own address, which links start from.
ADDRESS_LANDMARKS = (
    Landmark("tag", "<base"),
    Landmark("value", "canonical", "rel", True, "link"),
    Landmark("value", "og:url", "property", True, "meta"),
)


def longest(pattern: str, constant: Term) -> str:
    """Its longest stretch that pages spell in one way, whatever their encoding."""
    found = max(re.findall(pattern, str(constant), re.ASCII), key=len, default="")
    return found if len(found) >= 3 else ""


def landmarks(clause: Clause) -> Iterator[Landmark]:
    return (each for goal in clause.body for each in offered(goal, clause) if each.needle)


def offered(goal: Struct, clause: Clause) -> Iterator[Landmark]:
    name, body = goal.name, clause.body
    if name == NOT or len(goal.args) < 2:
        return
    node, constant = goal.args[0], goal.args[-1]
    tag = next((str(g.args[1]) for g in body if g.name == "tag" and g.args[0] == node), "")
    if body[0].name == "json_inside":
        source = str(body[0].args[1])
        if source.startswith("@"):
            if goal is body[0]:
                yield Landmark("name", longest(r"[\w-]+", source))
        elif name == "key" or (goal is body[0] and source not in ("json", "script")):
            yield Landmark("script", longest(r"[\w+-]+", constant if name == "key" else source))
    elif name in ("delimited", "contains", "after_last"):
        read = next((g for g in body if g.args[-1:] == (node,)), CUT)
        word = longest(r"\w+", goal.args[1])
        if read.name == "script_text":
            yield Landmark("script", word)
        elif read.name == "attribute":
            yield Landmark("value", word, str(read.args[1]), literal=goal)
        elif read.name == "own_text" or (read.name, body[0].name) == ("text", "text_inside"):
            yield Landmark("text", longest(r"[A-Za-z]+", goal.args[1]), literal=goal)
    elif name == "attribute" and isinstance(constant, Var):
        if "-" in str(goal.args[1]):
            yield Landmark("name", longest(r"[\w-]+", goal.args[1]), tag=tag, literal=goal)
    elif isinstance(constant, Var):
        return
    elif name == "tag" and constant in RARE_TAGS:
        yield Landmark("tag", f"<{constant}", literal=goal)
    elif name == "has_attribute":
        yield Landmark("name", longest(r"[\w-]+", constant), tag=tag, literal=goal)
    elif name in ATTRIBUTES or name in ("attribute", "under_marker"):
        needle = longest(r"[\w:.-]+", constant)
        is_whole = needle == constant and not name.endswith(("stem", "word"))
        bearer = "" if name in ABOVE else tag
        yield Landmark(
            "value", needle, ATTRIBUTES.get(name) or str(goal.args[1]), is_whole, bearer, goal
        )
    elif name == "has_word" and tag == "script":
        yield Landmark("script", longest(r"\w+", constant), literal=goal)
    elif name in WHOLE_TEXTS | WORDS and not (name == "has_word" and not tag):
        # "Category" is also the label "Categories".
        spelled = r"[A-Za-z]" if name in MANY_TEXTS else r"[A-Za-z\d]"
        words = re.findall(spelled + "{3,}", str(constant).removesuffix("y"), re.ASCII)
        is_whole = not {"<", ">"} & set(str(constant))
        for word in sorted(words, key=len, reverse=True):
            yield Landmark("text", word, is_whole=is_whole, literal=goal)


def answers(name: str, node: Any, memo: Memo, *constants: Term) -> list[Any]:
    predicate = VOCABULARY[name]
    return predicate.answers((node, *constants), memo) if KINDS[type(node)] in predicate.on else []


class ReachesOut(Unsure):
    """A guard's landmark could govern a node outside its region, so a wider one may do."""


class Guard:
    """Raises Unsure where what a clause reads may depend on anything outside the regions."""

    def __init__(self, clause: Clause, landmark: Landmark | None, is_run: bool = False) -> None:
        """A clause with no landmark is one that runs inside a record."""
        self.mark = landmark.literal if landmark else None
        self.steps, self.doubts, self.is_run = list[Struct](), list[Struct](), is_run
        self.is_beside = False
        self.upset_by = upset_by(clause, self.mark, is_run)
        if not clause.body:
            return
        generator, *goals = (goal for goal in clause.body if goal != CUT)
        self.node = generator.args[-1]
        if generator.name not in ("inside", "text_inside", "json_inside"):
            raise Unsure
        way = steps_to(self.mark.args[0], goals) if self.mark else []
        self.is_beside = any(step.name != "parent" for step in way)
        sure = [generator]
        for goal in goals if generator.name != "json_inside" else ():
            test = unnegated(goal)
            predicate = VOCABULARY[test.name]
            if predicate.role == "step":
                self.steps.append(goal)
            if predicate.args[0] == "scope" and landmark:
                raise Unsure
            if goal in way or (goal == self.mark and predicate.args[0] == "node"):
                sure.append(goal)
            elif test.name in LOCAL:
                sure += [goal] * (test.args[0] == self.node and not isinstance(test.args[-1], Var))
            elif predicate.args[0] == "node":
                self.doubts.append(test)
        if generator.name == "text_inside":  # a text is never a region's top
            among = AMONG_SIBLINGS | {"parent", "previous", "next"}
            self.doubts = [g for g in self.doubts if g.name not in among or g.args[0] != self.node]
        if self.doubts or is_run:
            head = Struct("record", ("candidate", generator.args[0], self.node))
            self.candidates = quick_clause(Clause(head, tuple(sure)))

    @property
    def is_needed(self) -> bool:
        is_worded = self.mark is not None and self.mark.name in WHOLE_TEXTS | WORDS
        return bool(self.doubts) or self.is_run or self.is_beside or is_worded

    def check(self, slices: Slices, own: list[Element], memo: Memo) -> None:
        """`own` are the regions that hold the landmark."""
        if self.mark and any(self.reaches_out(self.mark, top, memo) for top in own):
            raise ReachesOut(self)
        if not (self.doubts or self.is_run):
            return
        tops = set(slices.tops)
        for node, _ in self.candidates(tuple(own), memo) if own else ():
            if self.is_run and node in tops:
                raise Unsure
            bound = {self.node: node}
            for step in self.steps:
                if (start := bound.get(step.args[0])) is not None:
                    bound[step.args[1]] = VOCABULARY[step.name].function(start)
            for test in self.doubts:
                subject = bound.get(test.args[0])
                if subject is not None and not is_settled(test, subject, tops, memo):
                    raise Unsure

    def reaches_out(self, mark: Struct, top: Element, memo: Memo) -> bool:
        """Whether the landmark in this region can make its literal hold for a node outside."""
        name, constant = mark.name, mark.args[-1]
        # The region may be only a piece of the heading or the cell.
        is_short = name in MANY_TEXTS and len(top.text) < LONGEST_TEXT
        if is_short and len(text(top)) <= len(str(constant)) + PLURAL_LETTERS:
            return True
        if name in LOOKING_BACK or name == "under_label":
            asked = {"caption": ("caption", "label"), "under_label": ("label",)}.get(name, (name,))
            edge = top.next_sibling
            if name != "heading" and not may_follow(edge, spelled_piece(str(constant))):
                asked = asked[: name == "caption"]
            if any(constant in answers(each, edge, memo) for each in asked):
                return True
        if name in LOOKING_ON:
            return constant in answers(name, top.previous_sibling, memo)
        if name in ("starts_with", "under_label"):
            return constant in answers("starts_with", top, memo)
        if name == "first_words" or (self.is_beside and name in LOCAL):
            return constant in answers(name, top, memo, *mark.args[1:-1])
        return False


def upset_by(clause: Clause, mark: Struct | None, is_run: bool) -> frozenset[str]:
    """The formatting elements that could change what the clause reads, if left open before it."""
    if not clause.body or clause.body[0].name == "json_inside":
        return frozenset()
    generator, *goals = (goal for goal in clause.body if goal != CUT)
    tests = [VOCABULARY[unnegated(goal).name] for goal in goals]
    if is_run or any(each.name not in STEADY and each.args[0] != "text" for each in tests):
        return FORMATTING
    node = generator.args[-1]
    # The element that is opened again may itself pass, unless it must bear the landmark.
    if mark and mark.args[0] == node and mark.name in ("id", "class", "attribute", "has_attribute"):
        return frozenset()
    tags = [str(goal.args[1]) for goal in goals if goal.name == "tag" and goal.args[0] == node]
    return FORMATTING.intersection(tags) if tags or generator.name == "text_inside" else FORMATTING


def steps_to(node: Term, goals: list[Struct]) -> list[Struct]:
    for goal in goals:
        if goal.args[1:] == (node,) and goal.name in ("parent", "previous", "next"):
            return [*steps_to(goal.args[0], goals), goal]
    return []


def is_settled(test: Struct, node: Any, tops: set[Element], memo: Memo) -> bool:
    """Whether the region alone decides the test. Of a predicate not named here, it never does."""
    name, constant = test.name, test.args[-1]
    if name in AMONG_SIBLINGS or VOCABULARY[name].role == "step":
        return node not in tops
    if name in IN_TABLE:
        element = node if type(node) is Element else parent(node)
        cell = element and element.closest("td,th")
        table = cell and cell.closest("table")
        return table is not None and "slice" not in table.attrs
    if name in ("under_tag", "path"):
        above = []
        for each in () if node in tops else ancestors(node):
            above.append(each.tag)
            if each in tops:
                break
        if name == "under_tag":
            return constant in above
        wanted = str(constant).split("/")[::-1]
        return len(wanted) <= len(above) or above != wanted[: len(above)]
    if name in ABOVE:
        return constant in answers(name, node, memo, *test.args[1:-1])
    if name in LOOKING_BACK | LOOKING_ON | {"under_label"}:
        found = answers(name, node, memo)
        return constant in found or not any(each.startswith(OUTSIDE) for each in found)
    return False
