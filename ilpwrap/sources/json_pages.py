"""JSON as a page: one value, or several in a row as in JSON Lines."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

# Numbers stay as they were written, so decimals are exact.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
# Some APIs start a reply with code that stops another site from running it as a script.
GUARD = r"\s*+(?:\)\]\}',?|while ?\(1\);|for ?\(;;\);)?\s*+"
OPENING = re.compile(GUARD + r"""(?:\{\s*+["}]|\[\s*+[\[\]{"])""")
# Between values there may be a mark of RFC 7464, and after them `save_page` notes the address.
GAP = re.compile(r"[\s\x1e]*+(?:<!-- saved from url=\S++ -->\s*+)?")
# What ilpwrap writes: a record names its page, and so does a label.
OURS = re.compile(rb'"_page"\s*:\s*"|"page"\s*:\s*"[^"]*\.[^"]*"\s*,[^{\[]*"data"\s*:')
OURS_WITHIN = 2**16  # bytes


def is_json(content: bytes | str) -> bool:
    start = content[:512]
    text = start if isinstance(start, str) else start.replace(b"\0", b"").decode("latin-1")
    return OPENING.match(text.lstrip("\ufeff\xef\xbb\xbf\xfe\xff\x1e")) is not None


def is_json_type(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower().endswith(("json", "jsonl", "json-seq"))


def is_json_data(head: bytes) -> bool:
    """Whether a file is JSON, and neither the labels nor the records that lie beside pages."""
    return is_json(head) and not OURS.search(head.replace(b"\0", b""))


def json_values(text: str) -> Iterator[object]:
    """Raises JSONDecodeError."""
    at = re.match(GUARD, text).end()  # type: ignore[union-attr]
    while (at := GAP.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        value, at = DECODER.raw_decode(text, at)
        yield value
