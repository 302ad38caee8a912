"""What a new wrapper does on the pages that it was learned from."""

from __future__ import annotations

from ilpwrap.learner.result import Learning
from ilpwrap.schema import values_at
from ilpwrap.wrapper.english import english

SAMPLES = 3


def summary(learning: Learning) -> list[tuple[str, str, str, str]]:
    """For each record and field: its name, its rule, on how many pages it fires, and values."""
    program, pages = learning.wrapper.program, list(learning.records.values())
    rows = []
    for name, record in program.record_fields.items():
        path = () if record is program.schema else tuple(name.split("."))
        if record.many:
            found = [values_at(records, path) for records in pages]
            rule = "; and ".join(map(english, program.records.get(name, ())))
            rows.append((f"[{name}]", rule, share(found), f"{sum(map(len, found))} records"))
        for field in record.fields:
            if field.type != "record":
                found = [values_at(records, (*path, field.name)) for records in pages]
                clauses = program.fields.get((name, field.name), ())
                joint = "; and " if field.many else "; or else "
                rule = joint.join(english(clause, field.many) for clause in clauses)
                firsts = [values[0] for values in found if values]
                samples = dict.fromkeys(map(str, [*firsts, *(found[0] if found else ())]))
                shown = "\n".join(
                    each[:37] + "…" * (len(each) > 37) for each in list(samples)[:SAMPLES]
                )
                rows.append(
                    (".".join((*path, field.name)), rule or "not learned", share(found), shown)
                )
    return rows


def share(found: list[list[object]]) -> str:
    return f"{sum(map(bool, found))}/{len(found)}"
