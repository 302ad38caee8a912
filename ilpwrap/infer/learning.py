"""From a plan to a wrapper whose rules give back the values that were placed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ilpwrap.errors import LabelError
from ilpwrap.infer.plan import Plan, labels_of
from ilpwrap.labels.label import Label
from ilpwrap.labels.validation import without_path
from ilpwrap.learner.pipeline import Options, learn_wrapper
from ilpwrap.learner.result import Learning
from ilpwrap.page.equality import key_of
from ilpwrap.schema import Field, FieldPath, values_at
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.loaded import LoadedWrapper
from ilpwrap.wrapper.program import RULES

# A second set of labels is tried if the rules miss more than one in so many of the planned values.
TOLERATED = 8


@dataclass
class Learned:
    learning: Learning
    labels: list[Label]
    agreement: dict[FieldPath, float]  # the share of each field's planned values that are read
    failed: list[FieldPath]  # the fields whose rules do not give back their labels

    @property
    def merit(self) -> float:
        shares = [share for path, share in self.agreement.items() if path not in self.failed]
        return sum(shares) / len(self.agreement)


def learn_plan(plan: Plan, pages: Sequence[Page], options: Options) -> Learned | None:
    """Return None if no rule is found. A field that fails keeps neither a rule nor a label."""
    assert options.schema
    attempts: list[Learned] = []
    for attempt in range(2 if plan.many or plan.confidences else 1):
        labels = labels_of(plan, options.schema, attempt)
        if labels and all(labels != earlier.labels for earlier in attempts):
            try:
                learning = learn_wrapper(labels, pages, replace(options, skips=False))
            except LabelError:
                continue
            attempts.append(checked(plan, labels, learning, options.schema))
            has_lost_a_guess = attempts[-1].failed and plan.confidences
            if TOLERATED * (1 - attempts[-1].merit) < 1 and not has_lost_a_guess:
                break
    best = max(attempts, key=lambda each: each.merit, default=None)
    if best is None or not best.merit:
        return None
    best.learning.wrapper = without_rules(best.learning.wrapper, best.failed)
    for path in best.failed:
        best.labels = [replace(label, data=without_path(label.data, path)) for label in best.labels]
    best.labels = [label for label in best.labels if label.data]
    return best


def planned(plan: Plan, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Plan]]:
    yield from (((*path, name), plan) for name in plan.columns)
    for name, inner in plan.inner.items():
        yield from planned(inner, (*path, name))


def checked(plan: Plan, labels: list[Label], learning: Learning, schema: Field) -> Learned:
    read = {document.page: records for document, records in learning.records.items()}
    learned, fields = Learned(learning, labels, {}, []), dict(schema.leaves())
    for path, own in planned(plan):
        placed = Counter(
            (page, key_of(value))
            for number, values in own.columns[path[-1]].values.items()
            if (page := own.records[number].document.page) in read
            for value in values
        )
        given = Counter(
            (p, key_of(v)) for p, records in read.items() for v in values_at(records, path)
        )
        if fields[path].is_passage:  # a passage is placed as plain paragraphs
            learned.agreement[path] = float(bool(given))
        else:
            learned.agreement[path] = (given & placed).total() / max(1, placed.total())
        wanted_back = [
            (label.page, key_of(value))
            for label in labels
            for value in values_at(label.data, path)
            if isinstance(value, str) and fields[path].type == "text"
        ]
        is_given_back = all(each in given for each in wanted_back)
        if not learned.agreement[path] or not is_given_back:
            learned.failed.append(path)
    return learned


def without_rules(wrapper: LoadedWrapper, paths: Sequence[FieldPath]) -> LoadedWrapper:
    """Return the wrapper with these fields in its schema, but always empty."""
    program = wrapper.program
    subjects = {(program.record_name(path[:-1]), path[-1]) for path in paths}
    kept = [
        clause
        for clause in program.clauses
        if clause.head.name not in (*RULES, "profile") or clause.head.args[:2] not in subjects
    ]
    return LoadedWrapper(kept) if subjects else wrapper
