"""A retrieval test from 200 MuSiQue questions (Trivedi et al.), as sampled by https://github.com/AdelWang/MIGRES

Each question comes with twenty paragraphs. They are pooled, and a question should find its supporting ones.
"""

from pathlib import Path

from veridic.eval.benchmarks.files import File, expected_format, github
from veridic.eval.benchmarks.sampling import digest
from veridic.types import Passage

SAMPLE = File(
    "musique/musique_ans_dev_sample200.jsonl",
    github("AdelWang/MIGRES", "1de6265c9ca1014054d6ba875738e785830908f8", "data/musique.json"),
)


def load(data: Path | None) -> tuple[list[Passage], list[tuple[str, str, set[str]]]]:
    """The distinct paragraphs, each under its title, and every question's id, text and supporting sources."""
    pool: dict[str, Passage] = {}
    questions = []
    with expected_format("the MuSiQue sample", SAMPLE.url):
        for record in SAMPLE.records(data):
            supporting = set()
            for paragraph in record["paragraphs"]:
                text = f"{paragraph['title']}\n{paragraph['paragraph_text']}"
                source = f"{paragraph['title']} ({digest(text)})"  # An article may give several paragraphs.
                pool[source] = Passage(text=text, source=source)
                if paragraph["is_supporting"]:
                    supporting.add(source)
            questions.append((record["id"], record["question"], supporting))
    return list(pool.values()), questions
