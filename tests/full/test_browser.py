"""`veridic report` and `veridic compare` in a real Chromium, which is looked for on PATH or in `CHROMIUM`."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import veridic

from support.commands import write_rows
from support.results import REPLIES, reply, stance, stored

MARKUP = '</script><img src=x onerror="window.ran=1"><!--{{ 7*7 }}'
QUOTE = {"passage": 1, "start": 3, "end": 16, "quote": "It seats 412.", "role": "refutes", "source": MARKUP}
CLAIMS = [
    {
        "start": 2,
        "end": 12,
        "statement": "It is old.",
        "score": 0.9,
        "verdict": "correct",
        "reason": None,
        "evidence": [],
    },
    {
        "start": 13,
        "end": 26,
        "statement": "It seats 421.",
        "score": 0.1,
        "verdict": "incorrect",
        "reason": "contradicted",
        "evidence": [QUOTE],
    },
]
DOUBTED = {
    "id": MARKUP,
    "input": {"response": "😀 It is old. It seats 421.", "context": [MARKUP, "😀😀 It seats 412."], MARKUP: MARKUP},
    "mapped": {"answer": "response"},
    "method": "grounded",
    "verdict": "incorrect",
    "reason": "contradicted",
    "confidence": 0.3,
    "claims": CLAIMS,
    "findings": [{"start": 22, "end": 25, "text": "421", "kind": "contradicted", "score": 0.9, "evidence": [QUOTE]}],
    "evidence": [QUOTE],
    "steps": [{"stage": "signals", "note": "only on demand"}],
    "warnings": [MARKUP],
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
        yield (launched := playwright.chromium.launch(executable_path=program, args=["--disable-quic"]))
        launched.close()


@pytest.fixture
def show(browser, cli):
    """Opens the page that a command writes. It must ask for nothing else, and run nobody's markup."""
    opened, troubles = browser.new_context(offline=True).new_page(), []
    opened.on("pageerror", lambda error: troubles.append(error))
    opened.on("request", lambda request: request.url.endswith("page.html") or troubles.append(request.url))

    def written(*command):
        assert cli(*command, "-o", "page.html").status == 0
        opened.goto(Path("page.html").resolve().as_uri())
        return opened

    yield written
    assert (troubles, opened.evaluate("window.ran"), opened.locator("img").count()) == ([], None, 0)
    opened.context.close()


def words(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


@pytest.fixture
def page(show):
    """Of 10,000 results."""
    sure = (
        {
            "id": n,
            "input": {"answer": f"Note {n}.", "context": f"{n} " * 300},
            "method": "x",
            "verdict": "correct",
            "confidence": 1 - n / 1e5,
        }
        for n in range(9998)
    )
    failed = {"id": "failed", "input": {"line": MARKUP}, "error": {"kind": "input", "message": MARKUP}}
    return show("report", write_rows("out.jsonl", [*sure, DOUBTED, failed]))


def test_the_least_certain_come_first_with_their_claims_and_quotes_marked(page):
    assert "9,998" in page.inner_text("fieldset") and page.inner_text("#shown") == "1–50 of 10,000"
    error, doubted, next_one = (page.locator("article").nth(n) for n in range(3))
    assert MARKUP in error.inner_text() and "Note 9997." in next_one.inner_text()
    marks = {kind: doubted.locator(f"mark.{kind}").all_inner_texts() for kind in ("correct", "incorrect", "refutes")}
    assert marks == {"correct": ["It is old."], "incorrect": ["It seats ", "."], "refutes": ["It seats 412."]}
    assert doubted.locator("mark.finding").all_inner_texts() == ["421"]
    assert doubted.locator(".found").inner_text().split("\n") == ["421", "passage 2: It seats 412."]
    assert "only on demand" not in doubted.text_content()
    for title in ("Other columns", "Trace"):
        doubted.get_by_text(title).click()
    doubted.get_by_text("only on demand").wait_for()


def test_filters_order_and_pages(page):
    page.click("#after")
    assert page.inner_text("#shown") == "51–100 of 10,000"
    page.select_option("[name=order]", "file")
    assert "Note 0." in page.locator("article").first.inner_text()
    page.fill("[name=words]", "NOTE 4242.")
    assert page.inner_text("#shown") == "1–1 of 1"
    page.fill("[name=words]", "")
    page.uncheck("[value=correct]")
    assert page.locator("article").count() == 2
    page.select_option("[name=reason]", "contradicted")
    assert page.locator("article").count() == 1


def test_the_counts_and_the_chart_follow_the_filters(show):
    results = [
        stance(verdict, target, f"Note {n}", ward=ward)
        for target, ward, verdict, count in [
            ("tram", "north", "favor", 30),
            ("tram", "north", "neutral", 10),
            ("tram", f"{MARKUP}\r\n2", "against", 10),
            ("toll", "north", "against", 700),
        ]
        for n in range(count)
    ]
    page = show("report", stored("out.jsonl", results), "--by", "ward")
    spans = [f"{each.name} {each.span()}" for each in veridic.shares(results, by="ward").shares if each.count]
    assert words(page, ".legend span") == spans and spans[0] == "favor 60.0% (45.2–73.6)"
    assert words(page, ".count") == ["30 favor", "710 against", "10 neutral"], "No share pools the targets."
    widths = [each.bounding_box()["width"] for each in page.locator(".stack").first.locator("i").all()]
    assert [width / sum(widths) for width in widths] == pytest.approx([0.6, 0.2, 0.2], abs=0.005)
    page.select_option("[name=target]", "tram")
    page.uncheck("[value=neutral]")
    assert words(page, ".count") == ["30 favor 75.0%", "10 against 25.0%", "10 neutral"]
    assert words(page, ".line .name") == ["tram 40", f"{MARKUP} 2 10", "north 30"]
    page.select_option("[name=group]", index=1)
    assert words(page, ".count b") == ["0", "10", "0"] and page.inner_text("#shown") == "1–10 of 10"
    page.fill("[name=words]", "nowhere")
    assert words(page, ".line") == [] and page.inner_text("#shown") == "No row fits."


def test_repairs_citations_refusals_and_who_decided(show):
    results = [
        reply("incorrect", repair="replaced", repaired=MARKUP, decided_by="chat"),
        reply("incorrect", repair="nothing_left", decided_by="reader"),
        reply("miscited", repair="unchanged", repaired="It seats 412 [1]."),
        reply("cited"),
        reply("needless", supported_answer=MARKUP),
        reply("right_refusal"),
    ]
    page = show("report", stored("out.jsonl", results))
    replaced, emptied, miscited, cited, needless, right = words(page, "article")
    assert f"repaired {MARKUP}" in replaced and "decided by the chat model" in replaced
    assert "Nothing that the context supports is left" in emptied and "decided by the reader" in emptied
    assert "[1] cites passage 1 passage 2 supports the claim: It seats 412." in miscited
    assert "repaired" not in miscited and "miscited" not in cited
    assert (words(page, "mark.miscited"), words(page, "mark.citation")) == (["[1]"], ["[2]"])
    assert "needless refusal" in needless and f"missed answer {MARKUP}" in needless and "right refusal" in right
    assert words(page, "#faithfulness") == ["Faithfulness 50.0% (6.8–93.2) 2 of 4 replies that make claims"]
    page.select_option("[name=reason]", "miscited")
    assert words(page, "#citation_precision b") == ["0.0%"] and page.locator("article").count() == 1
    page.select_option("[name=reason]", "")
    page.select_option("[name=decided_by]", "decided by the chat model")
    assert words(page, "#escalated b") == ["100.0%"]


def test_two_runs_stand_side_by_side_with_the_worse_first(show):
    before = [
        reply("correct", "Same?"),
        reply("incorrect", "Mended?"),
        reply("correct", MARKUP),
        reply("correct", "Gone?"),
    ]
    after = [reply("needless", MARKUP), reply("right_refusal", "Mended?"), reply("correct", "Same?")]
    page = show("compare", stored("old.jsonl", before), stored("new.jsonl", after))
    assert words(page, "article > .facts") == [f"worse {MARKUP}", "better Mended?", "unpaired Gone?", "same Same?"]
    left, right = page.locator("article").first.locator(".side").all()
    assert "It seats 412." in left.inner_text() and "I cannot say." in right.inner_text()
    assert (
        left.bounding_box()["y"] == right.bounding_box()["y"] and left.bounding_box()["x"] < right.bounding_box()["x"]
    )
    assert words(page, "#differences tbody tr")[0].startswith("correct 66.7% 33.3% -33.3 (")
    right.get_by_text("Context").click()
    right.get_by_text("The hall is old.").wait_for()
    page.uncheck("[value=worse]")
    page.fill("[name=words]", "421")
    assert words(page, "article > .facts") == ["better Mended?"] and words(page, ".count b") == ["0", "1", "0", "0"]


@pytest.mark.parametrize("command", [["report"], ["compare", "old.jsonl"]])
def test_a_phone_needs_no_sideways_scrolling(show, command):
    long = {"team" * 40: "north" * 60}
    stored("old.jsonl", [reply("correct", "x" * 300 + kind, long) for kind in REPLIES])
    name = stored(f"{'long' * 30}.jsonl", [reply(kind, "x" * 300 + kind, long) for kind in REPLIES])
    page = show(*command, name, "--by", "team" * 40)
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.locator("article").count() == len(REPLIES)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
