"""What learning gives: the wrapper, and what is known about its rules and pages."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ilpwrap.learning.document import Document
from ilpwrap.learning.nesting import LearnedRecord
from ilpwrap.runtime.wrapper import Wrapper
from ilpwrap.schema import Record


@dataclass
class Learning:
    wrapper: Wrapper
    record: LearnedRecord  # the rules that were chosen, and their rivals
    labelled: list[Document]
    unlabelled: list[Document]
    problems: list[str]  # what could not be learned or read
    notes: list[str]  # what the user should know, though all went well

    @cached_property
    def records(self) -> dict[Document, list[Record]]:
        """What the wrapper itself extracts from each page."""
        wrapper = self.wrapper
        return {
            each: wrapper.engine.records(each.root, wrapper.memo(each.page, each.root))
            for each in (*self.labelled, *self.unlabelled)
        }


def all_records(record: LearnedRecord) -> Iterator[LearnedRecord]:
    yield record
    for inner in record.records:
        yield from all_records(inner)
