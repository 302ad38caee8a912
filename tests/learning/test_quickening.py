"""A near tie between a field's rules goes to the one that tests a class."""

import pytest

from ilpwrap.learning.fields import LearnedField
from ilpwrap.learning.nesting import LearnedRecord
from ilpwrap.learning.quickening import quicken
from ilpwrap.learning.ranking import Candidate
from ilpwrap.learning.rule import Family, Rule, Step
from ilpwrap.learning.rule import Test as Literal
from ilpwrap.schema import Field


def candidate(name, score, value="7"):
    tests = frozenset({Literal((), name, ("Wins",))})
    rule = Rule(Family(Step("inside"), None), tests, (Step("text"),))
    return Candidate(rule, [[("node", value)]], frozenset(), (), {}, {"cost": score})


@pytest.mark.parametrize(
    ("rival", "many", "is_taken"),
    [
        (candidate("class", 0.97), True, True),
        (candidate("class", 0.97), False, False),
        (candidate("class", 0.8), True, False),
        (candidate("class", 0.97, value="8"), True, False),
        (candidate("position", 0.97), True, False),
    ],
)
def test_only_a_named_rival_that_reads_the_same_in_a_list_is_taken(rival, many, is_taken):
    best = candidate("column", 1.0)
    wins = LearnedField(Field("wins"), [best], [best, rival])
    quicken(LearnedRecord(Field("item", "record", many), fields=[wins]))
    assert wins.chosen == wins.rivals[:1] == [rival if is_taken else best]
