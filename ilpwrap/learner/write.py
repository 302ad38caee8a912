"""Step 6, write: the wrapper's clauses, with the rules first and the bookkeeping last."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ilpwrap.learner.anchors import RecordCandidate
from ilpwrap.learner.cover import LearnedField
from ilpwrap.learner.records import LearnedRecord
from ilpwrap.learner.rule import Rule, as_clause
from ilpwrap.learner.score import Candidate
from ilpwrap.logic.terms import Atom, Clause, Struct, Var
from ilpwrap.schema import FieldPath
from ilpwrap.sources.redaction import redact
from ilpwrap.wrapper.english import english
from ilpwrap.wrapper.program import declarations, fact, record_name

MOST_WITNESSES = 3
MOST_ALTERNATIVES = 3
WITNESS_MARGIN = 0.8  # how far its score may be below the chosen rule's


def named(top: LearnedRecord) -> list[tuple[Atom, LearnedRecord]]:
    return [(Atom(record_name(top.field, path)), part) for path, part in with_paths(top, ())]


def opening(top: LearnedRecord, parser: str, site: str | None) -> list[Clause]:
    clauses = declarations(top.field, parser, [name for name, part in named(top) if part.is_run])
    if site and any(field.type == "url" for _, field in top.field.leaves()):
        comment = "Links on a page that has no address of its own start from here."
        clauses.append(replace(fact("site", redact(site)), comment=comment))
    return clauses


def rule_clauses(top: LearnedRecord) -> list[Clause]:
    clauses: list[Clause] = []
    witnesses: list[Clause] = []
    for name, part in named(top):
        if not part.field.many:
            clauses.append(Clause(Struct("record", (name, Var("Scope"), Var("Scope")))))
        for record in part.chosen:
            clauses.append(described(as_clause(record.rule, name, functor="record"), name))
        for each in part.fields:
            field, many = Atom(each.field.name), each.field.many
            clauses += [described(as_clause(c.rule, name, field), field, many) for c in each.chosen]
            witnesses += [as_clause(r, name, field, functor="witness") for r in witnesses_of(each)]
    comment = "Witnesses read the same values by other evidence. They change none."
    return clauses + headed(witnesses, comment)


def bookkeeping(top: LearnedRecord, template: Sequence[str], notes: list[Clause]) -> list[Clause]:
    clauses = [fact("template", tuple(template)), *notes]
    for name, part in named(top):
        clauses += alternatives(name, Atom("_record"), part.chosen[:1], part.rivals)
        for each in part.fields:
            clauses += alternatives(name, Atom(each.field.name), each.chosen[:1], each.rivals)
    return headed(clauses, "Bookkeeping: how the site looks, and the runners-up with their scores.")


def with_paths(record: LearnedRecord, path: FieldPath) -> Iterator[tuple[FieldPath, LearnedRecord]]:
    yield path, record
    for inner in record.records:
        yield from with_paths(inner, (*path, inner.field.name))


def described(clause: Clause, name: str, many: bool = False) -> Clause:
    return replace(clause, comment=f"{name}: {english(clause, many)}")


def headed(clauses: list[Clause], comment: str) -> list[Clause]:
    return [replace(clause, comment=comment) for clause in clauses[:1]] + clauses[1:]


def witnesses_of(learned: LearnedField) -> list[Rule]:
    """Runners-up that share no test with the chosen rule, and never contradict it."""
    if len(learned.chosen) != 1:
        return []
    best = learned.chosen[0]
    kept = [best]
    close = [rival for rival in learned.rivals if rival.score > best.score - WITNESS_MARGIN]
    # One that reads another node is the likeliest not to share a mistake.
    elsewhere = [
        rival
        for rival in close
        if rival.rule.reading[0] != best.rule.reading[0] or rival.rule.family != best.rule.family
    ]
    for rival in (*close[1:2], *elsewhere[:20], *close):
        if len(kept) > MOST_WITNESSES:
            break
        is_new = all(
            rival.rule.tests.isdisjoint(each.rule.tests)
            and (rival.rule.family != each.rule.family or (rival.rule.tests and each.rule.tests))
            for each in kept
        )
        numbers = range(len(best.outputs))
        if is_new and rival not in kept and all(rival.values(n) == best.values(n) for n in numbers):
            kept.append(rival)
    return [each.rule for each in kept[1:]]


def alternatives(
    record: Atom,
    field: Atom,
    chosen: Sequence[Candidate | RecordCandidate],
    rivals: Sequence[Candidate | RecordCandidate],
) -> Iterator[Clause]:
    runners_up = [each for each in rivals if each not in chosen][:MOST_ALTERNATIVES]
    for rank, each in enumerate([*chosen, *runners_up]):
        if rank:
            yield as_clause(each.rule, record, field, rank, functor="alternative")
        terms = (Struct(n, (round(v, 2),)) for n, v in sorted(each.terms.items()) if round(v, 2))
        yield fact("score", record, field, rank, round(each.score, 2) + 0.0, tuple(terms))
