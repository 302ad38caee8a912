"""A page's source, to be searched for delimiters. Where it can be, it is left as bytes."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Protocol

from stringzilla import Str

from ilpwrap.page.document import Document, Once
from ilpwrap.sources.parse import decoded, encoding_of, keeps_ascii, source_text

UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
# In these, a byte of another character may be that of a letter or a digit.
DOUBLE_BYTE = frozenset({"Shift_JIS", "GBK", "gb18030", "Big5", "EUC-KR"})


class Searchable(Protocol):
    def find(self, needle: str, start: int = 0, /) -> int: ...

    def __len__(self) -> int: ...

    def __getitem__(self, stretch: slice, /) -> Any: ...


@Once
def page_source(document: Document) -> str:
    return source_text(document.page).replace("\r\n", "\n")


@Once
def page_encoding(document: Document) -> str | None:
    return encoding_of(document.page)


@Once
def page_bytes(document: Document) -> Searchable | None:
    """None unless its markup is spelled in ASCII. ISO-2022-JP leaves ASCII with an escape."""
    content, given = document.page.content, document.page.encoding
    if isinstance(content, str) or content[:2] in UTF16_MARKS or (given and not keeps_ascii(given)):
        return None
    found: Searchable = Str(content)
    return found if found.find("\x1b") < 0 else None


@Once
def bytes_with_lf(document: Document) -> Searchable:
    content = document.page.content
    assert isinstance(content, bytes)
    found: Searchable = Str(content.replace(b"\r\n", b"\n") if b"\r" in content else content)
    return found


@lru_cache(maxsize=1024)
def hazards(delimiters: tuple[str, ...]) -> tuple[bool, bool, bool]:
    """Whether any is not ASCII, holds a line end, or starts as a character's second byte may."""
    return (
        not all(map(str.isascii, delimiters)),
        any("\n" in each or "\r" in each for each in delimiters),
        any(each[:1] > "?" or each[:1].isdigit() for each in delimiters),
    )


def searchable(delimiters: tuple[str, ...], document: Document) -> Searchable:
    """The page's bytes, if these are found in them just where they are in its text."""
    source, (is_foreign, has_line_end, may_be_second) = page_bytes(document), hazards(delimiters)
    if source is None or is_foreign or (may_be_second and not is_single_byte(document)):
        return page_source(document)
    return bytes_with_lf(document) if has_line_end else source


def is_single_byte(document: Document) -> bool:
    """Whether each byte that looks like ASCII is so."""
    return document.page.content.isascii() or page_encoding(document) not in DOUBLE_BYTE


def stretch(source: Searchable, start: int, end: int, document: Document) -> str:
    """The text between two places that were found in the source."""
    if type(source) is str:
        return source[start:end]
    piece = bytes(source[start:end])
    text = piece.decode() if piece.isascii() else decoded(piece, page_encoding(document))
    return text.replace("\r\n", "\n").removeprefix("\ufeff" * (not start))
