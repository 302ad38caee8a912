"""Page text, made safe inside XPath."""

from __future__ import annotations

import re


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
