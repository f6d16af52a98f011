import re
from pathlib import Path

import pytest

from benchmarks import reference
from benchmarks.figures.tables import PAGE, README, filled
from benchmarks.markers import MARKED, with_parts
from veridic.batch.reading.columns import _ALIASES, plain
from veridic.eval import recall
from veridic.eval.summary import Summary, metric_names
from veridic.jobs import JOBS

ROOT = Path(__file__).parents[1]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def names(page):
    return set(re.findall(r"`([^`]+)`", prose(ROOT / "docs" / page)))


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: page.stem)
def test_every_link_within_the_project_leads_somewhere(page):
    outside_code = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", outside_code):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


@pytest.mark.parametrize("path", [PAGE, README], ids=lambda page: page.stem)
def test_the_figures_are_those_of_the_stored_summaries(path):
    page = path.read_text(encoding="utf-8")
    assert filled(re.sub(r"\*\*\.\d+", "", page)) == page, "Run `make figures`."


@pytest.mark.parametrize("page", reference.PAGES, ids=lambda page: page.stem)
def test_the_reference_tables_are_those_of_the_code(page):
    text = page.read_text(encoding="utf-8")
    assert with_parts(text, reference.tables()) == text, "Run `make docs`."


def test_every_reference_table_stands_on_one_page():
    marked = [found[2] for page in reference.PAGES for found in MARKED.finditer(page.read_text(encoding="utf-8"))]
    assert sorted(marked) == sorted(reference.tables())


def test_every_metric_and_summary_field_is_described():
    metrics = {name for job in JOBS for name in metric_names(job) if not name.startswith("mean_")}
    assert {*metrics, *recall.METRICS, *Summary.model_fields} - names("metrics.md") == set()


def test_every_other_name_for_a_column_is_listed():
    aliases = {alias for each in _ALIASES.values() for alias in each if "." not in alias}
    assert aliases - set(map(plain, names("files.md"))) == set()
