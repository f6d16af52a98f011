"""`veridic report` in a real Chromium, which is looked for on PATH or in `CHROMIUM`."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from support.commands import write_rows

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


@pytest.fixture
def page(cli):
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
    assert cli("report", write_rows("out.jsonl", [*sure, DOUBTED, failed])).out == "out.html\n"
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        opened, troubles = browser.new_context(offline=True).new_page(), []
        opened.on("pageerror", lambda error: troubles.append(error))
        opened.on("request", lambda request: request.url.endswith("out.html") or troubles.append(request.url))
        opened.goto(Path("out.html").resolve().as_uri())
        yield opened
        assert (troubles, opened.evaluate("window.ran"), opened.locator("img").count()) == ([], None, 0)
        browser.close()


def test_the_least_certain_come_first_with_their_claims_and_quotes_marked(page):
    assert "9,998" in page.inner_text("fieldset") and page.inner_text("#shown") == "1–50 of 10,000"
    error, doubted, next_one = (page.locator("article").nth(n) for n in range(3))
    assert MARKUP in error.inner_text() and "Note 9997." in next_one.inner_text()
    marks = {kind: doubted.locator(f"mark.{kind}").all_inner_texts() for kind in ("correct", "incorrect", "refutes")}
    assert marks == {"correct": ["It is old."], "incorrect": ["It seats ", "."], "refutes": ["It seats 412."]}
    assert doubted.locator("mark.finding").all_inner_texts() == ["421"]
    assert doubted.locator(".found").inner_text().split("\n") == ["421", "passage 1: It seats 412."]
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
