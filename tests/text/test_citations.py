"""Citation marks: which are ones, what they name, and where they stand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from veridic.inputs import passages_of
from veridic.text.citations import Marked
from veridic.types import Passage

BARE = passages_of(["One.", "Two.", "Three."])
SOURCES = ("docs/Fee table.pdf", "https://orin.example/help/seats", "Bars, cafés and shops")
NAMED = [Passage(text=each.text, source=source) for each, source in zip(BARE, SOURCES, strict=True)]
PLAIN = "It opened in spring."


def cited(answer, context=NAMED):
    """Each mark's passages, or why they cannot be told."""
    marked = Marked(answer, passages_of(context))
    if isinstance(found := marked.resolved(), str):
        return found
    marks = [mark for run in marked.runs for mark in run.marks]
    return [sorted(place for each in mark.references for place in found[each]) for mark in marks]


FIRST = [
    *["[1]", "[^1]", "[doc1]", "[doc_1]", "[Source 1]", "[Document #1]", "[[1]]", r"\[1\]", "^[1]", "^[1]^", "［1］"],
    *["[cite: 1]", "[citation:1]", "[ID:1]", "(Source 1)", "(Source: 1)", "(see passage 1)", "(Passage 1, point 4)"],
    *[
        "【1】",
        "【1†source】",
        "【1†L3-L9】",
        "【4:0†source】",
        "【4:2†Fee table.pdf】",
        "¹",
        "<sup>1</sup>",
        "<sup>[1]</sup>",
    ],
    *["[Fee table.pdf]", "[fee table.pdf, p. 3]", "[Fee table.pdf#page=3]", "[Fee table]", "[docs/Fee table.pdf]"],
    *["(Source: Fee table.pdf)", "(Source: Fee table.pdf, pp. 3-4)", "(Fee table.pdf)", "**[1]**", "([1])"],
    *["[1](https://elsewhere.example)", "[[1]](#one)", "([Fees](docs/Fee%20table.pdf))", "(Source: [1])"],
]
FORMS = dict.fromkeys(FIRST, [[0]]) | {  # noqa: RUF024
    **dict.fromkeys(["[1][3]", "[1] [3]", "[1], [3]", "[1] and [3]", "[doc1][doc3]"], [[0], [2]]),  # noqa: RUF024
    **dict.fromkeys(["[1, 2]", "[1,2]", "[1; 2]", "[1–2]", "(Passages 1 & 2)", "¹²", "¹˒²"], [[0, 1]]),  # noqa: RUF024
    "[1-3]": [[0, 1, 2]],
    "[1]-[3]": [[0], [2]],
    "[Bars, cafés and shops]": [[2]],
    "[https://orin.example/help/seats]": [[1]],
    "[1](https://orin.example/help/seats/#top)": [[1]],
    "[7]": [[]],
    "[prices.pdf]": [[]],
}


@pytest.mark.parametrize("place", ["It opened in spring {}.", "It opened in spring{}.", "It opened in spring.{}"])
@pytest.mark.parametrize(("mark", "passages"), FORMS.items())
def test_a_mark_is_resolved_and_taken_out(mark, passages, place):
    assert (cited(place.format(mark)), Marked(place.format(mark), NAMED).plain) == (passages, PLAIN)


@pytest.mark.parametrize(
    "answer",
    [
        "See [the fees](https://elsewhere.example/fees.pdf), ![1](plan.png) or [the map][1].",
        "Read [the page on seats](https://orin.example/help/seats) first.",
        "- [x] Paid\n- [ ] Sent",
        "Take a[1], m[1][2], my_list[2] or sys.argv[1]. Then items[1] is next, and rows[2] = 4.",
        "Write `[1]`, or:\n```py\nx = f( [1] )\n```",
        "It opened [1931], he said [sic], in (1) May or (2) June [...].",
        "It has 40 m², 12 km³, 10² seats, 5 meters², (a + b)², x<sup>2</sup> and ¹⁴C.",
        "Scores lie in the range [0, 1]. The output is [1, 2, 3]. It sold [40, 50]. Let x = [2].",
        "It is near the cafés (Fee table) and needs a form (form.pdf).",
        "Vitamin C is common.\n\nSources:\n- Oranges\n- Kiwis",
        "It is a river. Source: a lake in the hills.",
        "It is booked (reference: XK42), under your account (ID: 204), as tested (result: 2).",
        "[1]",
    ],
)
def test_what_is_no_citation_stays(answer):
    marked = Marked(answer, NAMED)
    assert (marked.plain, marked.runs, marked.entries) == (answer, [], [])


def test_a_mark_copied_from_the_context_is_none():
    context = ["It opened in spring.[2] It shut in 1990.[14]", "Two."]
    assert cited("It opened in spring[2]. It later closed [14]. It is old [2].", context) == [[1]]


@pytest.mark.parametrize(
    ("answer", "plain"),
    [
        ("According to [1], it opened.", "it opened."),
        ("It opened, as stated in [1] and [2].", "It opened."),
        ("- [1] It opened.", "- It opened."),
        ("It opened. Source: Fee table.pdf", "It opened."),
        (
            "It opened [1].\n\n**Sources:**\n\n1. The Orin's story\n- [2] Seats\n\nAsk me more!",
            "It opened. Ask me more!",
        ),
        ("It opened.\n\nSources: Fee table.pdf, prices.pdf", "It opened."),
        ("It opened.\n## References\n- [Seats](https://elsewhere.example)", "It opened."),
        ("It opened.[^1]\n\n[^1]: The Orin's story", "It opened."),
        ("It opened.[^1]\n\n[^1]: It shut in 1990.", "It opened. It shut in 1990."),
    ],
)
def test_the_words_and_lists_that_only_cite_are_taken_out(answer, plain):
    assert Marked(answer, NAMED).plain.split() == plain.split()


@pytest.mark.parametrize(
    ("answer", "context", "passages"),
    [
        ("Red [0], or blue [2].", BARE, [[0], [2]]),
        ("Red [0], or blue [3].", BARE, [[], [2]]),
        ("Red [3], or blue [1].", ["[5] One.", "[3] Two."], [[1], []]),
        ("Red [1].", ["Source 0: One.", "Source 1: Two."], [[1]]),
        ("Red [1].", ["[5] One.", "Two."], [[0]]),
        ("Red [17].", [{"text": "One.", "source": 4}, {"text": "Two.", "source": 17}], [[1]]),
        ("Red [b.pdf].", ["a.pdf: One.", "b.pdf: Two."], [[1]]),
        ("Red [a.pdf].", [{"text": text, "source": "a.pdf"} for text in "AB"], [[0, 1]]),
        ("Red [1].\n\nSources:\n[1] Bars, cafés and shops", NAMED, [[2]]),
        ("Red [1].\n\nSources:\n[1] prices.pdf", NAMED, [[]]),
        ("Red [1].\n\nSources:\n[1] prices.pdf", BARE, [[0]]),
        ("Red [1].", ["One."], [[0]]),
    ],
)
def test_numbers_and_names_follow_what_the_bot_saw(answer, context, passages):
    assert cited(answer, context) == passages


@pytest.mark.parametrize(
    ("answer", "context", "why"),
    [
        ("Red [1], or blue [2].", "One. Two.", "one text"),
        ("Red [1].", "[1] One.\n[2] Two.", "one text"),
        ("Red [2].", "[1] One. [2] Two.", "one text"),
        ("Red [a.pdf].", BARE, "'a.pdf'"),
        ("Red [a.pdf].", [{"text": text, "source": f"id-{text}"} for text in "AB"], "'a.pdf'"),
        ("Red (Source: the council).", NAMED, "'the council'"),
    ],
)
def test_marks_that_cannot_be_mapped_say_why(answer, context, why):
    assert why in cited(answer, context)


SENTENCES = st.sampled_from(["It opened in spring", "Él pagó 5 € 😀 entonces", "- The **Orin** has seats"])


@given(st.lists(st.tuples(SENTENCES, st.sampled_from(list(FORMS)), st.booleans(), st.sampled_from(" \n")), min_size=1))
def test_marks_put_into_a_text_are_all_found_and_leave_it_as_it_was(parts):
    answer = "".join(f"{text}.{mark}{gap}" if late else f"{text} {mark}.{gap}" for text, mark, late, gap in parts)
    assert Marked(answer, NAMED).plain == "".join(f"{text}.{gap}" for text, _, _, gap in parts)
    assert cited(answer) == [passages for _, mark, _, _ in parts for passages in FORMS[mark]]


PIECES = [*FORMS, *"[]()【】`*^:,.-1é \n\r\t\0", "```", "Sources:", "Source: ", "According to ", "word", "a.pdf"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), st.sampled_from([[], BARE[:1], NAMED]))
def test_any_text_keeps_its_places(answer, context):
    marked = Marked(answer, context)
    places = [marked.place(n, n + 1) for n in range(len(marked.plain))]
    assert "".join(answer[start:end] for start, end in places) == marked.plain and places == sorted(set(places))
    for run in marked.runs:
        assert run.at == sum(start < run.start for start, _ in places)
        for mark in run.marks:
            assert answer[mark.start : mark.end] == mark.text and run.start <= mark.start < mark.end <= run.end
            assert not any(mark.start <= start < mark.end for start, _ in places)
    assert all(answer[each.mark.start : each.mark.end] == each.mark.text for each in marked.entries)
    assert marked.resolved() is not None
