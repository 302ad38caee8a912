"""Where the labels fit several ways of writing a date or a number."""

from datetime import date
from decimal import Decimal

import pytest

from ilpwrap import Wrapper
from ilpwrap.labels.reader import labels_from_python
from ilpwrap.learner.doubts import doubts
from ilpwrap.learner.pipeline import Options, learn_wrapper
from ilpwrap.sources.page import Page

LEARNERS = pytest.mark.parametrize("learner", ["foil", "golem", "lr"])


def page(shown, opening="<html>"):
    return f"{opening}<h1 class=top>Notices</h1><p>Posted: <span class=when>{shown}</span></p>"


def learned(opening, value, labelled, *others, learner="foil"):
    labels = labels_from_python([(page(labelled, opening), {"posted": value})])
    pages = [Page(f"{at}.html", page(each, opening)) for at, each in enumerate(others)]
    return learn_wrapper(labels, pages, Options(learner))


@LEARNERS
@pytest.mark.parametrize(
    ("opening", "meant"),
    [
        ("<html lang=en-US>", date(2024, 3, 10)),
        ("<html lang=en-GB>", date(2024, 10, 3)),
        ("<html lang=en><meta property=og:locale content=en_US>", date(2024, 3, 10)),
        ("<meta http-equiv=Content-Language content=en-US>", date(2024, 3, 10)),
    ],
)
def test_the_language_gives_the_order(opening, meant, learner):
    others = "11/07/2024", "04/09/2024"
    learning = learned(opening, date(2024, 5, 5), "05/05/2024", *others, learner=learner)
    assert Wrapper(learning.wrapper).extract(page("03/10/2024", opening)) == [{"posted": meant}]
    assert not doubts(learning)
    assert not learning.notes


@LEARNERS
def test_other_pages_outweigh_the_language(learner):
    others = "25/07/2024", "04/09/2024"
    learning = learned(
        "<html lang=en-US>", date(2024, 5, 5), "05/05/2024", *others, learner=learner
    )
    assert Wrapper(learning.wrapper).extract(page("03/10/2024")) == [{"posted": date(2024, 10, 3)}]
    assert not learning.notes


@LEARNERS
def test_the_language_gives_the_decimal_mark(learner):
    learning = learned("<html lang=de>", Decimal(12), "12", "35", "7", learner=learner)
    assert Wrapper(learning.wrapper).extract(page("1.250")) == [{"posted": Decimal(1250)}]


@LEARNERS
@pytest.mark.parametrize("opening", ["<html>", "<html lang=en>"])
def test_an_order_that_nothing_decides_is_in_doubt(opening, learner):
    others = "06/06/2024", "11/07/2024"
    learning = learned(opening, date(2024, 5, 5), "05/05/2024", *others, learner=learner)
    assert "both dmy and mdy" in learning.notes[0]
    if learner != "lr":  # which has no rival clauses to ask about
        (doubt,) = doubts(learning)
        assert (doubt.page, doubt.current) == ("1.html", [date(2024, 7, 11)])
        assert doubt.rivals[0].values == [date(2024, 11, 7)]


@pytest.mark.parametrize("shown", ["-12.50", "-$12.50", "CHF-12.50", "-S/ 12.50", "$-12.50,"])
def test_a_number_that_is_cut_from_a_sentence_keeps_its_sign(shown):
    said = "Balance {} on 3 May".format
    learning = learned("<html lang=en>", Decimal("550.93"), said("550.93"), said("7.10"))
    assert Wrapper(learning.wrapper).extract(page(said(shown))) == [{"posted": Decimal("-12.50")}]
