"""Page text, made safe inside XPath."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable


def xpath_string(value: str) -> str:
    if "'" not in value:
        return f"'{value}'"
    if '"' not in value:
        return f'"{value}"'
    return "concat('" + "', \"'\", '".join(value.split("'")) + "')"


def xpath_tag(tag: str) -> str:
    return tag if re.fullmatch(r"[a-z][a-z\d-]*", tag) else f"*[name()={xpath_string(tag)}]"


def xpath_class(name: str) -> str:
    return f"contains(concat(' ', normalize-space(@class), ' '), {xpath_string(f' {name} ')})"


def xpath_path(path: str) -> str:
    steps = [f"parent::{xpath_tag(tag)}" for tag in reversed(path.removeprefix("/").split("/"))]
    return "/".join(steps) + ("[not(parent::*)]" if path.startswith("/") else "")


def short_class(name: str) -> list[str]:
    return [f"@class={xpath_string(name)}", holds("@class", name)]


def holds(subject: str, part: str) -> str:
    return f"contains({subject}, {xpath_string(part)})"


def short_equal(subject: str, value: str) -> list[str]:
    return [f"{each}={xpath_string(value)}" for each in (subject, f"normalize-space({subject})")]


def above(conditions: Iterable[str]) -> list[str]:
    return [f"ancestor::*[{each}]" for each in conditions]


def short_cue(where: str) -> Callable[[str], list[str]]:
    """The text at that place is the cue, in one of its usual spellings."""
    endings = (":", "", "s:", "s")
    return lambda cue: [f"{where}[normalize-space()={xpath_string(cue + end)}]" for end in endings]
