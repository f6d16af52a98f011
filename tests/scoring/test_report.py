from html.parser import HTMLParser

import pytest

from veridic.errors import UsageError
from veridic.eval.comparison import compare
from veridic.eval.report import FAILED_ROWS_A_SYSTEM, write_report


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    @property
    def failed_rows(self):
        return self.elements.count(("details", {"class": "row"}))


@pytest.fixture
def report(tmp_path):
    def write(*systems):
        write_report(systems, compare(systems), tmp_path / "run" / "report.html")
        return Page(tmp_path / "run" / "report.html")

    return write


def test_one_offline_file_holds_every_benchmark(claims, stored, scored, report):
    steps = [{"stage": "plan", "parts": [{"asks": "Who built it?", "votes": {"yes": 2}}, "second"]}]
    error = {"kind": "parse", "message": "No verdict.", "reply": "I would rather not."}
    direct = scored("direct", claims("cic", steps=steps) + claims("c", start=3, steps=steps))
    direct.summary.run |= {"model": "tiny-model", "settings": {"seed": 0}, "notes": ["Its cot reasons aloud."]}
    stance = scored("mpv", [stored("favor", None, error=error)], benchmark="tweets", job="stance")
    page = report(direct, scored("cot", claims("cici")), stance)
    for expected in ["tweets", "always correct", "direct − cot", "by hops", "tiny-model", "Its cot reasons aloud."]:
        assert expected in page.text
    assert page.failed_rows == 2
    assert all(expected in page.text for expected in ["claim 3", "Who built it?", "I would rather not."])
    assert "claim 0" not in page.text
    addresses = [value for _, attrs in page.elements for name, value in attrs.items() if name in ("src", "href")]
    assert sorted(address[:5] for address in addresses) == ["#benc", "#benc", "data:", "data:"]


def test_users_text_stays_text(stored, scored, report):
    odd = '<script>alert("$\\frac$")</script> {{ 7 * 7 }}'
    fields = {odd: odd, "text": f"{odd}\ud800", "groups": {odd: odd}, "peers": {odd: "favor"}}
    system = scored(odd, [stored("favor", "against", id=odd, steps=[{"stage": odd}], **fields)], odd, "stance")
    system.summary.run |= {odd: odd, "notes": [odd]}
    page = report(system, system)
    assert "script" not in {tag for tag, _ in page.elements}
    assert odd in page.text


def test_failed_rows_are_bounded_varied_and_said_to_be(claims, scored, report):
    page = report(scored("a", claims("ic" * 50) + claims("!", start=100, note="x" * 7000)))
    assert page.failed_rows == FAILED_ROWS_A_SYSTEM
    assert f"Showing {FAILED_ROWS_A_SYSTEM} of 101" in page.text
    assert "error: timeout" in page.text and "1,000 more characters" in page.text


def test_a_path_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match=r"Cannot write .*report\.html"):
        write_report([], [], tmp_path / "file" / "report.html")
