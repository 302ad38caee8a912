"""What the screen asks of the learner, and what it gets back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ilpwrap.ilp.task import Settings
from ilpwrap.labels.label import Label
from ilpwrap.logic.terms import Clause
from ilpwrap.schema import Record

if TYPE_CHECKING:
    from ilpwrap.learner.doubts import Doubt


@dataclass(frozen=True)
class PreviewRequest:
    version: int
    labels: list[Label]
    learner: str = "foil"
    settings: Settings = field(default_factory=Settings)
    parser: str = "html5"


@dataclass(frozen=True)
class Preview:
    version: int
    clauses: tuple[Clause, ...] = ()  # of the wrapper; none if nothing could be learned
    records: dict[str, list[Record]] = field(default_factory=dict)  # of each page, by its name
    problems: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    is_final: bool = True
    is_tested: bool = False  # on an unlabelled page
