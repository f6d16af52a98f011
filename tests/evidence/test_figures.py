from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from veridic.evidence.figures import figures_in, missing_figures


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("412, 4,120 and 3.50", "412 4120 3.5"),
        ("four hundred and twelve", "412"),
        ("between two hundred and three hundred", "200 300"),
        ("1.5 million, $2.5m, 40k", "1500000 2500000 40000"),
        ("a twenty-five-year-old came third", "25 3"),
        ("the 2007-08 and 1999–00 seasons", "2007 2008 1999 2000"),
        ("2020-03-05", "2020 3 5"),
        ("9:00 to 10:30", "9 10 30"),
        ("one seat", "1"),
        ("No one knows which one is one of the hundreds of third-party apps.", ""),
        ("COVID-19 and vitamin B12", ""),
    ],
)
def test_figures_are_read(text, values):
    assert figures_in(text) == set(map(Decimal, values.split()))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("412", "four hundred and twelve"),
        ("1.5 million", "1,500,000"),
        ("1.5 million", "$1.5m"),
        ("one point five million", "one and a half million"),
        ("half a million", "500k"),
        ("two dozen", "24"),
        ("3rd", "third"),
        ("5%", "five percent"),
        ("2007-08", "from 2007 to 2008"),
        ("2020-03-05", "March 5, 2020"),
        ("3/5/20", "5 March 2020"),
        ("9:00", "9 am"),
        ("21:30", "9.30pm"),
        ("nineteen eighty-four", "1984"),
        ("the 1990s", "the '90s"),
        ("5-10 million", "5 million to 10 million"),
        ("100m", "100 metres"),
    ],
)
def test_two_spellings_state_each_other(one, other):
    assert missing_figures(one, other) == missing_figures(other, one) == []


@pytest.mark.parametrize(
    ("statement", "evidence"),
    [
        ("1,200 people", "some 1, 200 people"),
        ("3.5 million", "3. 5 million"),
        ("200 people", "on May 1, 200 people"),
        ("1,200.5", "1.200,5"),
        ("nearly 78,000", "77,984"),
        ("1.5 million", "1,523,000"),
        ("$4.2 million", "Revenue (in millions): 4.2"),
        ("two times", "twice"),
        ("the 1990s", "in 1994"),
        ("It names two different films.", "Veeram is this film. Veeram is that film."),
        ("Third, the first one is best.", ""),
    ],
)
def test_doubt_goes_to_the_statement(statement, evidence):
    assert missing_figures(statement, evidence) == []


@pytest.mark.parametrize(
    ("statement", "evidence", "missing"),
    [
        ("412 rooms", "41, 421 or 4,120 rooms", ["412"]),
        ("41 rooms", "412 rooms", ["41"]),
        ("12 rooms", "four hundred and twelve rooms", ["12"]),
        ("400 rooms", "412 rooms", ["400"]),
        ("about 900 rooms", "412 rooms", ["900"]),
        ("$1.5 billion", "$1.5 million", ["1.5 billion"]),
        ("3.5", "35", ["3.5"]),
        ("Five goals in 89 games, 89 in all", "four goals in 98 games", ["Five", "89"]),
        ("in 2009", "2007-08", ["2009"]),
        ("at 9:30", "at 9 am", ["9:30"]),
    ],
)
def test_missing_figures_come_as_written(statement, evidence, missing):
    assert missing_figures(statement, evidence) == missing


PIECES = [
    *"019,.:-/ m$½٣",
    "2007",
    "one ",
    "hundred ",
    "and ",
    "a half ",
    "point ",
    "million",
    "third ",
    "pm",
    "about ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_a_text_states_its_own_figures(text):
    assert missing_figures(text, text) == []
    assert all(written in text for written in missing_figures(text, ""))


@pytest.mark.parametrize(
    ("statement", "evidence", "missing"),
    [
        ("two decades later", "twenty years later", []),
        ("It takes 120 minutes.", "It takes two hours.", []),
        ("a 2 km wall", "2,000 metres long", []),
        ("two years later", "twenty years later", ["two"]),
        ("two decades later", "twenty people came", ["two"]),
    ],
)
def test_an_amount_may_be_stated_in_another_unit(statement, evidence, missing):
    assert missing_figures(statement, evidence) == missing
