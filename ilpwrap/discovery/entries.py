"""Telling a record's values from the cues that the template puts before them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ilpwrap.page.cue_styles import LEADING_CUE
from ilpwrap.page.cues import COLONS, LETTER
from ilpwrap.page.paths import StepPath
from ilpwrap.page.survey import Part, Piece, SurveyScope, is_worded

TEMPLATE_SHARE = 0.7


class Entry(NamedTuple):
    """A piece as a value of one record."""

    record: int
    piece: Piece
    value: str
    path: StepPath
    cue: str = ""  # set as a cue by the page
    after: str = ""  # the nearest earlier text that nearly all records have
    is_template: bool = False
    is_next: bool = False  # nothing stands between that text and this piece

    @property
    def follows_cue(self) -> bool:
        """Whether a short text of the template, though not set as a cue, serves as one."""
        return self.is_next and len(self.after) < 30 and self.piece.kind == "text"


def entries(records: Sequence[SurveyScope], contents: Sequence[list[Piece]]) -> Iterator[Entry]:
    """`contents` are the pieces of each record that no inner list has taken."""
    seen: Counter[str] = Counter()
    for pieces in contents:
        texts = {piece.text for piece in pieces if piece.kind == "text"}
        seen.update(texts | {found[1] + ":" for t in texts if (found := LEADING_CUE.match(t))})
    data = headwords(contents)
    for number, (record, pieces) in enumerate(zip(records, contents, strict=True)):
        yield from record_entries(number, record, pieces, seen, len(records), data)


def headwords(contents: Sequence[list[Piece]]) -> set[Piece]:
    """What is set as a cue, but once in each record and with many wordings, is a value."""
    by_path: dict[StepPath, list[tuple[int, Piece]]] = defaultdict(list)
    for number, pieces in enumerate(contents):
        for piece in pieces:
            if piece.kind == "text" and piece.is_cue:
                by_path[piece.path].append((number, piece))
    return {
        piece
        for found in by_path.values()
        if len(found) < 1.1 * len(dict(found)) and len({each.text for _, each in found}) > 3
        for _, piece in found
    }


def record_entries(
    number: int,
    record: SurveyScope,
    pieces: list[Piece],
    seen: Counter[str],
    total: int,
    data: set[Piece],
) -> Iterator[Entry]:
    cue: Piece | None = None
    first: Piece | None = None  # the cue's first value
    row: Part | None = None
    spoken_for: set[Piece | None] = set()  # wholes with a cue in them
    after, is_next = "", False
    for piece in pieces:
        value, path = piece.text, record.path_to(piece)
        if piece in spoken_for:
            spoken_for.add(piece.whole)
            continue
        if not LETTER.search(value):
            continue
        is_text = piece.kind == "text"
        is_answer = cue is not None and first is None and not value.endswith(COLONS)
        is_shared = is_text and seen[value] >= min(2, total) and not value[0].isdigit()
        is_cue = is_shared and piece not in data and piece.is_cue
        if is_cue and not (is_answer and piece.holder.element.tag in ("td", "dd")):
            cue, first, after, is_next = piece, None, value, True
            spoken_for.add(piece.whole)
            continue
        leading = LEADING_CUE.match(value) if is_text else None
        if leading and seen[leading[1] + ":"] >= max(2, 0.3 * total) * (total > 1):
            cue = None
            yield Entry(number, piece, leading[2], path, leading[1], after)
            continue
        if cue and first is None and is_worded(piece):
            first, row = piece, common_part(cue, piece)
        if cue and first and row and not continues(piece, first, row):
            cue = None
        is_template = is_text and seen[value] >= max(2, TEMPLATE_SHARE * total)
        yield Entry(
            number, piece, value, path, cue.text if cue else "", after, is_template, is_next
        )
        if is_template:
            after = value
        is_next = is_template if is_text else is_next


def common_part(one: Piece, later: Piece) -> Part:
    part = later.holder
    while part.parent and not holds(part, one):
        part = part.parent
    return part


def holds(part: Part, piece: Piece) -> bool:
    inner: Part | None = piece.holder
    while inner and len(inner.path) > len(part.path):
        inner = inner.parent
    return inner is part


def continues(piece: Piece, first: Piece, row: Part) -> bool:
    """A cue speaks of its line, and of the values like the first that come after it."""
    is_like = piece.path == first.path and piece.holder is not row
    return (piece.line == first.line or is_like) and holds(row, piece)
