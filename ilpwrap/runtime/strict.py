"""Strict mode: a value that a witness disputes is withheld."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ilpwrap.errors import PageError
from ilpwrap.pages.garbled import drop_garbled
from ilpwrap.pages.page import Page
from ilpwrap.pages.parse import parse
from ilpwrap.runtime.combine import is_empty
from ilpwrap.runtime.witnesses import Panel, Testimony, quoted
from ilpwrap.runtime.wrapper import Outcome, Wrapper, missing_required
from ilpwrap.schema import Record

DOUBTS = "_doubts"


class StrictWrapper(Wrapper):
    """Runs every witness on every record. Each record has `_doubts`: a reason by field."""

    def __init__(self, wrapper: Wrapper) -> None:
        super().__init__(wrapper.program.as_typed, *wrapper.settings)
        self.plain = wrapper
        self.panel = Panel(wrapper.program, wrapper.settings[1])

    def __reduce__(self) -> tuple[Any, ...]:
        return StrictWrapper, (self.plain,)

    def read(self, page: Page) -> Outcome:
        outcome = self.plain.read(page)
        if outcome.failed:
            return outcome
        try:
            root = parse(page, self.program.parser)
            heard = self.panel.hear(root, self.memo(page, root))
        except PageError as error:
            return Outcome(page.name, problems=[str(error)], failed=True)
        records = [self.judged(*each) for each in heard if not is_empty(each[0])]
        drop_garbled(records, page, root)  # the plain wrapper has said why
        missing = (f"{page.name}: {each}" for each in missing_required(records, self.schema))
        problems = list(dict.fromkeys([*outcome.problems, *missing]))
        return replace(outcome, records=records, problems=problems)

    def judged(self, record: Record, testimony: list[Testimony]) -> Record:
        doubts = {}
        for each in testimony:
            if reason := self.doubt(each):
                doubts[each.where] = reason
                each.holder[each.path[-1]] = [] if isinstance(each.value, list) else None
        return {**record, DOUBTS: doubts}

    def doubt(self, heard: Testimony) -> str | None:
        if heard.dissent:
            return str(heard)
        if heard.said and not heard.agreeing and not is_empty(heard.value):
            return f"the rule reads {quoted(heard.value)}, but no witness reads anything"
        return None
