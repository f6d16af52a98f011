import re
from pathlib import Path

import pytest

from benchmarks.figures.tables import PAGE, filled

ROOT = Path(__file__).parents[1]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: page.stem)
def test_every_link_within_the_project_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_figures_are_those_of_the_stored_summaries():
    page = PAGE.read_text(encoding="utf-8")
    assert filled(re.sub(r"\*\*\.\d+", "", page)) == page, "Run `make figures`."
