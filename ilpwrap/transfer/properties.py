"""What schema.org, Open Graph and Dublin Core say of a field with a common name.

Only properties that many kinds of thing have are here. The labels say what one kind is like.
"""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from ilpwrap.page.names import name_words
from ilpwrap.page.shapes import CURRENCY, SHAPES

HEADLINE = "headline"  # also what a page's main heading is called
# The forms that values have. The first that fits is a value's own.
FORMS = {
    "image": r"(?:https?:)?/\S*(?:\.(?:jpe?g|png|gif|webp|avif)|/im(?:age|g)s?/)\S*",
    "url": r"(?:https?://|\.{0,2}/|www\.).*|[^\s/]+/\S*[a-z]\S*|\S+\.(?:pdf|html?|aspx?|php)\b\S*",
    "currency": rf"[{CURRENCY}]",
    "abbreviation": r"[A-Z]{3}",
    "handle": r"@\w+",
    "date": r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:T.*)?|\d\d?\.?[ -]\D{3,12}[ -]\d\d(?:\d\d)?"
    r"|\D{3,12}(?:\d\d?,)? \d{4}",
    "amount": r"\d{1,6}(?:[., ]\d{3})*(?:[.,]\d\d?)?",
    "price": SHAPES["price"].pattern,
    "code": r"(?=.*\d)(?=.{3,24}$)(?!.*[a-z]{4}).*",
    "name": r"(?=.{2,45}$)\S+(?: \S+){0,3}(?<![.!?:])",
    "phrase": r".{2,160}(?<![.:])",
    "prose": r".{25,}",
}


class Property(NamedTuple):
    names: tuple[str, ...]  # that mean the same
    forms: tuple[str, ...]  # that its range allows


PROPERTIES = tuple(
    Property(tuple(names.split()), tuple(forms.split()))
    for names, forms in {
        f"title name {HEADLINE}": "name phrase",
        "author creator byline": "name",
        "description summary abstract": "prose phrase",
        "body text content paragraph articleBody": "prose",
        "keywords tag topic subject": "name",
        "category genre section": "name",
        "brand manufacturer": "name",
        "publisher": "name",
        "image thumbnail photo": "image url",
        "url link website": "url",
        "date datePublished published_time": "date",
        "currency priceCurrency": "currency abbreviation",
        "price price:amount": "amount price",
        "rating ratingValue": "amount",
        "sku productID": "code amount",
        "mpn": "code amount",
        "gtin ean upc isbn": "code",
        "telephone phone": "code",
        "address streetAddress": "name phrase",
    }.items()
)
UNKNOWN = Property((), ())
_FORMS = re.compile("|".join(f"(?P<{name}>{form})" for name, form in FORMS.items()), re.S)


@cache
def property_of(field: str) -> Property:
    """By the last word of the field's name that is a property's: a "job_title" is a title."""
    for word in reversed(name_words(field)):
        for each in PROPERTIES:
            if word in each.names or word.removesuffix("s") in each.names:
                return each
    return UNKNOWN


def form_of(text: str) -> str:
    found = _FORMS.fullmatch(text if len(text) < 400 else text[:200] + text[-200:])
    return (found and found.lastgroup) or "other"
