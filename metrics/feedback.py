"""The optimizers' metrics. Each gives a row a score, and says in words what went wrong and in which stage."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import dspy
from pydantic_core import to_jsonable_python

from veridic.inputs import passages_of
from veridic.metrics.answers import is_right, references
from veridic.metrics.trajectory import Relation, Trace
from veridic.models.prompts.markup import without_markers
from veridic.text.quotes import is_invented, marked_quotes

RIGHTNESS = 0.6  # Of the faithfulness score. It is over half, so that a right row always beats a wrong one.


class Fault(NamedTuple):
    message: str
    text: str | None = None  # The words at fault, which show the stage that wrote them. None for the decision.


class Grade(NamedTuple):
    score: float
    right: bool
    faults: list[Fault]


@dataclass(frozen=True)
class Accuracy:
    """1 for the right verdict, and answer where there is one; else 0. `decision` is the field that gives them."""

    decision: str
    evidence: str
    abstentions: tuple[str, ...] = ()

    passing = 1.0  # The score from which a row's calls may become demos.

    def __call__(
        self,
        gold: dspy.Example,
        pred: dspy.Prediction | None,
        trace: Any = None,
        pred_name: str | None = None,
        pred_trace: Any = None,
    ) -> float | dspy.Prediction:
        """A plain number, which BootstrapFewShot needs; when asked about one stage, also the feedback for it."""
        grade = self.grade(gold, pred)
        if pred_name is None:
            return grade.score
        return dspy.Prediction(score=grade.score, feedback=self.feedback(grade, pred_name, pred_trace[0][2]))

    def grade(self, gold: dspy.Example, pred: dspy.Prediction | None) -> Grade:
        if pred is None:
            return Grade(0.0, False, [Fault("The program gave no verdict: a reply was cut off or could not be read.")])
        if is_right(gold, pred.verdict, pred.answer):
            return Grade(1.0, True, [])
        return Grade(0.0, False, [Fault(self._mistake(gold, pred))])

    def feedback(self, grade: Grade, stage: str, outputs: Mapping[str, Any]) -> str:
        """What one stage should hear, given what it wrote."""
        written = "\n".join(_strings(dict(outputs)))
        role = "decided this" if self.decision in outputs else "does not decide, but what it wrote led to this"
        lines = [
            f"The stage {stage} {role}. {fault.message}" if fault.text is None else fault.message
            for fault in grade.faults
            if fault.text is None or fault.text in written
        ]
        return without_markers("\n".join(lines) or f"The result was right, and the stage {stage} made no mistake.")

    def _mistake(self, gold: dspy.Example, pred: dspy.Prediction) -> str:
        wanted = f"the answer {answers[0]!r}" if (answers := references(gold)) else f"the verdict {gold.label}"
        given = f"the answer {pred.answer!r}" if pred.answer else f"the verdict {pred.verdict}"
        mistake = f"The result was {given}, but it should be {wanted}."
        if self._abstained_needlessly(gold, pred):
            return f"{mistake} The abstention was needless: the {self.evidence} gives one answer."
        if pred.answer and gold.label in self.abstentions:
            return f"{mistake} The {self.evidence} does not settle this question, so any answer is a guess."
        return mistake

    def _abstained_needlessly(self, gold: dspy.Example, pred: dspy.Prediction) -> bool:
        return pred.verdict in self.abstentions and gold.label not in self.abstentions


@dataclass(frozen=True, kw_only=True)
class Faithfulness(Accuracy):
    """Rightness, and for the rest the share of the steps' sentences that the evidence supports, as `support` finds.

    A contradicted sentence, an invented quote or a needless abstention loses all of that rest.
    """

    support: Callable[[Trace, Sequence[str]], Mapping[str, Relation | None]]

    passing = RIGHTNESS + (1 - RIGHTNESS) / 2

    def grade(self, gold: dspy.Example, pred: dspy.Prediction | None) -> Grade:
        _, right, faults = super().grade(gold, pred)
        if pred is None:
            return Grade(0.0, right, faults)
        steps = [step.model_dump() for step in pred.steps]
        retrieved = [passage["text"] for step in steps for passage in step.get("passages", [])]
        passages = [*(passage.text for passage in passages_of(gold[self.evidence])), *retrieved]
        relations = self.support([step.get("statements", []) for step in steps], passages)
        for sentence, relation in relations.items():
            if relation != "entailment":
                verb = "contradicts" if relation == "contradiction" else "does not support"
                faults.append(Fault(f"The {self.evidence} {verb} this step: {sentence}", sentence))
        invented = self._invented(steps, [*passages, *_strings(dict(gold.inputs()))])
        faults += [Fault(f'This quote is not in the {self.evidence}: "{quote}"', quote) for quote in invented]
        found = list(relations.values())
        grounded = found.count("entailment") / len(found) if found else 1.0
        if invented or "contradiction" in found or self._abstained_needlessly(gold, pred):
            grounded = 0.0
        return Grade(RIGHTNESS * right + (1 - RIGHTNESS) * grounded, right, faults)

    def _invented(self, steps: Sequence[Mapping[str, Any]], sources: Sequence[str]) -> list[str]:
        quotes = dict.fromkeys(quote for text in _strings(steps) for quote in marked_quotes(text))
        return [quote for quote in quotes if is_invented(quote, passages_of(sources))]


@dataclass(frozen=True)
class Repairing(Accuracy):
    """Rightness, and for the rest the share of the answer that is kept, if the first draft passes its check."""

    passing = RIGHTNESS

    def grade(self, gold: dspy.Example, pred: dspy.Prediction | None) -> Grade:
        _, right, faults = super().grade(gold, pred)
        if pred is None:
            return Grade(0.0, right, faults)
        kept = min(1.0, len(pred.repaired) / len(gold.answer))
        if (draft := next((step for step in pred.steps if step.stage == "draft"), None)) and draft.verdict != "correct":
            kept = 0.0
            faults.append(Fault(f"The repaired answer still failed its check: {draft.text}"))
        return Grade(RIGHTNESS * right + (1 - RIGHTNESS) * kept, right, faults)


def _strings(value: Any) -> Iterator[str]:
    value = to_jsonable_python(value)
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
