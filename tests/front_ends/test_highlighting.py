import re

from hypothesis import given
from hypothesis import strategies as st

from veridic.cli.highlighting import highlighted
from veridic.types import Evidence, Passage

from support.readers import checked


def excerpt(text, *places):
    quotes = [Evidence(passage=0, start=a, end=b, quote=text[a:b], role="supports") for a, b in places]
    ((_, shown),) = highlighted(quotes, [Passage(text=text)])
    return shown.plain


def test_a_long_passage_is_shown_around_its_quotes():
    text = f"{'before ' * 99}KEY {'between ' * 99}FACT\x1b[2J {'after ' * 99}"
    shown = excerpt(text, (text.index("FACT"), text.index("FACT") + 8), (text.index("KEY"), text.index("KEY") + 3))
    assert re.fullmatch(r"… (before )+«KEY» (between )+… (between )+«FACT\\x1b\[2J» (after )+…", shown)
    assert len(shown) < 450


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(1, 9)), min_size=1, max_size=4))
def test_just_the_quoted_characters_are_marked_however_quotes_overlap(places):
    text = "abcdefghijklmnopqrstuvwxyz0123456789"
    shown = excerpt(text, *((start, start + length) for start, length in places))
    assert re.sub("[«»]", "", shown) == text
    assert set("".join(re.findall("«(.*?)»", shown))) == {c for start, n in places for c in text[start : start + n]}


def test_findings_are_marked_in_their_answer_with_the_sources_line(cli, server):
    server.say(checked(("It seats 421.", "It seats 412.", "421", "contradicted")))
    flags = ["-a", "😀 It seats\x1b[0m 421.", "-c", "It is old. It seats 412.", "--method", "grounded"]
    out = cli("verify", *flags, *server.flags).out
    assert "⟦421⟧.\n  contradicted: 421\n    passage 1: «It seats 412.»" in out and "\x1b" not in out
