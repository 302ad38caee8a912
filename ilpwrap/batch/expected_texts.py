"""Texts that every page must have, such as the "Sign out" that only a member sees."""

from __future__ import annotations

from collections.abc import Sequence

from ilpwrap.errors import PageError
from ilpwrap.page.equality import fold
from ilpwrap.page.tree import inside
from ilpwrap.sources.page import Page
from ilpwrap.sources.parse import json_script, parse

BUTTONS = "input:is([type=submit i], [type=button i])"


def check_expected(page: Page, expected: Sequence[str]) -> None:
    """Raise PageError if the page lacks one. A script may hold the words for any visitor."""
    root = parse(page)
    if json_script(root) is None:
        root.remove("script,style")
    labels = (button.attr("value") or "" for button in inside(root, BUTTONS))
    shown = fold("".join([root.text, *labels])).casefold()
    for words in expected:
        if fold(words).casefold() not in shown:
            raise PageError(f"{page.name}: it lacks the text {words!r}. Has a login expired?")
