"""Texts that every page must have, such as the "Sign out" that only a member sees."""

from __future__ import annotations

from collections.abc import Sequence

from ilpwrap.errors import PageError
from ilpwrap.page.texts import collapse, text
from ilpwrap.sources.page import Page
from ilpwrap.sources.parse import json_script, parse

BUTTONS = "input:is([type=submit i], [type=button i])"


def check_expected(page: Page, expected: Sequence[str]) -> None:
    """Raise PageError if the page lacks one. A script may hold the words for any visitor."""
    root = parse(page)
    script = json_script(root)
    labels = (button.attr("value") or "" for button in root.select(BUTTONS))
    shown = collapse("\n".join([script.text if script else text(root), *labels])).casefold()
    for words in expected:
        if collapse(words).casefold() not in shown:
            raise PageError(f"{page.name}: it lacks the text {words!r}. Has a login expired?")
