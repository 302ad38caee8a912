"""Page text, made safe inside CSS selectors and XPath."""

import re


def css_name(name: str) -> str:
    return re.sub(r"^[\d-]|[^\w-]", lambda found: f"\\{ord(found[0]):x} ", name, flags=re.ASCII)


def css_string(value: str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\{ord(found[0]):x} ", value) + '"'


def css_path(path: str) -> str:
    steps = [css_name(tag) for tag in path.removeprefix("/").split("/")]
    if path.startswith("/"):
        steps[0] += ":root"
    return f":is({' > '.join(steps)} > *)"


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
