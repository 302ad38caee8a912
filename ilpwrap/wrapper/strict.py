"""Strict mode: a value that a witness disputes is withheld."""

from __future__ import annotations

from dataclasses import replace

from turbohtml import Element

from ilpwrap.errors import PageError
from ilpwrap.schema import DOUBTS, Record
from ilpwrap.sources.garbled import drop_garbled
from ilpwrap.sources.page import Page
from ilpwrap.wrapper.engine.combine import is_empty
from ilpwrap.wrapper.loaded import LoadedWrapper, Outcome, missing_required
from ilpwrap.wrapper.witnesses import Comparison, Witnesses, quoted


class StrictWrapper(LoadedWrapper):
    """Runs every witness on every record. Each record has `_doubts`: a reason by field."""

    def __init__(self, wrapper: LoadedWrapper) -> None:
        super().__init__(wrapper.program.as_typed, *wrapper.settings)
        self.plain = wrapper
        self.witnesses = Witnesses(wrapper.program, wrapper.settings[1])

    def __reduce__(self) -> tuple[object, ...]:
        return StrictWrapper, (self.plain,)

    def read(self, page: Page, root: Element | None = None) -> Outcome:
        outcome, document = self.plain.read_with_document(page, root)
        if outcome.failed or document is None:
            return outcome
        try:
            compared = self.witnesses.compare(document)
        except PageError as error:
            return Outcome(page.name, problems=[str(error)], failed=True)
        records = [self.judged(*each) for each in compared if not is_empty(each[0])]
        drop_garbled(records, page, document.root)  # the plain wrapper has said why
        missing = (f"{page.name}: {each}" for each in missing_required(records, self.schema))
        problems = list(dict.fromkeys([*outcome.problems, *missing]))
        return replace(outcome, records=records, problems=problems)

    def judged(self, record: Record, comparisons: list[Comparison]) -> Record:
        doubts = {}
        for each in comparisons:
            if reason := self.doubt(each):
                doubts[each.where] = reason
                each.holder[each.path[-1]] = [] if isinstance(each.value, list) else None
        return {**record, DOUBTS: doubts}

    def doubt(self, compared: Comparison) -> str | None:
        if compared.dissent:
            return str(compared)
        if compared.said and not compared.agreeing and not is_empty(compared.value):
            return f"the rule reads {quoted(compared.value)}, but no witness reads anything"
        return None
