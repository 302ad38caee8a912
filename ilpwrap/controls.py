"""The characters that a terminal would obey or that XML forbids, and their escapes."""

import re
from collections.abc import Callable

CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
Escape = Callable[[str], str]


def unicode_escape(character: str) -> str:
    """In a string of JSON, Prolog or Python, this reads as the same character."""
    return character if character == "\t" else f"\\u{ord(character):04x}"


def xml_escape(character: str) -> str:
    return f"&#{ord(character)};"


def escape_controls(text: str, escape: Escape = unicode_escape) -> str:
    return CONTROLS.sub(lambda found: escape(found[0]), text)


def for_xml(text: str) -> str:
    return NOT_IN_XML.sub("\ufffd", text)
