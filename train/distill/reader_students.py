"""The students of `grounded` that are no chat model: the reader, and the specialists of `answer`."""

from abc import abstractmethod
from typing import Any

import torch
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from transformers import AutoModel, AutoModelForSequenceClassification

from veridic.inputs import Inputs, VerifyInputs
from veridic.jobs import Job
from veridic.models.prompts.markup import defused
from veridic.models.specialists import weights as specialist_weights
from veridic.models.specialists.engine import reading_of
from veridic.models.specialists.kinds import stage_key
from veridic.models.specialists.reading import against
from veridic.models.weights.lora import Lora
from veridic.models.weights.pretrained import config_in, loading, tokenizer_in
from veridic.programs.questions import posed
from veridic.programs.stance import grounded as stance
from veridic.programs.verify import by_reader as verify
from veridic.programs.verify.checks import sentences_in
from veridic.reader import weights
from veridic.reader.heads import FAULT, VERDICTS
from veridic.reader.readings import Query
from veridic.reader.tokens import TEXT, Tokens, vocabulary_in
from veridic.reader.wording import wording_in
from veridic.settings import Settings
from veridic.text.lines import lines_of
from veridic.train.distill.reader_examples import READER_EXAMPLES
from veridic.train.distill.students import TrainableStudent
from veridic.train.distill.teachers import Call
from veridic.types import Result


class ReaderStudent(TrainableStudent):
    """It reads no prompt, and gets a calibration of its own."""

    def __init__(self, job: Job, method: str, model: str, settings: Settings, start: Lora | None) -> None:
        super().__init__(job, method, model, settings)
        self._start = start
        with loading(self.files.name):
            self.config = config_in(self.files.folder)

    def examples(self, trace: Result, row: Inputs) -> list[Call]:
        return list(READER_EXAMPLES[type(self.program)](self.program, row, trace))

    def adapted_stages(self, taught: set[str]) -> list[str]:
        return [stage_key(self.signatures[name]) for name in sorted(taught)]


class EncoderStudent(ReaderStudent):
    """Trained on the encoder that will read. Its heads, if it has any, stay as they are."""

    targets = ("dense", "key_proj", "query_proj", "value_proj")

    @abstractmethod
    def queries(self, call: Call) -> list[Query]: ...

    @property
    def _wording(self) -> Any:
        return wording_in(self._start.folder if self._start else None)

    def tokens(self, call: Call) -> list[Tokens]:
        return [vocabulary_in(self.files.folder).tokens(query) for query in self.queries(call)]

    def length(self, call: Call) -> tuple[int, int]:
        return max(map(len, self.tokens(call))), 0

    def load(self, checkpointing: bool) -> Any:
        own = weights.mapped(self.files.with_weights(), self._start)
        own.encoder.deberta.encoder.float()
        own.encoder.deberta.checkpointing = checkpointing
        part: Any = weights.moved(own, self.device).adapted_part
        part.outputs = own.outputs  # So that `loss` can call it through peft's wrapper.
        return part


class StanceStudent(EncoderStudent):
    task, auto_class = "SEQ_CLS", AutoModelForSequenceClassification

    def queries(self, call: Call) -> list[Query]:
        return [
            stance.query_of(self._wording, call.inputs["text"], side, call.inputs["target"]) for side in stance.SIDES
        ]

    def loss(self, model: Any, call: Call) -> torch.Tensor:
        (logits,) = model.outputs(self.tokens(call))
        odds = torch.nn.functional.pad(logits[:, 0] - logits[:, 1], (0, 1))
        return against([*stance.SIDES, "neutral"], odds, call.outputs["stance"], call.scores)


class VerifyStudent(EncoderStudent):
    task, auto_class = None, AutoModel

    def queries(self, call: Call) -> list[Query]:
        row = VerifyInputs.read({**call.inputs, "answer": call.inputs["given_answer"]})
        question, sentences = posed(row.question, row.history), sentences_in(row.answer)
        return [verify.query_of(self._wording, question, row.answer, lines_of(row.context), sentences)]

    def loss(self, model: Any, call: Call) -> torch.Tensor:
        """The reply and its worst token learn the verdict. Where the faulty words are known, every token learns."""
        (query,), (tokens,) = self.queries(call), self.tokens(call)
        whole, outputs, _ = (each[0].float().cpu() for each in model.outputs([tokens]))
        logits, in_answer = dict(zip(VERDICTS, whole, strict=True)), tokens.within(TEXT, query.claims).any(0)
        reply = torch.logaddexp(logits["unsupported"], logits["contradicted"]) - logits["supported"]
        faults = outputs[: len(tokens)][in_answer, FAULT]
        wanted = call.scores["incorrect"] if call.scores else float(call.outputs["verdict"] == "incorrect")
        loss = binary_loss(torch.stack([reply, faults.max()]), torch.full((2,), wanted))
        if call.faults is None:
            return loss
        lead = query.claims[0][0]
        marked = tokens.within(TEXT, [(lead + start, lead + end) for start, end in call.faults]).any(0)
        return loss + binary_loss(faults, marked[in_answer].float())


class SpecialistStudent(ReaderStudent):
    def __init__(self, job: Job, method: str, model: str, settings: Settings, start: Lora | None) -> None:
        super().__init__(job, method, model, settings, start)
        readers = job.method(method).specialists
        self._kinds = {name: readers[sig] for name, sig in self.signatures.items() if readers[sig].model == model}
        reading = reading_of(next(iter(self._kinds.values())))
        self.task, self.auto_class = reading.task, reading.auto_class
        with loading(self.files.name):
            self.tokenizer = tokenizer_in(self.files.folder)

    def examples(self, trace: Result, row: Inputs) -> list[Call]:
        return [call for call in super().examples(trace, row) if call.name in self._kinds]

    def length(self, call: Call) -> tuple[int, int]:
        return reading_of(self._kinds[call.name]).learnable_length(self.tokenizer, defused(call.inputs)), 0

    def load(self, checkpointing: bool) -> Any:
        fresh = specialist_weights.fresh(self.files.with_weights(), self.files.name, self.auto_class, self.device)
        return self.checkpointed(fresh.model, checkpointing)

    def loss(self, model: Any, call: Call) -> torch.Tensor:
        (reply,), loaded = call.outputs.values(), specialist_weights.Weights(model, self.tokenizer)
        return reading_of(self._kinds[call.name]).loss(loaded, defused(call.inputs), reply, call.scores)

    def adapted_stages(self, taught: set[str]) -> list[str]:
        """The stages that were taught, and any other that scores answers to the same prompt."""
        prompts = {getattr(self._kinds[name], "prompt", name) for name in taught}
        alike = [name for name, kind in self._kinds.items() if getattr(kind, "prompt", name) in prompts]
        return [stage_key(self.signatures[name]) for name in alike]


READER_STUDENTS: dict[str, type[ReaderStudent]] = {
    "answer": SpecialistStudent,
    "verify": VerifyStudent,
    "stance": StanceStudent,
}
_TEACHABLE_SPECIALISTS = ("find", "read", "pick")


def teachable_readers(job: Job, name: str) -> list[str]:
    """The models that can be students in that method, the default first."""
    if not (method := job.method(name)).specialists:
        return method.readers
    signatures = (getattr(method.build(), stage).signature for stage in _TEACHABLE_SPECIALISTS)
    return list(dict.fromkeys(method.specialists[each].model for each in signatures))
