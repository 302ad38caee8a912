"""Bytes to a tree: the one door to the parsers.

Whichever parser reads the page, the tree is made of turbohtml's nodes.
"""

from __future__ import annotations

import re

import turbohtml
from turbohtml import Element, Text

from ilpwrap import limits
from ilpwrap.errors import IlpwrapError, PageError
from ilpwrap.pages.page import Page

PARSERS = ("html5", "lxml")
# An XML declaration that leads to any root but <html>, or a feed that has no declaration.
FEED = re.compile(
    r"\W{0,3}\s*+(?:<\?xml[^>]*+>(?:\s|<[?!][^>]*+>)*+<(?!html\b)|<(?:rss|feed|urlset)\s)", re.I
)


def parse(page: Page, parser: str = "html5") -> Element:
    """The page's root element."""
    content = page.content
    if len(content) > limits.PAGE_BYTES:
        raise PageError(f"{page.name}: larger than the limit of {limits.PAGE_BYTES >> 20} MB")
    if not content or content.isspace():
        raise PageError(f"{page.name}: the page is empty")
    if len(content) > 3 * limits.PAGE_TAGS and count_tags(content) > limits.PAGE_TAGS:
        raise PageError(f"{page.name}: more tags than the limit of {limits.PAGE_TAGS:,}")
    try:
        if is_feed(content):
            return parse_feed(page)
        root = parse_lxml(source_text(page)) if parser == "lxml" else parse_html5(page).root
    except LookupError:
        raise IlpwrapError(f"{page.name}: {page.encoding!r} is not a known encoding") from None
    assert root is not None
    return tidy(root)


def is_feed(content: bytes | str) -> bool:
    start = content[:512]
    return FEED.match(start if isinstance(start, str) else start.decode("latin-1")) is not None


def keeps_ascii(encoding: str) -> bool:
    """Whether it is a known encoding, and one in which markup is spelled as in ASCII."""
    try:
        return turbohtml.parse(b"markup", encoding=encoding).text == "markup"
    except LookupError:
        return False


def count_tags(content: bytes | str) -> int:
    return content.count(b"<") if isinstance(content, bytes) else content.count("<")


def parse_html5(page: Page) -> turbohtml.Document:
    return turbohtml.parse(
        page.content,
        encoding=page.encoding,
        positions=False,
        allow_declarative_shadow_roots=False,
    )


def source_text(page: Page) -> str:
    """The page's source, decoded as the HTML5 parser decodes it."""
    if isinstance(page.content, str):
        return page.content
    import turbohtml.detect  # noqa: F401  (it registers the whatwg codecs)

    return page.content.decode(f"whatwg-{parse_html5(page).encoding}").removeprefix("\ufeff")


def parse_lxml(source: str) -> Element:
    import lxml.html
    from turbohtml.etree import from_lxml

    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    tree = lxml.etree.fromstring(source.encode("utf-8", "replace"), parser)
    return Element("html") if tree is None else from_lxml(tree).node


def parse_feed(page: Page) -> Element:
    """HTML's rules would empty <link> and drop CDATA, so XML gets an XML parser."""
    import lxml.etree
    from turbohtml.etree import from_lxml

    # lxml knows fewer names of encodings than HTTP uses, so it is given none of them.
    source = source_text(page) if page.encoding else page.content
    is_text = isinstance(source, str)
    content = source.encode() if isinstance(source, str) else source
    parser = lxml.etree.XMLParser(encoding="utf-8" if is_text else None, resolve_entities=False)
    try:
        tree = lxml.etree.fromstring(content.lstrip(), parser)
    except lxml.etree.XMLSyntaxError as error:
        raise PageError(f"{page.name}: broken XML: {error.msg}") from None
    for element in tree.iter(lxml.etree.Element):
        name = lxml.etree.QName(element).localname
        element.tag = f"{element.prefix}-{name}".lower() if element.prefix else name.lower()
    return from_lxml(tree).node


def tidy(root: Element) -> Element:
    """Drop templates, which no browser shows, and make each line of a <pre> a text node."""
    if next(root.iter_elements(("template", "pre")), None) is None:
        return root
    root.remove("template")
    for block in root.select("pre"):
        for node in list(block.descendants):
            if type(node) is Text and "\n" in node.data[:-1]:
                node.replace_with(*map(Text, re.findall(r".*\n|.+", node.data)))
    return root
