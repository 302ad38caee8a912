"""Which pages, and which records of a listing, show the same item as an old label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from turbohtml import Element

from ilpwrap.containers import pair_off, spread
from ilpwrap.page.document import Cache, Document, Once
from ilpwrap.page.equality import fold
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.nodes import Json, Scope, parts
from ilpwrap.page.tree import text_inside
from ilpwrap.schema import Field, Record, Value, as_list, as_text, values_at
from ilpwrap.transfer.columns import CandidateScope
from ilpwrap.transfer.likeness import is_distinctive, plain, tokens

MOST_RECORDS = 60  # of the old ones, that are looked for
MOST_SEARCHED = 500  # units
SAME_PAGE = 0.6
SAME_RECORD = 0.5

_TEXTS: Cache[Scope, str] = Cache()


def leaf_values(record: Record, of: Field) -> list[list[Value]]:
    return [found for path, _ in of.leaves() if (found := values_at(record, path))]


def title_of(document: Document) -> str:
    title = document.root.select_one("title")
    return "" if title is None else title.text


@Once
def title_text(document: Document) -> str:
    return plain(title_of(document))


def share_in(text: str, words: Counter[str]) -> float:
    own = tokens(text)
    return sum(token in words for token in own) / max(1, len(own))


def sameness(
    data: Record | list[Record], of: Field, old: IndexedDocument, new: IndexedDocument
) -> float:
    """How much of an old page's data a new page shows; 0 if it is about something else."""
    if not isinstance(data, list):
        return page_sameness(data, of, old, new)
    values = (each[0] for record in spread(data, MOST_RECORDS) for each in leaf_values(record, of))
    keys = {plain(value) for value in values if is_distinctive(value)}
    return sum(key in plain_text(new) for key in keys) / max(1, len(keys))


def page_sameness(record: Record, of: Field, old: IndexedDocument, new: IndexedDocument) -> float:
    """Other pages may name the item too, in a teaser. They do not have it in their title."""
    values = leaf_values(record, of)
    old_title, new_title = tokens(title_of(old)), tokens(title_of(new))
    texts = [as_text(each[0]) for each in values]
    naming = [text for text in texts if is_named_by(text, old_title)]
    if naming and share_in(max(naming, key=len), new_title) < SAME_PAGE:
        return 0.0
    shares = [
        sum(
            1.0
            if plain(value) in plain_text(new)
            else is_prose(value) * share_in(as_text(value), page_tokens(new)) ** 3
            for value in each[:MOST_RECORDS]
        )
        / len(each[:MOST_RECORDS])
        for each in values
        if is_distinctive(each[0]) or as_text(each[0]) in naming
    ]
    share = sum(shares) / max(1, len(shares))
    return share if share >= SAME_PAGE else 0.0


def is_named_by(text: str, title: Counter[str]) -> bool:
    return len(text) > 2 and share_in(text, title) > 0.8


def is_prose(value: Value) -> bool:
    return isinstance(value, str) and value.count(" ") > 1


@Once
def page_tokens(document: Document) -> Counter[str]:
    return tokens(" ".join(node.data for node in text_inside(document.root)))


@Once
def plain_text(document: Document) -> str:
    return "".join(fold(node.data) for node in text_inside(document.root)).casefold()


def scope_text(scope: Scope, document: IndexedDocument) -> str:
    """Its text and links, as `plain` has them."""
    known = _TEXTS.of(document)
    if scope not in known:
        pieces = []
        for part in parts(scope):
            pieces.append(str(part.value) if isinstance(part, Json) else part.text)
            if type(part) is Element:
                pieces += [link.attr("href") or "" for link in part.select("a")[:20]]
        known[scope] = plain(" ".join(pieces))
    return known[scope]


def matched(
    units: Sequence[CandidateScope],
    olds: Sequence[Sequence[Record]],
    of: Field,
    document: IndexedDocument,
) -> tuple[list[CandidateScope], float]:
    """The units with their old records (`olds`, by outer unit), and how well they match."""
    found, total = list(units), 0.0
    for outer, records in enumerate(olds):
        if not records:
            continue
        numbers = [n for n, unit in enumerate(units) if unit.outer == outer][:MOST_SEARCHED]
        texts = {number: scope_text(units[number].scope, document) for number in numbers}
        sampled = spread(records, MOST_RECORDS)
        keys = [{plain(each[0]) for each in leaf_values(record, of)} for record in sampled]
        counts = Counter(key for each in keys for key in each)
        offers: dict[tuple[int, int], float] = {}
        for at, own in enumerate(keys):
            weights = {key: min(len(key), 20) / counts[key] for key in own}
            whole = sum(weights.values()) or 1
            shares = {
                n: sum(w for k, w in weights.items() if k in t) / whole for n, t in texts.items()
            }
            best = sorted((n for n in shares if shares[n] > SAME_RECORD), key=lambda n: -shares[n])
            offers |= {(at, number): shares[number] for number in best}
        for at, number in pair_off(offers):
            found[number] = replace(found[number], old=sampled[at])
            total += offers[at, number]
    return found, total


def old_records(units: Sequence[CandidateScope], of: Field) -> list[list[Record]]:
    return [as_list((unit.old or {}).get(of.name)) for unit in units]
