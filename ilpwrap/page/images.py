"""The address of the image that an element shows, once it has loaded."""

from __future__ import annotations

import re

from turbohtml import Element

from ilpwrap.page.texts import attribute

LAZY = re.compile(r"data-(?:[\w-]*-)?(?:src|original|lazy|lazysrc|lazyload|echo)")
STAND_IN = re.compile(
    r"(?i)^(?:data:|about:|#|$)"
    r"|(?:^|[/_.-])(?:blank|spacer|placeholder|pixel|transparent|1x1|loading|loader|spinner|lazy)"
    r"[^/]{0,12}\.(?:gif|svg|png)\b"
)
PICTURE = re.compile(r"(?i)^\S+\.(?:jpe?g|png|gif|webp|avif|svg)(?:[?#]\S*)?$")
# As in the HTML standard, an address may hold commas, and ends at a space.
CANDIDATE = re.compile(r"[\s,]*+(?:(\S++)(?<=,)|(\S++)\s*+(?:(\d++(?:\.\d++)?)[wx])?[^,]*+)")
CSS_URL = re.compile(r"""(?i)\burl\(\s*+(?:"([^"]*+)"|'([^']*+)'|([^)\s]*+))""")


def image(node: Element) -> str:
    """A stand-in is never the image."""
    names = [name for name in node.attrs if LAZY.fullmatch(name)]
    own = (attribute(node, name) for name in names)
    if found := next((each for each in own if is_address(each)), ""):
        return found
    if is_real(source := attribute(node, "src")) and "data-srcset" not in node.attrs:
        return source
    others = (attribute(node, name) for name in node.attrs if name.startswith("data-"))
    found = largest_image(node) or next((e for e in others if PICTURE.match(e) and is_real(e)), "")
    return found or fallback_image(node)


def is_real(address: str) -> bool:
    return STAND_IN.search(address) is None


def is_address(value: str) -> bool:
    """And not a flag, as in data-lazy="true"."""
    return ("/" in value or "." in value) and is_real(value)


def largest_image(node: Element) -> str:
    """The largest in its srcset."""
    names = sorted((name for name in node.attrs if name.endswith("srcset")), key=len, reverse=True)
    for name in names:
        found = [
            (float(size or 1), address)
            for bare, sized, size in CANDIDATE.findall(attribute(node, name))
            if is_real(address := (bare or sized).rstrip(","))
        ]
        if found:
            return str(max(found, key=lambda each: each[0])[1])
    return ""


def fallback_image(node: Element) -> str:
    """That of its <picture>, or the one that is shown where scripts do not run."""
    above = node.parent
    if node.tag != "img" or type(above) is not Element:
        return ""
    sources = above.select("source") if above.tag == "picture" else []
    after = next((each for each in node.next_siblings if type(each) is Element), None)
    copies = after.select("img") if after is not None and after.tag == "noscript" else []
    found = [*(attribute(each, "src") for each in copies), *map(largest_image, sources)]
    return next(filter(is_real, found), "")


def background_image(node: Element) -> str:
    found = (each for groups in CSS_URL.findall(attribute(node, "style")) for each in groups)
    return next(filter(is_real, found), "")
