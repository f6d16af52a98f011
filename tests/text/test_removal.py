"""Sentences leave a Markdown text, and a parser still finds it whole."""

import re
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from veridic.programs.verify.checks import sentences_in
from veridic.text.markdown import has_same_marks
from veridic.text.removal import without

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def cleared(text, word="BAD"):
    return without(text, [(each.start, each.end) for each in sentences_in(text) if word in each.text])


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("One is here. It is BAD. Two is here.", "One is here. Two is here."),
        ("It is BAD.\n\nOne.\n\nIt is BAD.\n\nTwo.\n\nIt is BAD.\n", "One.\n\nTwo.\n"),
        ("Steps:\n1. BAD\n2. Stir\n3. BAD\n4. Serve", "Steps:\n1. Stir\n2. Serve"),
        ("1. It is BAD. Then stir.\n2. Serve.", "1. Then stir.\n2. Serve."),
        ("1. It is BAD.\n   Then stir.\n2. Serve.", "1. Then stir.\n2. Serve."),
        ("1. Mix\n\n- BAD\n- well\n\n2. BAD\n\nSo.\n\n3. Serve", "1. Mix\n\n- well\n\nSo.\n\n2. Serve"),
        ("Step 1: Mix.\nStep 2: BAD.\nStep 3: Serve.", "Step 1: Mix.\nStep 2: Serve."),
        ("## 1. Mix\nWell.\n## 2. Wait\nBAD.\n## 3. Serve\nHot.", "## 1. Mix\nWell.\n\n## 2. Serve\nHot."),
        ("It is easy. Steps:\n\n- BAD\n- BAD\n\nEnjoy it.", "It is easy.\n\nEnjoy it."),
        ("In short:\n\nIt is BAD.\n\nIt is open.", "In short:\n\nIt is open."),
        ("Pros:\n- BAD\n\nCons:\n- Slow", "Cons:\n- Slow"),
        ("**Pros**\n\nIt is BAD.\n\n**Cons**\n\nIt is slow.", "**Cons**\n\nIt is slow."),
        ("- Hours:\n  - BAD\n- Price:\n  - $5", "- Price:\n  - $5"),
        ("- BAD plan\n  - $5\n- Free plan", "- Free plan"),
        ("# Top\n\n## A\n\nBAD\n\n## B\n\nFine.\n\n---\n\nBAD", "# Top\n\n## B\n\nFine."),
        ("Title\n=====\n\nBAD", ""),
        ("| a | b |\n|---|---|\n| 1 | BAD |\n| 2 | 3 |", "| a | b |\n|---|---|\n| 2 | 3 |"),
        ("Fine.\n\nFares:\n\n| a | b |\n|---|---|\n| 1 | BAD |", "Fine."),
        ("| a | BAD |\n|---|---|\n| 1 | 2 |\n\nFine.", "Fine."),
        ("Fine. Run:\n```sh\nls\n\nBAD\n```\nDone.", "Fine.\n\nDone."),
        ("**It is BAD. It is open.** Go there.", "**It is open.** Go there."),
        ("Go there. **It is open. It is BAD.** Go now.", "Go there. **It is open.** Go now."),
        ("> It is BAD.\n>\n> It is open.\n> It is BAD.", "> It is open."),
        ("Hours:\n• It is BAD.\n• It is open.", "Hours:\n• It is open."),
        ("One.\r\n\r\nBAD\r\n\r\nTwo.\r\n", "One.\r\n\r\nTwo.\r\n"),
        ("It is BAD. # 3 is open.", "\\# 3 is open."),
    ],
)
def test_what_is_left(text, left):
    assert cleared(text) == left


@pytest.mark.parametrize(
    ("old", "new", "fits"),
    [
        ("It is **two** (or so).", "It is one.", True),
        ("It is **two** or so.", "It is **two.", False),
        ("It is open, and two.**", "It is open.", False),
        ("| a | two |", "| a | one | b |", False),
        ("It is two.", "It is\none.", False),
    ],
)
def test_a_sentence_takes_anothers_place_only_with_its_marks(old, new, fits):
    assert has_same_marks(old, new) == fits


# Each @ becomes a word of its own, and each ? becomes BAD or nothing.
SENTENCES = st.sampled_from(["The @ is ?.", "The **@** is `x` ?.", "The [@](http://a.b/c_d) is ?!", "The @ (a ?) is."])
RUNS = st.lists(SENTENCES, min_size=1, max_size=3).map(" ".join)
PLAIN = st.lists(st.just("The @ is ?."), min_size=1, max_size=3).map(" ".join)
WRAPPED = st.tuples(st.sampled_from(["**", "*", "_", "~~"]), PLAIN).map(lambda pair: pair[0] + pair[1] + pair[0])
LINES = st.lists(RUNS | WRAPPED, min_size=1, max_size=2).map(" ".join)
PARAGRAPHS = st.lists(LINES, min_size=1, max_size=2).map("\n".join)
TABLES = st.integers(1, 3).map(lambda rows: "| @ | b |\n| --- | --- |" + "\n| @ | ? |" * rows)
FENCES = st.sampled_from(["```sh\nrun @ ?\n\nrun ?\n```", "~~~\n1. @ ?\n~~~"])


def listed(items, is_numbered, gap):
    marks = [f"{n}. " if is_numbered else "- " for n in range(1, len(items) + 1)]
    return gap.join(mark + item.replace("\n", "\n" + " " * len(mark)) for mark, item in zip(marks, items, strict=True))


def lists_of(items):
    return st.builds(listed, st.lists(items, min_size=1, max_size=4), st.booleans(), st.sampled_from(["\n", "\n\n"]))


LISTS = lists_of(PARAGRAPHS | lists_of(LINES).map("Parts of @:\n{}".format))
QUOTES = PARAGRAPHS.map(lambda text: "> " + text.replace("\n", "\n> "))
LED = (LISTS | TABLES | FENCES).map("Steps of @:\n\n{}".format)
BLOCKS = st.lists(PARAGRAPHS | QUOTES | LED, min_size=1, max_size=3).map("\n\n".join)
SECTIONS = st.tuples(st.sampled_from(["", "# @\n\n", "## @ ?\n"]), BLOCKS).map("".join)


@st.composite
def documents(draw):
    text, numbers = "\n\n".join(draw(st.lists(SECTIONS, min_size=1, max_size=3))), count()
    text = re.sub("@", lambda _: f"w{next(numbers)}x", text)
    return re.sub(r"\?", lambda _: draw(st.sampled_from(["fine", "BAD"])), text)


def homes(text):
    """For each word, the blocks and marks that it stands in."""
    found = {}
    for node in SyntaxTreeNode(PARSER.parse(text)).walk(include_self=False):
        if node.type in ("text", "fence"):
            path, parent = [], node
            while (parent := parent.parent) is not None:
                path.append(parent.type)
            found |= dict.fromkeys(re.findall(r"w\d+x", node.content), path)
    return found


@settings(max_examples=200)
@given(documents())
def test_what_is_left_is_well_formed(text):
    left = cleared(text)
    assert "BAD" not in left
    assert homes(text) | homes(left) == homes(text)
    for node in SyntaxTreeNode(PARSER.parse(left)).walk(include_self=False):
        if node.type == "text":
            assert not re.search(r"[*_~`|\[\]#>]|^\d\.|^- ", node.content)
        elif node.type == "list_item":
            assert node.children[0].type == "paragraph"
        elif node.type == "table":
            assert node.children[1].children
        elif node.type == "heading":
            assert node.next_sibling and not (node.next_sibling.type == "heading" and node.next_sibling.tag <= node.tag)
        elif node.type == "paragraph" and node.children[0].content.endswith(":"):
            assert node.next_sibling.type in ("bullet_list", "ordered_list", "table", "fence")
        elif node.type == "ordered_list":
            assert [item.info for item in node.children] == [str(n + 1) for n in range(len(node.children))]
    assert "\n\n\n" not in left and left == left.strip()


@given(documents())
def test_a_sound_sentence_stays(text):
    left = cleared(text)
    for sentence in sentences_in(text):
        if "The " in sentence.text and "BAD" not in sentence.text:
            assert all(word in left for word in re.findall(r"w\d+x", sentence.text))


PIECES = [
    "BAD",
    "word",
    ". ",
    "\n",
    "\n\n",
    "\r",
    "- ",
    "1. ",
    "2) ",
    "> ",
    "# ",
    "|",
    "---",
    "```",
    "`",
    "**",
    "*",
    "_",
]
PIECES += ["[", "](", ")", "(", '"', ":", "    ", "\t", "\\", "\0", "é", "\u2028", "[1]: x"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=24).map("".join))
def test_any_text_loses_what_it_should_and_gains_no_word(text):
    left = cleared(text)
    assert "BAD" not in left and left.count("word") <= text.count("word")
    assert "BAD" in text or left == text
