"""Landmarks: the tags that every page at hand has once, and at the same place in its tree."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from turbohtml import Element, Text

from ilpwrap.page.nodes import Node, ancestors, holder, last_inside, order, tag_name
from ilpwrap.page.unfolding import unfolded
from ilpwrap.sources.page import Page
from ilpwrap.sources.parse import encoding_of
from ilpwrap.wrapper.engine.readings import RecordReading
from ilpwrap.wrapper.loaded import LoadedWrapper
from ilpwrap.wrapper.skips import MARKER, MARKERS, as_bytes

# A landmark is stored, so it has no attribute that may hold an address, a token or a user's name.
ATTRIBUTE = (
    r" (?:id|class|name|property|rel|itemprop|role|type|http-equiv|data-test[\w-]*|width|height"
    r"|v?align|bgcolor|border|cellpadding|cellspacing|colspan|size|color|face)"
    r"""=(?:"[\w .:/%#+-]{1,80}"|'[\w .:/%#+-]{1,80}'|[\w%#+-]{1,40}(?=[ >]))"""
)
# A bare tag that is alone on the pages at hand, such as <span>, is so by chance. These are not.
LONE_TAGS = "head|title|body|header|main|article|footer|h1"
TAG = re.compile(
    rf"(<[a-z][a-z\d-]*{ATTRIBUTE})(?:{ATTRIBUTE})*|</?(?:{LONE_TAGS})>".encode(), re.IGNORECASE
)
MARGIN = 20  # nodes on each side of a value, where a wrapper or a rival of it may come to stand
LARGEST_MARGIN = 150  # nodes; a larger block is another part of the page, however near it is
UNSHOWN_TAGS = ("meta", "link", "title", "script")

Offsets = dict[str, int]  # of each landmark in a page's source


def shared_landmarks(sources: Sequence[bytes]) -> list[Offsets]:
    """Return, for each source, where it has the tags that all of them have once, in one order."""
    every = list(map(lone_tags, sources))
    kept: list[str] = []
    for name in every[0]:
        is_shared = all(name in offsets for offsets in every)
        if is_shared and (not kept or all(each[name] > each[kept[-1]] for each in every)):
            kept.append(name)
    return [{name: offsets[name] for name in kept} for offsets in every]


def lone_tags(source: bytes) -> Offsets:
    """Return the tags that stand once, each cut off after its first attribute and its last."""
    offsets: dict[bytes, int | None] = {}
    for found in TAG.finditer(source):
        for name in dict.fromkeys((found[1] or found[0], found[0])):
            offsets[name] = None if name in offsets else found.start()
    return {name.decode(): offset for name, offset in offsets.items() if offset is not None}


class MarkedPage:
    """A page's tree with a blank text, a mark, just before each landmark that is an element."""

    def __init__(self, page: Page, offsets: Offsets, wrapper: LoadedWrapper) -> None:
        source, names = as_bytes(page.content), list(offsets)
        pieces = [source[: offsets[names[0]]]]
        for number, (start, end) in enumerate(pairwise([*offsets.values(), len(source)])):
            pieces += MARKER.format(number).encode(), source[start:end]
        encoding = encoding_of(page) or "utf-8"
        program = wrapper.program
        marked = Page(page.name, b"".join(pieces), encoding=encoding)
        root = unfolded(marked, program.parser, program.unfolds)
        self.marks: dict[str, Text] = {}
        for marker in root.select(MARKERS):
            name = names[int(marker.attr("data-ilpwrap-skip") or 0) % len(names)]
            self.marks[name] = Text(" ")
            marker.replace_with(self.marks[name])
        self.document = wrapper.document(page, root)
        self.wrapper = wrapper

    def open_at(self, landmark: str) -> list[Element]:
        """Return the elements that are open at the landmark, the outermost first."""
        return list(ancestors(self.marks[landmark]))[::-1]

    def path_at(self, landmark: str) -> tuple[str, ...]:
        return tuple(map(tag_name, self.open_at(landmark)))

    def bridge(self, start: str, end: str) -> str:
        """Return the bare tags that lead from one landmark's place in the tree to another's."""
        before, after = self.open_at(start), self.open_at(end)
        closed = [f"</{element.tag}>" for element in reversed(before) if element not in after]
        opened = [f"<{element.tag}>" for element in after if element not in before]
        return "".join(closed + opened)

    def used_blocks(self, landmarks: Sequence[str]) -> Iterator[int]:
        """Yield the number of each landmark after which, up to the next, something is read."""
        places = [order(self.marks[name], self.document) for name in landmarks]
        root = self.document.root
        sizes = [
            end - start
            for start, end in pairwise([*places, order(last_inside(root), self.document)])
        ]

        def blocks(first: int, last: int) -> range:
            return range(max(0, bisect_right(places, first) - 1), bisect_left(places, last))

        for node in read_nodes(self.wrapper.readings(self.document)):
            shown = node if type(node) is Text else holder(node)
            first, last = order(shown, self.document), order(last_inside(shown), self.document)
            yield from blocks(first, last)
            if tag_name(shown) not in UNSHOWN_TAGS:
                beside = blocks(first - MARGIN, last + MARGIN)
                yield from (block for block in beside if sizes[block] <= LARGEST_MARGIN)


def read_nodes(records: Sequence[RecordReading]) -> Iterator[Node]:
    for record in records:
        yield from (node for node in record.scope if type(node.parent) is Element)
        for readings in record.readings.values():
            yield from (node for node, _ in readings if node and tag_name(node) != "html")
        for inner in record.records.values():
            yield from read_nodes(inner)
