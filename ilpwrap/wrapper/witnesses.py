"""Running a wrapper's witnesses beside its fields, as further fields of a second program."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ilpwrap.logic.terms import Atom, Struct
from ilpwrap.page.document import Document
from ilpwrap.page.equality import fold
from ilpwrap.schema import Field, FieldPath, Record, as_text, values_at
from ilpwrap.wording import shortened
from ilpwrap.wrapper.engine.choice import make_engine
from ilpwrap.wrapper.engine.combine import is_empty
from ilpwrap.wrapper.engine.verdicts import LONGEST_QUOTED, Verdict, take_verdicts
from ilpwrap.wrapper.program import DECLARATIONS, NOTES, Program, declarations


@dataclass(frozen=True)
class Comparison:
    """What a field's own clauses, and each of its witnesses, read in one record."""

    path: FieldPath
    holder: Record
    said: tuple[object, ...]

    @property
    def value(self) -> object:
        return self.holder[self.path[-1]]

    @property
    def agreeing(self) -> int:
        return 0 if is_empty(self.value) else sum(is_same(s, self.value) for s in self.said)

    @property
    def dissent(self) -> list[object]:
        """What witnesses read instead. One that reads nothing says nothing."""
        return [s for s in self.said if not is_empty(s) and not is_same(s, self.value)]

    @property
    def doubt(self) -> str | None:
        """Why the witnesses do not bear the value out, if they do not."""
        if self.dissent:
            return str(self)
        if self.said and not self.agreeing and not is_empty(self.value):
            return f"the rule reads {quoted(self.value)}, but no witness reads anything"
        return None

    def __str__(self) -> str:
        return f"the rule reads {quoted(self.value)}, but a witness reads {quoted(self.dissent[0])}"


def is_same(one: object, other: object) -> bool:
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_same, one, other))
    return one == other or (
        isinstance(one, str) and isinstance(other, str) and fold(one) == fold(other)
    )


def quoted(value: object) -> str:
    if is_empty(value):
        return "nothing"
    if isinstance(value, list):
        return quoted(value[0]) + f" and {len(value) - 1} more" * (len(value) > 1)
    return repr(shortened(as_text(value), LONGEST_QUOTED))


def is_unread(record: Record, of: Field) -> bool:
    """Return whether no field was read, as where only a witness reads something."""
    return all(is_empty(record[field.name]) for field in of.fields if field.type != "constant")


class Witnesses:
    """A wrapper's fields and witnesses, run together on whole pages."""

    def __init__(self, program: Program, engine: str = "compiled") -> None:
        self.program = program
        self.aliases: dict[FieldPath, list[str]] = {}
        clauses = [
            clause
            for clause in program.clauses
            if clause.head.name not in {*DECLARATIONS, *NOTES, "witness"}
        ]
        for path, field in program.schema.leaves():
            witnesses = program.witnesses.get((program.record_name(path[:-1]), field.name), ())
            self.aliases[path] = [f"_{field.name} {at}" for at in range(len(witnesses))]
            for alias, witness in zip(self.aliases[path], witnesses, strict=True):
                record, _, *rest = witness.head.args
                clauses.append(replace(witness, head=Struct("field", (record, Atom(alias), *rest))))
        opening = declarations(self.widened(program.schema), program.parser, list(program.runs))
        self.engine = make_engine(Program([*opening, *clauses], program.name), engine)

    def widened(self, record: Field, path: FieldPath = ()) -> Field:
        fields = []
        for field in record.fields:
            own = (*path, field.name)
            fields.append(self.widened(field, own) if field.type == "record" else field)
            fields += [Field(alias, field.type, field.many) for alias in self.aliases.get(own, ())]
        return replace(record, fields=tuple(fields))

    def compare(self, document: Document) -> list[tuple[Record, list[Comparison]]]:
        """Each record in which a field or a witness reads something, with its comparisons."""
        return [
            (record, list(self.comparisons(record, self.program.schema, ())))
            for record in self.engine.records(document)
        ]

    def records_and_verdicts(self, document: Document) -> tuple[list[Record], list[Verdict]]:
        """Return the wrapper's records, with the verdicts of its guards and of its witnesses."""
        schema = self.program.schema
        compared = [pair for pair in self.compare(document) if not is_unread(pair[0], schema)]
        aliases = {alias for names in self.aliases.values() for alias in names}
        verdicts = [verdict for verdict in take_verdicts(document) if verdict.field not in aliases]
        for _, comparisons in compared:
            for comparison in comparisons:
                if reason := comparison.doubt:
                    key = self.program.record_name(comparison.path[:-1]), comparison.path[-1]
                    value, holder = comparison.value, comparison.holder
                    verdicts.append(Verdict("doubted", key, value, reason, holder))
        return [record for record, _ in compared], verdicts

    def comparisons(self, record: Record, of: Field, path: FieldPath) -> Iterator[Comparison]:
        """Takes the witnesses out of the record, and then the inner records left empty."""
        for field in of.fields:
            own = (*path, field.name)
            if field.type != "record":
                said = tuple(record.pop(alias) for alias in self.aliases[own])
                yield Comparison(own, record, said)
                continue
            kept: list[Record] = []
            for inner in values_at(record, (field.name,)):
                compared = list(self.comparisons(inner, field, own))
                if not is_unread(inner, field):
                    kept.append(inner)
                    yield from compared
            record[field.name] = kept if field.many else next(iter(kept), None)
