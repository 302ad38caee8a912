"""Values that were garbled, as their page is not in the encoding that it was read in.

The values are checked and not the page, as many pages have a bad byte far from their data.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from turbohtml import Document, Element

from ilpwrap.sources.page import Page
from ilpwrap.sources.parse import WESTERN, encoding_of, is_utf8, parse_html5, source_text

HOLDERS = (list, dict)
_REPLACEMENT = "\ufffd"
_ACCENTED_WORD = re.compile(r"[A-Za-z][^\0-\x7f]|[^\0-\x7f][A-Za-z]")


def drop_garbled(records: Sequence[object], page: Page, root: Element | None) -> list[str]:
    """Take the garbled values out of the records, and say why if there were any."""
    content = page.content
    # One record is sooner seen to be ASCII than its page is.
    if isinstance(content, str) or (len(records) > 1 and content.isascii()):
        return []
    texts = _foreign_texts(records)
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
    elif encoding == WESTERN and (rival := _rival_encoding(page, content, texts)):
        name, wrong = rival
        cause = f"the page names no encoding. Give --encoding {name}, or else {WESTERN}."
    else:
        return []
    garbled = [text for text in texts if not wrong.isdisjoint(text)]
    if not garbled:
        return []
    _drop(list(records), set(garbled))
    return [f"{garbled[0][:60]!r} is garbled, so it and any like it are left out: {cause}"]


def _rival_encoding(page: Page, content: bytes, texts: list[str]) -> tuple[str, set[str]] | None:
    """Return another Latin encoding that the page may be in, and the characters that it changes.

    The page was read as Western for want of any hint. Without that leaning, the detector must
    prefer another encoding for the whole page, and clearly so for the words of the values.
    """
    from turbohtml.detect import detect_all

    words = {word for text in texts for word in text.split() if _ACCENTED_WORD.search(word)}
    sample = " ".join(sorted(words)).encode(WESTERN, "ignore")
    if page.encoding or sample.isascii():
        return None
    guess, *others = detect_all(sample)
    is_close = any(o.encoding == WESTERN and 2 * o.confidence >= guess.confidence for o in others)
    if not (guess.codec and guess.encoding) or guess.encoding == WESTERN or is_close:
        return None
    if detect_all(content)[0].encoding == WESTERN:
        return None
    if parse_html5(page).encoding_confidence == "certain":
        return None
    return guess.encoding, set(sample.decode(WESTERN)) - set(sample.decode(guess.codec))


def _has_bad_bytes(page: Page, content: bytes, encoding: str | None) -> bool:
    """A page may also hold the replacement character itself, from an earlier mistake."""
    spellings = {"UTF-8": "utf-8", "UTF-16LE": "utf-16-le", "UTF-16BE": "utf-16-be"}
    own = content.count(_REPLACEMENT.encode(spellings[encoding])) if encoding in spellings else 0
    return source_text(page).count(_REPLACEMENT) > own


def _foreign_texts(values: Iterable[object]) -> list[str]:
    """Return the texts in these values, at any depth, that are not ASCII."""
    texts: list[str] = []
    while values:
        values = [v for v in values if v is not None and not (type(v) is str and v.isascii())]
        texts += [value for value in values if isinstance(value, str)]
        holders = [v.values() if type(v) is dict else v for v in values if isinstance(v, HOLDERS)]
        values = list(chain.from_iterable(holders))
    return texts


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
