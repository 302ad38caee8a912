from collections.abc import Sequence

from ilpwrap.labels.label import Label
from ilpwrap.learning.document import Document
from ilpwrap.logic.task import Settings
from ilpwrap.logic.terms import Clause
from ilpwrap.schema import Field


def lr_clauses(
    schema: Field,
    labels: Sequence[Label],
    labelled: Sequence[Document],
    unlabelled: Sequence[Document],
    settings: Settings,
) -> list[Clause]:
    raise NotImplementedError
