"""Noticing a file that is not the page that its user saw."""

import re

from turbohtml import Element

_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root, [ng-view], [ui-view]"
_CODE = "script:is(:not([type]), [type=''], [type=module], [type*=javascript])"
_SHOWN_TEXT = (
    ".//text()[not(ancestor::script or ancestor::style or ancestor::noscript or ancestor::head)]"
)
_SOURCE_VIEW = "body#viewsource, td.line-number + td.line-content > span.html-tag"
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


def is_source_view(root: Element) -> bool:
    """Whether it is Chrome's or Firefox's page that shows another's source."""
    return root.select_one(_SOURCE_VIEW) is not None


def why_not_the_page(root: Element) -> str | None:
    if is_source_view(root):
        return "this is a browser's view of a page's source. Save the page itself."
    if is_script_shell(root):
        return (
            "the page is only a shell that JavaScript fills. "
            "Fetch it with --render, or save it from a browser."
        )
    return None


def _shown_text(element: Element) -> str:
    texts = element.xpath(_SHOWN_TEXT)
    return " ".join(" ".join(map(str, texts)).split()) if isinstance(texts, list) else ""
