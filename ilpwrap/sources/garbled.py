"""Values that were garbled, as their page is not in the encoding that it was read in.

The values are checked and not the page, as many pages have a bad byte far from their data.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from turbohtml import Document, Element

from ilpwrap.sources.page import Page
from ilpwrap.sources.parse import encoding_of, is_utf8, source_text

_REPLACEMENT = "\ufffd"


def drop_garbled(records: Sequence[object], page: Page, root: Element | None) -> list[str]:
    """Take the garbled values out of the records, and say why if there were any."""
    content = page.content
    # One record is sooner seen to be ASCII than its page is.
    if isinstance(content, str) or (len(records) > 1 and content.isascii()):
        return []
    texts = [text for text in _texts(list(records)) if not text.isascii()]
    if not texts or content.isascii():
        return []
    document = None if root is None else root.parent
    encoding = (isinstance(document, Document) and document.encoding) or encoding_of(page)
    if not page.encoding and encoding != "UTF-8" and is_utf8(content):
        wrong = {character for character in set(source_text(page)) if not character.isascii()}
        cause = f"the page declares {encoding}, but it is UTF-8. Give --encoding utf-8."
    elif any(_REPLACEMENT in text for text in texts) and _has_bad_bytes(page, content, encoding):
        wrong = {_REPLACEMENT}
        cause = "the page has bytes that its encoding lacks. Give its real one with --encoding."
    else:
        return []
    garbled = [text for text in texts if not wrong.isdisjoint(text)]
    if not garbled:
        return []
    _drop(list(records), set(garbled))
    return [f"{garbled[0][:60]!r} is garbled, so it and any like it are left out: {cause}"]


def _has_bad_bytes(page: Page, content: bytes, encoding: str | None) -> bool:
    """A page may also hold the replacement character itself, from an earlier mistake."""
    spellings = {"UTF-8": "utf-8", "UTF-16LE": "utf-16-le", "UTF-16BE": "utf-16-be"}
    own = content.count(_REPLACEMENT.encode(spellings[encoding])) if encoding in spellings else 0
    return source_text(page).count(_REPLACEMENT) > own


def _texts(holder: list[object] | dict[str, object]) -> Iterator[str]:
    for value in holder.values() if isinstance(holder, dict) else holder:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | dict):
            yield from _texts(value)


def _drop(holder: object, garbled: set[str]) -> None:
    if isinstance(holder, list):
        holder[:] = [each for each in holder if not (isinstance(each, str) and each in garbled)]
        for each in holder:
            _drop(each, garbled)
    elif isinstance(holder, dict):
        for name, value in holder.items():
            if isinstance(value, str) and value in garbled:
                holder[name] = None
            _drop(value, garbled)
