from hypothesis import given
from hypothesis import strategies as st

from veridic.text.lines import laid_out, lines_of
from veridic.types import Passage

PIECES = [
    "It is.",
    " ",
    "\n",
    "\r\n",
    "1.",
    "Dr. No",
    "| a | b |",
    "- ",
    "**x**",
    "3.5",
    "😀",
    "é",
    "。",
    "?!",
    "a" * 300,
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join)


@given(st.lists(TEXTS, max_size=3))
def test_lines_are_quotes_that_leave_out_only_white_space(texts):
    lines = lines_of([Passage(text=text) for text in texts])
    assert all(texts[line.passage][line.start : line.end] == line.text and line.text.strip() for line in lines)
    assert "".join("".join(line.text for line in lines).split()) == "".join("".join(texts).split())
    text, places = laid_out(lines)
    assert [text[start:end] for start, end in places] == [line.text for line in lines]


def test_a_heading_an_item_and_a_tables_row_are_lines():
    text = "## Plans\n1. Plus costs $8. It has 4 cameras.\n| Pro | $20 |"
    assert [line.text for line in lines_of([Passage(text=text)])] == [
        "## Plans",
        "1. Plus costs $8.",
        "It has 4 cameras.",
        "| Pro | $20 |",
    ]
