"""A faulty clause leaves its sentence only where the rest is one. The faulty words are in angle brackets."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from veridic.text.clauses import without_clauses
from veridic.text.markdown import has_same_marks


def cut(marked):
    faults = [(each.start() - 2 * n, each.end() - 2 * n - 2) for n, each in enumerate(re.finditer("<.*?>", marked))]
    return without_clauses(re.sub("[<>]", "", marked), faults)


@pytest.mark.parametrize(
    ("marked", "left"),
    [
        ("It offers <outdoor seating>, takeout, and free WiFi.", "It offers takeout and free WiFi."),
        ("It offers outdoor seating, <takeout>, and free WiFi.", "It offers outdoor seating and free WiFi."),
        ("It offers outdoor seating, takeout, and <free WiFi>.", "It offers outdoor seating and takeout."),
        ("It offers <outdoor seating, takeout>, and free WiFi.", "It offers free WiFi."),
        ("It does not offer tea, juice, or <beer>.", "It does not offer tea or juice."),
        ("It offers <tea>, accepts cards, and has a patio.", "It accepts cards and has a patio."),
        ("It is in Goleta, California, and <offers parking>.", "It is in Goleta, California."),
        ("The cafe <does not accept cards> and offers tea.", "The cafe offers tea."),
        ("While it <does not take cards>, it offers tea.", "It offers tea."),
        ("<Cards are not accepted>, but takeout is available.", "Takeout is available."),
        ("The bridge, <which cost $2m>, opened in 1931.", "The bridge opened in 1931."),
        ("The bridge opened in 1931 and <is lit at night>!", "The bridge opened in 1931!"),
        ("It is a <family-owned> inn.", "It is an inn."),
        ("It is a popular spot <among tourists>, with good tea.", "It is a popular spot, with good tea."),
        ("It is open daily, <from 9 to 5>.", "It is open daily."),
        ("Parking is free in a lot and <on the street>.", "Parking is free in a lot."),
        ("Preheat the oven to 425°F (<200°C>).", "Preheat the oven to 425°F."),
        ("It has **4 stars** based on <three reviews>.", "It has **4 stars**."),
    ],
)
def test_a_clause_goes_alone(marked, left):
    assert cut(marked) == left


@pytest.mark.parametrize(
    "marked",
    [
        "It has a warm and <friendly> staff.",
        "It offers street and <valet> parking.",
        "The food and <service> were great.",
        "Reviewers say that the food and <service> are bad.",
        "In 1931, <the bridge opened>, and it is still there.",
        "These are small, red, and <painful> bumps that last for days.",
        "It has a tub, <a tank> and pump, and a table.",
        "It is wise to consult with <a lawyer>.",
        "It is a cafe located in <Goleta>.",
        "It is open between 9 and <5>.",
        "They offer a range of <teas>, coffees and juices.",
        "It offers **tea, juice, and <beer>**.",
        "If it <rains>, the terrace is closed.",
        "The terrace is open, unless <it rains>.",
        "The entry is free and <fast>, unless you are late.",
    ],
)
def test_no_cut_is_made_that_would_break_the_sentence_or_lift_a_condition(marked):
    assert cut(marked) is None


PIECES = [
    "It offers",
    " tea",
    " <BAD>",
    ",",
    " and",
    " but",
    " (",
    ")",
    " is a",
    " **",
    "**",
    ";",
    " which",
    " has the",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map(lambda pieces: f"It offers tea{''.join(pieces)}."))
def test_a_cut_leaves_no_fault_and_adds_no_word(marked):
    if (left := cut(marked)) is not None:
        assert "BAD" not in left and left.endswith(".") and has_same_marks(marked, left)
        assert set(re.findall(r"\w+", left.lower())) <= set(re.findall(r"\w+", marked.lower()))
