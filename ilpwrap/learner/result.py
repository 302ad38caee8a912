"""What learning gives: the wrapper, and what is known about its rules and pages."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ilpwrap.learner.records import LearnedRecord
from ilpwrap.page.index import IndexedDocument
from ilpwrap.schema import Record
from ilpwrap.wrapper.loaded import LoadedWrapper


@dataclass
class Learning:
    wrapper: LoadedWrapper
    record: LearnedRecord  # the rules that were chosen, and their rivals
    labelled: list[IndexedDocument]
    unlabelled: list[IndexedDocument]
    problems: list[str]  # what could not be learned or read
    notes: list[str]  # what the user should know, though all went well

    @property
    def documents(self) -> list[IndexedDocument]:
        return [*self.labelled, *self.unlabelled]

    @cached_property
    def records(self) -> dict[IndexedDocument, list[Record]]:
        """What the wrapper itself extracts from each page."""
        wrapper = self.wrapper
        return {
            each: wrapper.engine.records(wrapper.document(each.page, each.root))
            for each in self.documents
        }


def all_records(record: LearnedRecord) -> Iterator[LearnedRecord]:
    yield record
    for inner in record.records:
        yield from all_records(inner)
