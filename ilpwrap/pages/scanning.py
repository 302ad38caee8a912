"""Finding byte strings in a page's source, and telling which stand in a script or a comment."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, MatchKind
from turbohtml import unescape

COMMENT = b"!--"
# What these hold is no markup, or is never shown.
OPAQUE = b"script style title textarea iframe template noframes noembed xmp".split()
# After these, no tag means what it seems to.
UPSETTING = (b"plaintext", b"frameset")
CLOSERS = {tag: re.compile(rb"</%b(?:[\s/][^<>]*+)?>" % tag, re.I).search for tag in OPAQUE}
CLOSERS[COMMENT] = re.compile(rb"--!?>").search
AFTER_NAME = b"> \t\r\n\f/"
NEVER_PASSED = frozenset({b"template", *UPSETTING})  # templates nest
# Inside these, tags are dropped or mean something else.
FOREIGN = {b"<svg": b"svg", b"<math": b"math", b"<select": b"select", b"<SELECT": b"select"}
CLOSERS |= {tag: re.compile(rb"</%b[\s>]" % tag, re.I).search for tag in FOREIGN.values()}
# Searched for apart: so short a pattern would slow the search for the others.
REFERENCES = BytesAhoCorasick([b"&#"]).find_matches_as_indexes
# A reference to a letter, a digit or one of "-._", which no page needs.
NEEDLESS = re.compile(
    rb"&#(?:0*+(?:4[5689]|5[0-8]|6[5-9]|[78]\d|9[05789]|1[01]\d|12[012])(?!\d)"
    rb"|x0*+(?:2[de]|3[\da]|[46][\da-f]|[57][\da]|5f)(?![\da-f]))",
    re.I,
).match
SPELLED = re.compile(rb"[\w&#;:.-]*+").match
CELL_TAGS = re.compile(rb"<(/?)(?:t[dh]|caption)[\s>]", re.I).findall
Match = tuple[int, int, int]  # a pattern's number, its start and its end
START, PATTERN_AND_START = itemgetter(1), itemgetter(0, 1)
MOST_NESTED = 3
MOST_PATTERNS = 64  # with more, the search loses its vector instructions


class Unsure(Exception):
    """Only the whole page can tell."""


class Hider(NamedTuple):
    """A comment, or an element that holds no markup."""

    tag: bytes
    start: int
    end: int


def has_open_cell(data: bytes, start: int, end: int) -> bool:
    slashes = CELL_TAGS(data, start, end)
    return 2 * slashes.count(b"/") != len(slashes)


def spellings(markup: bytes) -> list[bytes]:
    return list(dict.fromkeys((markup.lower(), markup.upper(), markup.title())))


OPENERS = {each: tag for tag in (*OPAQUE, *UPSETTING, COMMENT) for each in spellings(b"<" + tag)}

# Where three bytes would tell of every pattern, the library stops at each of them, which is slow.
PADDING = (b"\x01" * 4, b"\x11" * 4, b"\x81" * 4)
WATCHED = (*FOREIGN, *OPENERS, *PADDING)  # the first are known by their numbers
FOREIGN_TAGS = list(FOREIGN.values())


class Scanner:
    """Finds groups of needles in one pass."""

    def __init__(self, needles: Sequence[Sequence[bytes]]) -> None:
        patterns = list(dict.fromkeys([*WATCHED, *(each for group in needles for each in group)]))
        self.needles = list(dict.fromkeys(each.decode() for group in needles for each in group))
        self.longest = max(map(len, self.needles), default=0)
        self.find = BytesAhoCorasick(patterns, MatchKind.LeftmostLongest).find_matches_as_indexes
        self.opens = [OPENERS.get(pattern) for pattern in patterns]
        # Matches never overlap, so each stands for every needle that it holds.
        self.holds = [
            [
                (number, pattern.find(each))
                for number, group in enumerate(needles)
                for each in group
                if each in pattern
            ]
            for pattern in patterns
        ]

        self.plain_openers = {number for number, held in enumerate(self.holds) if not held}

    def scan(self, data: bytes) -> tuple[list[tuple[int, int]], Hiders]:
        """The group and offset of each needle found, in order."""
        matches, holds, plain = self.find(data), self.holds, self.plain_openers
        found = [match for match in matches if match[0] not in plain]
        hits = [(group, at + offset) for each, at, _ in found for group, offset in holds[each]]
        end = 0
        for at in [at for _, at, _ in REFERENCES(data) if NEEDLESS(data, at)]:
            if at >= end:
                end = self.check_spelling(data, at)
        return hits, Hiders(data, matches, self.opens)

    def check_spelling(self, data: bytes, at: int) -> int:
        """Unsure if the word with this reference in it spells a needle. Gives the word's end."""
        word = SPELLED(data, at)
        assert word is not None
        raw = data[max(0, at - self.longest) : word.end() + 1].decode("latin-1")
        shown = unescape(raw)
        if any(shown.count(each) > raw.count(each) for each in self.needles):
            raise Unsure
        return word.end()


class Hiders:
    """Says what hides an offset, if anything. It is asked of offsets in rising order."""

    def __init__(self, data: bytes, matches: list[Match], opens: list[bytes | None]) -> None:
        self.data, self.matches, self.opens = data, matches, opens
        self.done = 0  # the matches before this one are accounted for
        self.last = Hider(b"", 0, 0)

    def fork(self) -> Hiders:
        """One that can be asked of later offsets, while this one stays where it is."""
        other = Hiders(self.data, self.matches, self.opens)
        other.done, other.last = self.done, self.last
        return other

    def check_foreign(self, starts: list[int]) -> None:
        """Unsure if an <svg>, <math> or <select> is open at one of the rising offsets."""
        data, last = self.data, len(FOREIGN)
        opened = [(each, at) for each, at, _ in self.matches if each < last]
        done = 0
        for start in starts if opened else ():
            stop = bisect_right(opened, start - 1, done, key=START)
            for each, at in dict(opened[done:stop]).items():
                if not CLOSERS[FOREIGN_TAGS[each]](data, at, start) and not self.fork().at(at):
                    raise Unsure
            done = stop

    def at(self, offset: int) -> Hider | None:
        if offset >= self.last.end:
            stop = bisect_right(self.matches, offset, self.done, key=START)
            if not self.pass_over(stop, offset):
                # Most often one of the last openers is open, and all before it have closed.
                earlier = range(stop - 1, self.done, -1)
                openers = (at for at in earlier if self.opens[self.matches[at][0]])
                for last in islice(openers, MOST_NESTED):
                    if self.pass_over(last, self.matches[last][1]):
                        break
                while self.done < stop:
                    self.enter()
        return self.last if self.last.start <= offset < self.last.end else None

    def pass_over(self, stop: int, offset: int) -> bool:
        """Nothing is open at the offset if the last opener of each kind has closed by then."""
        for pattern, at in dict(map(PATTERN_AND_START, self.matches[self.done : stop])).items():
            tag = self.opens[pattern]
            if tag and not self.closes_before(tag, at, offset):
                return False
        self.done = stop
        return True

    def enter(self) -> None:
        """Follow the next opener to its end, as the parser would."""
        data, (pattern, start, after) = self.data, self.matches[self.done]
        tag = self.opens[pattern]
        self.done += 1
        if tag is None or (tag != COMMENT and data[after : after + 1] not in AFTER_NAME):
            return
        end, comment = self.end(tag, start), 0
        while self.done < len(self.matches) and self.matches[self.done][1] < end:
            pattern, at, _ = self.matches[self.done]
            inner = self.opens[pattern]
            self.done += 1
            if tag == b"template" and inner and not self.closes_before(inner, at, end):
                raise Unsure
            if inner == COMMENT:
                comment = at
            # A script's own "<!-- <script>" makes the parser pass over one "</script>".
            elif (
                inner == tag == b"script"
                and comment
                and not CLOSERS[COMMENT](data, comment + 2, end)
            ):
                end = self.end(tag, end - 2)
        if tag == b"template" and has_open_cell(data, start, end):
            raise Unsure  # an open cell can keep the template from ending
        self.last = Hider(tag, start, end)

    def closes_before(self, tag: bytes, at: int, limit: int) -> bool:
        return tag not in NEVER_PASSED and bool(CLOSERS[tag](self.data, at + 2, limit))

    def end(self, tag: bytes, start: int) -> int:
        if tag in UPSETTING or not (closer := CLOSERS[tag](self.data, start + 2)):
            raise Unsure
        return closer.end()
