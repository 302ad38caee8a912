"""Labels for pages of JSON, whose keys already say what the columns are."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from ilpwrap.containers import spread
from ilpwrap.discovery.labels import LEAST_PAGES, MOST_RECORDS
from ilpwrap.discovery.names import as_name
from ilpwrap.labels.label import BOUNDS, PICKED, Label
from ilpwrap.page.columns import line_up
from ilpwrap.page.embedded import json_below, json_children, json_text, json_tops
from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.layouts import is_same_site
from ilpwrap.page.nodes import Json, address
from ilpwrap.page.paths import StepPath, path_of
from ilpwrap.page.unfolding import MARKUP
from ilpwrap.schema import Names, Record

DEEPEST = 3  # objects inside a record
MOST_COMPARED = 200  # records

Columns = dict[StepPath, list[Json]]  # a record's values, by the keys that lead to them


def values_in(document: IndexedDocument) -> list[Json]:
    tops = json_tops(document.root, "json", document)
    return [node for top in tops for node in json_below(top) if json_text(node)]


def is_mostly_markup(document: IndexedDocument) -> bool:
    texts = list(map(json_text, values_in(document)))
    return 2 * sum(map(len, filter(MARKUP.search, texts))) > sum(map(len, texts))


def data_size(documents: Sequence[IndexedDocument]) -> int:
    """The characters of their different texts, shown or in JSON."""
    nodes = [node for each in documents for node in values_in(each)]
    shown = (node.data.strip() for each in documents for node in each.texts.owners)
    return sum(map(len, {*map(json_text, nodes), *shown}))


def by_api(documents: Sequence[IndexedDocument]) -> list[list[IndexedDocument]]:
    """The replies with most data first."""
    groups: list[list[IndexedDocument]] = []
    for document in documents:
        if not (group := next((g for g in groups if is_same_site(g[0], document)), [])):
            groups.append(group)
        group.append(document)
    return sorted(groups, key=data_size, reverse=True)


def columns_of(record: Json, above: StepPath = ()) -> Columns:
    """A list of objects inside a record is left out."""
    found: Columns = defaultdict(list)
    for child in json_children(record):
        if json_text(child) and not child.key.startswith(("@", "__")):
            found[*above, child.key].append(child)
        elif type(child.value) is dict and child.index is None and len(above) < DEEPEST:
            found |= columns_of(child, (*above, child.key))
    return dict(found)


def main_list(document: IndexedDocument) -> list[Json]:
    """The objects of one list, if they have most of the page's values."""
    tops = json_tops(document.root, "json", document)
    objects = [node for top in tops for node in json_below(top) if type(node.value) is dict]
    items = (node for node in objects if node.index or (node.parent is None and tops[1:]))
    lists = line_up(items, lambda node: [path_of(node)]).values()
    total = len(values_in(document))
    inner = ((each, sum(bool(json_text(n)) for e in each for n in json_below(e))) for each in lists)
    return next((each for each, size in inner if len(each) > 1 and 2 * size > total), [])


def json_labels(documents: Sequence[IndexedDocument], most: int, many: bool | None) -> list[Label]:
    """`most` bounds the columns."""
    lists = {document: main_list(document) for document in documents}
    fullest = max(documents, key=lambda each: len(lists[each]))
    is_listing = 2 * sum(map(bool, lists.values())) >= len(documents) if many is None else many
    if is_listing:
        nodes = spread(lists[fullest], MOST_COMPARED)
    else:
        nodes = [json_tops(each.root, "json", each)[0] for each in documents]
    records = {node: columns_of(node) for node in nodes}
    counts = Counter(path for columns in records.values() for path in columns)
    kept, claim = dict(counts.most_common(most)), Names().claim
    names = {p: claim(as_name(" ".join(p[-2:])) or "value") for p in counts if p in kept}
    plural = {p for columns in records.values() for p, found in columns.items() if found[0].index}

    def labelled(node: Json) -> Record:
        record: Record = {PICKED: {}}
        for path in filter(records[node].__contains__, names):
            values, places = (list(map(read, records[node][path])) for read in (json_text, address))
            record[names[path]] = values if path in plural else values[0]
            record[PICKED][names[path]] = places if path in plural else places[0]
        return record | ({BOUNDS: address(node)} if is_listing else {})

    firsts = (next(node for node in nodes if path in records[node]) for path in names)
    chosen = {*list(dict.fromkeys([*nodes[: LEAST_PAGES + is_listing], *firsts]))[:MOST_RECORDS]}
    if is_listing:
        data = [labelled(node) for node in nodes if node in chosen]
        return [Label(fullest.page, data, where=fullest.page.name)]
    pages = (pair for pair in zip(documents, nodes, strict=True) if pair[1] in chosen)
    return [Label(each.page, labelled(node), where=each.page.name) for each, node in pages]
