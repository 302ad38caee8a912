"""Noticing a way to the next page that a crawl does not take."""

from __future__ import annotations

import re

from turbohtml import Element

_CONTROLS = (
    ":is(a, button, input[type=submit], input[type=button], input[type=image], [onclick])"
    ":not([disabled], [aria-disabled=true], [class*=disabled], [class*=disabled] > *)"
    ":not(:is([class*=carousel], [class*=slick], [class*=swiper], [class*=slider]) *)"
)
_NEXT = re.compile(
    r"(?i)\W*(?:(?:go to )?next(?: page| \d+| results)?|(?:load|show) more(?: results)?"
    r"|older(?: posts| entries)?|weiter|nächste(?: seite)?|(?:page )?suivante?|siguiente"
    r"|successiva|próxima|volgende|далее|下一页|下一頁|次へ|다음)\W*|[>›»→]"
)


def unfollowed_pager(root: Element) -> tuple[str, str] | None:
    """The words on a control that leads on, and its kind: link, form or script."""
    for control in root.select(_CONTROLS):
        names = (control.attr(name) or "" for name in ("value", "aria-label", "title", "alt"))
        texts = [" ".join(text.split()) for text in (control.text, *names)]
        words = next((text for text in texts if len(text) < 40 and _NEXT.fullmatch(text)), None)
        if words is None and "next" in (control.attr("rel") or "").split():
            words = texts[0][:40] or "next"
        if words is not None and (kind := _kind(control)):
            return words, kind
    return None


def _kind(control: Element) -> str | None:
    href = (control.attr("href") or "").strip().lower()
    if href and not href.startswith(("#", "javascript:")):
        return "link"
    if control.tag in ("button", "input") and control.closest("form") is not None:
        return "script" if control.attr("type") == "button" else "form"
    # An <a> with no address is how many pagers grey out their last link.
    return None if control.tag == "a" and not (href or control.attr("onclick")) else "script"
