"""Noticing a page whose content a browser would build with JavaScript."""

import re

from turbohtml import Element

_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root, [ng-view], [ui-view]"
_CODE = "script:is(:not([type]), [type=''], [type=module], [type*=javascript])"
_SHOWN_TEXT = (
    ".//text()[not(ancestor::script or ancestor::style or ancestor::noscript or ancestor::head)]"
)
_PLACEHOLDER = re.compile(r"(?i)loading|please wait|just a moment|(enable|requires?) javascript")


def is_script_shell(root: Element) -> bool:
    """Whether the page runs a script and shows next to nothing without it.

    Its values may still be in a script's JSON, so ask this only to explain a miss.
    """
    if root.select_one(_CODE) is None:
        return False
    text = _shown_text(root)
    if not text or (len(text) < 100 and _PLACEHOLDER.search(text)):
        return True
    # An application's empty place, with at most a menu and a footer around it.
    places = map(_shown_text, root.select(_MOUNT_POINTS))
    return len(text) < 500 and any(
        not shown or (len(shown) < 100 and _PLACEHOLDER.search(shown)) for shown in places
    )


def _shown_text(element: Element) -> str:
    texts = element.xpath(_SHOWN_TEXT)
    return " ".join(" ".join(map(str, texts)).split()) if isinstance(texts, list) else ""
