from ilpwrap.learning.result import Learning
from ilpwrap.logic.terms import Clause


def region_notes(learning: Learning) -> list[Clause]:
    return []
