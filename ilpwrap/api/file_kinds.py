"""What a file that is about to be replaced holds."""

from __future__ import annotations

import json
import re
from enum import Enum
from pathlib import Path

from ilpwrap.sources.content import HEAD_BYTES, looks_like_page
from ilpwrap.sources.file_names import ARCHIVES, kind_of
from ilpwrap.writers.sink import SQLITE_HEADER

_SNIFFED_BYTES = 64 * 2**10
_OWN_XML = re.compile(rb'<\?xml version="1.0" encoding="UTF-8"\?>\n<records>\n|<page\b')
_WRAPPER = re.compile(r"^[ \t]*wrapper\(\s*format\(", re.MULTILINE)
_JSON_LABEL = re.compile(r'[\s\[]*\{(?=.*"page"\s*:)(?=.*"data"\s*:)', re.DOTALL)
_SHEET_HEADER = re.compile(r'(?im)^"? *page *"?[,;\t|]|[,;\t|]"? *page *"?([,;\t|]|\r?$)')


class FileKind(Enum):
    """Each value is how a message names the kind."""

    PAGE = "a page"
    ARCHIVE = "an archive"
    LABELS = "a labels file"
    SCHEMA = "a schema"
    WRAPPER = "a wrapper"
    DATABASE = "a database"


def kind_in(path: Path) -> FileKind | None:
    """None is for records, reports and whatever is unknown."""
    with path.open("rb") as file:
        head = file.read(_SNIFFED_BYTES)
    if not head.strip() or _OWN_XML.match(head):
        return None
    if head.startswith(SQLITE_HEADER):
        return FileKind.DATABASE
    name = path.resolve().name.lower()
    if name.endswith(".toml"):
        return FileKind.SCHEMA
    if name.endswith(".xlsx"):
        return FileKind.LABELS
    if kind_of(name) in ARCHIVES:
        return FileKind.ARCHIVE
    text = head.decode(json.detect_encoding(head), "replace")
    if _holds_records(text):
        return None
    if _WRAPPER.search(text):
        return FileKind.WRAPPER
    if _holds_labels(text, name):
        return FileKind.LABELS
    is_markup = text.lstrip().startswith("<") and looks_like_page(head[:HEAD_BYTES])
    is_named_page = kind_of(name) == "page" and not name.endswith(".xml")
    return FileKind.PAGE if is_named_page or (is_markup and not name.endswith(".svg")) else None


def _holds_records(text: str) -> bool:
    """Their `_page` tells them from labels, even if they have fields named page and data."""
    first = text.removeprefix("[\n").partition("\n")[0].rstrip(",\r")
    try:
        record = json.loads(first)
    except (ValueError, RecursionError):
        return not first.startswith(("{", "[")) and "_page" in first.replace('"', "").split(",")
    return isinstance(record, dict) and "_page" in record


def _holds_labels(text: str, name: str) -> bool:
    if _JSON_LABEL.match(text):
        return True
    if name.endswith(".txt"):
        return bool(_SHEET_HEADER.search(text.partition("\n")[0]))
    return name.endswith((".csv", ".tsv", ".tab")) and bool(_SHEET_HEADER.search(text))
