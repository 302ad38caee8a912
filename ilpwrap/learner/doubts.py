"""Active learning: the questions whose answers would teach a wrapper the most."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import exp

from ilpwrap.containers import spread
from ilpwrap.labels.validation import as_text
from ilpwrap.learner.anchors import RecordCandidate
from ilpwrap.learner.committee import Committee, Dissent
from ilpwrap.learner.records import LearnedRecord
from ilpwrap.learner.result import Learning
from ilpwrap.learner.scopes import RecordScope
from ilpwrap.learner.write import with_paths
from ilpwrap.page.embedded import json_below, json_text
from ilpwrap.page.nodes import Json, Node, address, parts, runs
from ilpwrap.page.texts import text
from ilpwrap.schema import FieldPath, Value
from ilpwrap.wrapper.engine.combine import Output

LEAST_WEIGHT = 0.5
MOST_RIVALS = 4
MOST_A_FIELD = 3
MOST_UNSEEN = 400  # records that the ranking did not see, and that the committee is asked about
MOST_RECORDS = 200  # in one choice
SHOWN = 60  # characters of a record, or of a value in a line


@dataclass(frozen=True)
class Answer:
    values: list[Value]
    addresses: list[str]  # of the node that each value is read from


@dataclass(frozen=True)
class Doubt:
    """A question about one field of one record, or about which nodes are records.

    A record stands among the values as the start of its text.
    """

    page: str
    field: FieldPath  # from the root record; a list's own path if the doubt is about its records
    anchor: str | None  # the address of the record, or None for the page
    current: list[Value]  # what the wrapper gives
    rivals: list[Answer]  # what else it could be, likeliest first; never nothing, nor `current`
    reason: str
    weight: float  # from 0 to 1
    addresses: list[str] = dataclasses.field(default_factory=list)  # of `current`


def doubts(learning: Learning) -> list[Doubt]:
    """The most pressing first. A wrapper from the `lr` learner has no rivals, and so no doubts."""
    found = []
    for path, record in with_paths(learning.record, ()):
        found += pressing(list(record_dissents(record)), path)
        unseen = unseen_items(record)
        in_list = any(item.scope is not item.document.root for item in record.items)
        # A row in which no field reads anything, such as a table's header, gives no record.
        blank = {
            item
            for number, item in enumerate(record.items)
            if record.field.many and not record.records
            if not any(c.outputs[number] for each in record.fields for c in each.chosen)
        }
        for each in record.fields:
            if each.chosen:
                committee = Committee(each, record.items, in_list)
                dissents = [d for d in committee.dissents() if d.item not in blank]
                dissents += committee.dissents_in(unseen)
                found += pressing(dissents, (*path, each.field.name))
    return sorted(found, key=lambda doubt: -doubt.weight)


def doubt_lines(found: Sequence[Doubt], most: int = 3) -> list[str]:
    """What to tell the user: a line for each of the first few fields in doubt, and what to do."""
    firsts: dict[FieldPath, Doubt] = {}
    for doubt in found:
        firsts.setdefault(doubt.field, doubt)
    lines = [f"In doubt: {question(doubt)}" for doubt in list(firsts.values())[:most]]
    if lines:
        more = f"{len(firsts) - most} more in doubt. " * (len(firsts) > most)
        lines.append(f"{more}Label those pages; `ilpwrap suggest` lists every doubt.")
    return lines


def question(doubt: Doubt) -> str:
    def shown(values: list[Value]) -> str:
        words = json.dumps("; ".join(map(as_text, values)), ensure_ascii=False)
        return words if len(words) <= SHOWN else f"{words[: SHOWN // 2]}…{words[-SHOWN // 2 :]}"

    answers = (doubt.current, *(rival.values for rival in doubt.rivals[:1]))
    choices = " or ".join(shown(each) if each else "absent" for each in answers)
    return f"{'.'.join(doubt.field) or 'the records'} in {doubt.page}: {choices}? {doubt.reason}"


def pressing(dissents: list[Dissent], path: FieldPath) -> list[Doubt]:
    """The weightiest on each of a few pages, since one answer often settles the rest."""
    by_page: dict[str, Dissent] = {}
    for each in sorted(dissents, key=lambda each: -each.weight):
        if each.weight >= LEAST_WEIGHT and len(by_page) < MOST_A_FIELD:
            by_page.setdefault(each.item.document.page.name, each)
    found = []
    for page, (weight, reason, item, current, rivals) in by_page.items():
        anchor = None if item.scope is item.document.root else address(parts(item.scope)[0])
        own, others = choice(current), list(map(choice, rivals[:MOST_RIVALS]))
        weight = round(weight, 3)
        found.append(Doubt(page, path, anchor, own.values, others, reason, weight, own.addresses))
    return found


def choice(output: Output) -> Answer:
    return Answer([value for _, value in output], [address(node) for node, _ in output])


def anchors_in(
    record: LearnedRecord, number: int, clauses: Sequence[RecordCandidate]
) -> list[Node]:
    nodes = {node for each in clauses for node in each.picks[number]}
    return sorted(nodes, key=record.outers[number].document.position)


def unseen_items(record: LearnedRecord) -> list[RecordScope]:
    seen, items = {item.scope for item in record.items}, []
    for number, outer in enumerate(record.outers):
        if not (outer.complete and record.field.name in (outer.label or {})):
            anchors = anchors_in(record, number, record.chosen)
            scopes = runs(anchors) if record.is_run else anchors
            items += [RecordScope(outer.document, scope) for scope in scopes if scope not in seen]
    return spread(items, MOST_UNSEEN)


def record_dissents(record: LearnedRecord) -> Iterator[Dissent]:
    """Where the disputed nodes are neither clearly records nor clearly none, or there are none."""
    if not record.chosen:
        return
    best, later = record.chosen[0], record.chosen[1:]
    rivals = {r.picks: r for r in record.rivals[::-1] if r.explained >= best.explained}
    weights = {
        rival: closeness(best, rival) for rival in rivals.values() if rival.picks != best.picks
    }
    close = sorted((r for r in weights if weights[r] >= LEAST_WEIGHT), key=lambda r: -weights[r])
    filled = sum(any(each.picks[n] for each in record.chosen) for n in range(len(record.outers)))
    for number, outer in enumerate(record.outers):
        said = (outer.label or {}).get(record.field.name)
        if said is not None and (outer.complete or not said):
            continue
        differing = {
            r.picks[number]: r for r in close[::-1] if r.picks[number] != best.picks[number]
        }
        if differing:
            ranked = [rival for rival in close if rival in differing.values()]
            current, *others = (
                as_output(record, number, [each, *later]) for each in (best, *ranked)
            )
            reason = "Clauses that fit the labels disagree about which nodes are records."
            others = [each for each in others if each and each != current]
            yield Dissent(weights[ranked[0]], reason, outer, current, others)
        elif filled >= 0.75 * len(record.outers) and not anchors_in(record, number, record.chosen):
            reason = f"It has no records, but {filled} of {len(record.outers)} have some."
            yield Dissent(LEAST_WEIGHT, reason, outer, (), [])


def closeness(best: RecordCandidate, rival: RecordCandidate) -> float:
    """From 0 to 1: how little the looks of the nodes that they dispute favour the best."""
    disputed = sum(len(set(a) ^ set(b)) for a, b in zip(best.picks, rival.picks, strict=True))
    looks = best.score - best.terms["cost"] - rival.score + rival.terms["cost"]
    return 0.7 * exp(-4 * max(0.0, looks) / (disputed or 1))


def as_output(record: LearnedRecord, number: int, clauses: Sequence[RecordCandidate]) -> Output:
    def words(node: Node) -> str:
        if isinstance(node, Json):
            return " ".join(filter(None, map(json_text, json_below(node))))
        return text(node)

    anchors = anchors_in(record, number, clauses)[:MOST_RECORDS]
    return tuple((node, words(node)[:SHOWN]) for node in anchors)
