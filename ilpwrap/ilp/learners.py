"""The learners that search for clauses, by name."""

from ilpwrap.errors import IlpwrapError
from ilpwrap.ilp.foil import Foil
from ilpwrap.ilp.task import Learner, Settings


def make_learner(name: str, settings: Settings) -> Learner:
    if name == "foil":
        return Foil(settings)
    if name == "golem":
        from ilpwrap.ilp.golem import Golem

        return Golem(settings)
    raise IlpwrapError(f"there is no learner {name!r}. Choose foil, golem or lr.")
