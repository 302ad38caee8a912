"""Where a record stands, as the learner sees it."""

from __future__ import annotations

from dataclasses import dataclass

from ilpwrap.page.index import IndexedDocument
from ilpwrap.page.nodes import Scope
from ilpwrap.schema import Record


@dataclass(frozen=True, eq=False)
class RecordScope:
    """A record's scope in its page, with the user's label if there is one."""

    document: IndexedDocument
    scope: Scope
    label: Record | None = None
    complete: bool = False
    where: str = ""
