"""The pages that a wrapper is learned from: a sample that depends on their contents alone."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from ilpwrap.containers import spread
from ilpwrap.errors import LabelError, PageError
from ilpwrap.labels.label import Label
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.tree import inner_tags
from ilpwrap.sources.page import Page
from ilpwrap.sources.source import Source

MOST_READ = 400  # of the pages in a folder; those that are ranked on are chosen among these
MOST_PAGES = 20  # unlabelled pages that the ranking uses
MOST_BYTES = 12 * 2**20  # of those pages together, once there are a few


def sampled_sources(sources: Iterable[Source], most: int = MOST_READ) -> list[Source]:
    """An even sample, with no more than twice as many in memory at a time."""
    kept: list[Source] = []
    step = 1
    for number, source in enumerate(sources):
        if number % step == 0:
            kept.append(source)
            if len(kept) == 2 * most:
                kept, step = kept[::2], 2 * step
    return spread(kept, most)


def digest(page: Page) -> bytes:
    content = page.content
    data = content if isinstance(content, bytes) else content.encode("utf-8", "replace")
    return hashlib.sha256(data).digest()


def labelled_document(label: Label, parser: str) -> IndexedDocument:
    try:
        return IndexedDocument(label.page, parser)
    except PageError as error:
        raise LabelError(f"{label.where}: {error}") from None


def unlabelled_documents(
    pages: Iterable[Page], labels: Sequence[Label], parser: str, problems: list[str]
) -> Iterator[IndexedDocument]:
    """A sample that depends on the pages' contents alone, not on their names or order."""
    known = {digest(label.page) for label in labels}
    kept: dict[bytes, Page] = {}
    for page in pages:
        if (key := digest(page)) not in known:
            kept.setdefault(key, page)
            if len(kept) > MOST_PAGES:
                del kept[max(kept)]
    size = 0
    for number, key in enumerate(sorted(kept)):
        if (size := size + len(kept[key].content)) > MOST_BYTES and number >= 2:
            break
        try:
            yield IndexedDocument(kept[key], parser)
        except PageError as error:
            problems.append(str(error))


def of_the_site(
    labelled: list[IndexedDocument], others: list[IndexedDocument]
) -> tuple[list[IndexedDocument], list[str]]:
    """Leave out the pages that share next to nothing with any labelled page."""
    kept, notes = [], []
    for document in others:
        if any(is_alike(each, document) for each in labelled):
            kept.append(document)
        else:
            notes.append(f"{document.page.name} lacks the site's template, and was left out.")
    return kept, notes


def is_alike(one: IndexedDocument, other: IndexedDocument) -> bool:
    if len(one.marks.keys() & other.marks.keys()) >= 0.05 * min(len(one.marks), 60):
        return True
    # A very plain page has nothing but its tags.
    tags, others = (set(inner_tags(each.root)) for each in (one, other))
    return len(tags & others) >= 0.8 * len(tags | others)
