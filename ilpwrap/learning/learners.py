"""The learners that search for clauses, by name."""

from ilpwrap.errors import IlpwrapError
from ilpwrap.learning.foil import Foil
from ilpwrap.logic.task import Learner, Settings


def make_learner(name: str, settings: Settings) -> Learner:
    if name == "foil":
        return Foil(settings)
    if name == "golem":
        from ilpwrap.learning.golem import Golem

        return Golem(settings)
    raise IlpwrapError(f"there is no learner {name!r}. Choose foil, golem or lr.")
