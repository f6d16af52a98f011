from decimal import Decimal

import pytest

from veridic.text.figures import figures_in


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
        ("1.5 million", "1,500,000"),
        ("one point five million", "one and a half million"),
        ("half a million", "500k"),
        ("two dozen", "24"),
        ("3rd", "third"),
        ("5%", "five percent"),
        ("2007-08", "from 2007 to 2008"),
        ("9:00", "9 am"),
        ("nineteen eighty-four", "1984"),
        ("100m", "100 metres"),
    ],
)
def test_two_spellings_give_one_value(one, other):
    assert figures_in(one) == figures_in(other) != set()
