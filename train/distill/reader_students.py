"""The reader as a student. It learns as in its own training, from an example for each call."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from random import Random
from typing import Any

import torch
from transformers import AutoModel, AutoModelForSequenceClassification

from veridic.inputs import AnswerInputs, Inputs, StanceInputs, VerifyInputs
from veridic.jobs import Job
from veridic.models.weights.lora import Lora
from veridic.models.weights.pretrained import config_in, loading
from veridic.programs.answer.by_reader import YES_OR_NO
from veridic.programs.questions import posed
from veridic.programs.stance.judges import SIDES, hypothesis_of
from veridic.reader import weights
from veridic.reader.readings import Query
from veridic.reader.tokens import Tokens, vocabulary_in
from veridic.reader.wording import wording_in
from veridic.settings import Settings
from veridic.text.lines import lines_of
from veridic.text.spans import covering, joined
from veridic.train.distill.reader_examples import READER_EXAMPLES
from veridic.train.distill.students import TrainableStudent
from veridic.train.distill.teachers import Call
from veridic.train.reader import examples, sources
from veridic.train.reader.examples import FAULTY, Answer, Example, Fault
from veridic.train.reader.losses import loss_of, scores_of
from veridic.train.reader.passages import pattern
from veridic.train.reader.targets import targets_of
from veridic.types import Result

_RECORD = "record"  # The name of a call that is one of the shipped records.
_RECORDS_SHARE, _RECORD_CHARACTERS = 0.25, 700
_QUESTION_CHARACTERS = 4000  # Of the context.


class ReaderStudent(TrainableStudent):
    """It reads no prompt, and gets a calibration of its own. Its heads, if it has any, stay as they are."""

    targets = ("dense", "key_proj", "query_proj", "value_proj")

    def __init__(self, job: Job, method: str, model: str, settings: Settings, start: Lora | None) -> None:
        super().__init__(job, method, model, settings)
        self._start = start
        with loading(self.files.name):
            self.config = config_in(self.files.folder)

    @abstractmethod
    def queries(self, call: Call) -> list[Query]: ...

    def examples(self, trace: Result, row: Inputs) -> list[Call]:
        return list(READER_EXAMPLES[type(self.program)](self.program, row, trace))

    def adapted_stages(self, taught: set[str]) -> list[str]:
        return sorted(taught)

    def tokens(self, call: Call) -> list[Tokens]:
        return [vocabulary_in(self.files.folder).tokens(query) for query in self.queries(call)]

    def length(self, call: Call) -> tuple[int, int]:
        return max(map(len, self.tokens(call))), 0

    def load(self) -> Any:
        own = weights.mapped(self.files.with_weights(), self._start)
        own.encoder.deberta.encoder.float()
        part: Any = weights.moved(own, self.device).adapted_part
        part.outputs = own.outputs  # So that `loss` can call it through peft's wrapper.
        return part

    def checkpoint(self, model: Any) -> None:
        getattr(model, "deberta", model).checkpointing = True


class EntailingStudent(ReaderStudent):
    """For `stance`, from the base model or from an adapter without heads."""

    task, auto_class = "SEQ_CLS", AutoModelForSequenceClassification

    def queries(self, call: Call) -> list[Query]:
        wording, target = wording_in(self._start.folder if self._start else None), call.inputs["target"]
        return [hypothesis_of(wording, call.inputs["text"], side, target) for side in SIDES]

    def loss(self, model: Any, call: Call) -> torch.Tensor:
        (logits,) = model.outputs(self.tokens(call))
        odds, scores = torch.nn.functional.pad(logits[:, 0] - logits[:, 1], (0, 1)), call.scores
        wanted = [scores[each] if scores else float(each == call.outputs["stance"]) for each in (*SIDES, "neutral")]
        return torch.nn.functional.cross_entropy(odds.float(), odds.new_tensor(wanted).float())


class HeadedStudent(ReaderStudent):
    task, auto_class = None, AutoModel

    def examples(self, trace: Result, row: Inputs) -> list[Call]:
        if isinstance(row, AnswerInputs):
            return list(_question(row, trace))
        calls = super().examples(trace, row)
        if isinstance(row, StanceInputs):  # It takes a sentence as it is, and not as a view.
            return [call.model_copy(update={"inputs": call.inputs | {"target": row.target}}) for call in calls]
        return calls

    def with_records(self, calls: list[Call], seed: int) -> list[Call]:
        draw = Random(seed)
        rows = [(source, row) for source in sources.written()[self.job.name] for row in source.rows]
        made = (each for source, row in draw.sample(rows, len(rows)) for each in source.examples(row, draw))
        short = (each for each in made if each and len(each.query.context) < _RECORD_CHARACTERS)
        kept = zip(range(round(_RECORDS_SHARE * len(calls))), short, strict=False)
        return calls + [Call(name=_RECORD, inputs=each.model_dump(), outputs={}) for _, each in kept]

    def queries(self, call: Call) -> list[Query]:
        return [_example(call).query]

    def loss(self, model: Any, call: Call) -> torch.Tensor:
        tokens = self.tokens(call)
        targets = targets_of([(_example(call), tokens[0])]).to(self.device)
        return loss_of(scores_of(targets, *(each.float() for each in model.outputs(tokens))), targets)


def _question(row: AnswerInputs, trace: Result) -> Iterator[Call]:
    """A long context is cut to the lines that share most words with the question and its answers."""
    question, answers = posed(row.question, row.history), [trace.answer] if trace.answer else trace.candidates
    if lines := sorted(covering(" ".join([question, *answers]), lines_of(row.context), _QUESTION_CHARACTERS)):
        own = ["\n".join(line.text for line in lines if line.passage == n) for n in range(len(row.context))]
        asked = {"passage": joined(lines), "question": question, "context": list(filter(None, own))}
        reply = {"answer": trace.answer or trace.verdict, "verdict": trace.verdict, "answers": answers}
        yield Call(name="read", inputs=asked | {"choices": row.choices}, outputs=reply)


def _of_question(call: Call) -> Example | None:
    """An answer that is no phrase of the context may be a list of them. If not, only its verdict is learned."""
    passages, question, choices = (call.inputs[name] for name in ("context", "question", "choices"))
    verdict, answers = call.outputs["verdict"], call.outputs["answers"]
    if choices:
        return examples.question_example(passages, question, verdict, None, {each: each in answers for each in choices})
    answers = [word if (word := each.lower().strip(".")) in YES_OR_NO else each for each in answers]
    if len(answers) == 1 and answers[0] not in YES_OR_NO and not pattern(answers[0]).search(" ".join(passages)):
        answers = re.split(r",? and |[,;] ", answers[0].rstrip("."))
    found = list(map(Answer, answers)) if answers or verdict == "unanswerable" else None
    located = examples.question_example(passages, question, verdict, found)
    return located or examples.question_example(passages, question, verdict, None)


def _of_reply(call: Call) -> Example:
    row = VerifyInputs.read({**call.inputs, "answer": call.inputs["given_answer"]})
    faults = None if call.faults is None else [Fault(*each) for each in call.faults]
    passages = [each.text for each in row.context]
    return examples.reply_example(passages, posed(row.question, row.history), row.answer, faults, FAULTY)


_EXAMPLES = {
    "read": _of_question,
    "check": _of_reply,
    "label": lambda call: examples.stance_example(
        call.inputs["text"], call.inputs["target"], call.outputs["stance"], None
    ),
    _RECORD: lambda call: Example.model_validate(call.inputs),
}


def _example(call: Call) -> Example:
    example = _EXAMPLES[call.name](call)
    assert example
    return example
