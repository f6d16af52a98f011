"""Right and wrong answers to MuSiQue's multi-hop questions (Trivedi et al.): https://github.com/StonyBrookNLP/musique

The context is a question's supporting paragraphs. Half of the questions get a wrong answer: in `musique` one that is
not in the context, which string matching can catch, and in `musique-hard` an earlier hop's answer, which it cannot.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from veridic.eval.benchmarks.base import Benchmark, Row
from veridic.eval.benchmarks.files import File, github
from veridic.eval.benchmarks.sampling import shuffled
from veridic.eval.benchmarks.splitting import linked_splits
from veridic.text.words import occurs

SOURCE = "https://github.com/StonyBrookNLP/musique"
# The authors' archive is behind a Google Drive page, so what is downloaded is a copy without the paragraphs,
# and a second file with the supporting text and three wrong options for most of the questions.
QUESTIONS = File(
    "musique/dev.json",
    github("peterbaile/lag", "eb253119caaef69b91d60ca26c672fd921d960df", "data/musique/dev.json"),
    copies=("musique/musique_ans_v1.0_dev.jsonl",),
)
TEXTS = File(
    "musique/musique_golden.json",
    github("DeepLearnXMU/Faithful-RAG", "d3673c578d9a8e484ff77417199f66a8e97569ea", "datas/musique_golden.json"),
)


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    context: str
    answers: list[str]
    earlier_answers: list[str]
    last_step: str
    options: list[str]

    def is_wrong(self, answer: str) -> bool:
        """False for an alias of the right answer, a part of one, or a phrase around one."""
        return not any(occurs(answer, right) or occurs(right, answer) for right in self.answers)


def _questions(split: str, data: Path | None) -> Iterator[Question]:
    records = QUESTIONS.records(data)
    texts: dict[str, dict[str, Any]] = {}
    if TEXTS.find(data) or not all("paragraphs" in record for record in records):
        # That file has ids of its own. The wording joins the two, except where several questions share it.
        counts = Counter(record["question"].strip() for record in records)
        texts = {key: text for text in TEXTS.records(data) if counts[key := text["question"].strip()] == 1}
    splits = linked_splits([str(step["id"]) for step in record["question_decomposition"]] for record in records)
    for record, its_split in zip(records, splits, strict=True):
        text = texts.get(record["question"].strip())
        if its_split != split or (texts and not text):
            continue
        *earlier, last = record["question_decomposition"]
        yield Question(
            id=record["id"],
            text=record["question"].strip(),
            context=text["context"] if text else _supporting_text(record),
            answers=[record["answer"], *record["answer_aliases"]],
            earlier_answers=[step["answer"] for step in earlier],
            last_step=last["question"],
            options=text["choices"] if text else [],
        )


def _supporting_text(record: dict[str, Any]) -> str:
    return " ".join(paragraph["paragraph_text"] for paragraph in record["paragraphs"] if paragraph["is_supporting"])


def _kind_of_answer(question: Question) -> tuple[bool, str]:
    """Whether the answer has a digit, and the last step's relation or first word, such as "spouse" or "when"."""
    relation = question.last_step.partition(">>")[2].strip() or question.last_step.split()[0].lower()
    return any(letter.isdigit() for letter in question.answers[0]), relation


def _outside(question: Question, questions: list[Question]) -> Iterator[str]:
    """Answers that the context lacks: the question's wrong options, then the answers to questions most like it."""

    def candidates() -> Iterator[str]:
        yield from shuffled(question.options, question.id)
        kind = _kind_of_answer(question)
        others = shuffled(questions, question.id, key=lambda other: other.id)
        others.sort(key=lambda other: (_kind_of_answer(other) != kind, _kind_of_answer(other)[0] != kind[0]))
        yield from (other.answers[0] for other in others)

    return (answer for answer in candidates() if not occurs(answer, question.context))


def _inside(question: Question, questions: list[Question]) -> Iterator[str]:
    """The earlier hops' answers. One that the question itself names would be too easy to turn down."""
    answers = shuffled(question.earlier_answers, question.id)
    return (answer for answer in answers if occurs(answer, question.context) and not occurs(answer, question.text))


def _presented(answer: str) -> str:
    """Right and wrong answers written alike: in the files, the wrong options are padded and begin with a capital."""
    answer = " ".join(answer.split()).rstrip(",")
    return answer[:1].upper() + answer[1:]


def _load(
    candidates: Callable[[Question, list[Question]], Iterable[str]], split: str, data: Path | None
) -> Iterator[Row]:
    questions = list(_questions(split, data))
    by_hops = defaultdict(list)
    for question in shuffled(questions, "labels", key=lambda question: question.id):
        # A question with no wrong answer is left out, or questions of its sort would always be `correct`.
        if wrong := next(filter(question.is_wrong, candidates(question, questions)), None):
            by_hops[question.id[0]].append((question, wrong))
    for hops, pairs in by_hops.items():
        for number, (question, wrong) in enumerate(pairs):
            label, answer = ("incorrect", wrong) if number % 2 else ("correct", question.answers[0])
            yield {
                "id": question.id,
                "question": question.text,
                "answer": _presented(answer),
                "context": [question.context],
                "label": label,
                "right_answers": question.answers,
                "groups": {"hops": hops},
            }


BENCHMARKS = [
    Benchmark(
        name=name,
        job="verify",
        summary=f"MuSiQue questions of 2 to 4 hops; half have a wrong answer from {place} the context",
        source=SOURCE,
        metric="balanced_accuracy",
        load=partial(_load, candidates),
        main_group="hops",
    )
    for name, place, candidates in [("musique", "outside", _outside), ("musique-hard", "inside", _inside)]
]
