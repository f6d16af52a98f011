"""The one table of jobs: each one's inputs, verdicts, methods and metric."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import dspy

from veridic.errors import UsageError
from veridic.inputs import AnswerInputs, Inputs, StanceInputs, VerifyInputs
from veridic.metrics import scoring
from veridic.programs.answer import base as answer
from veridic.programs.answer.cot import CotAnswer
from veridic.programs.answer.direct import DirectAnswer
from veridic.programs.answer.grounded import GroundedAnswer
from veridic.programs.answer.self_consistency import SelfConsistency
from veridic.programs.answer.self_refine import SelfRefine
from veridic.programs.answer.sqv import Sqv
from veridic.programs.answer.tot import TreeOfThoughts
from veridic.programs.decision import Decision
from veridic.programs.stance import base as stance
from veridic.programs.stance.cot import CotStance
from veridic.programs.stance.direct import DirectStance
from veridic.programs.stance.grounded import GroundedStance
from veridic.programs.stance.mpv import Mpv
from veridic.programs.verify import base as verify
from veridic.programs.verify.cot import CotVerify
from veridic.programs.verify.cot_voting import CotVoting
from veridic.programs.verify.decomposition import Decomposition
from veridic.programs.verify.direct import DirectVerify
from veridic.programs.verify.grounded import NO_CLAIMS, GroundedVerify
from veridic.programs.verify.repair import RepairingVerify
from veridic.programs.verify.self_check import SelfCheck
from veridic.programs.verify.self_resolve import SelfResolve
from veridic.reader.wording import BASE
from veridic.settings import Settings


@dataclass(frozen=True)
class Method:
    program: type[dspy.Module]
    summary: str
    calls: int = 1  # The most that a row can take.
    width: int = 1  # How many of them it issues together.
    fixed: Mapping[str, Any] = field(default_factory=dict)  # The options that make it an ablation.
    without_knowledge: str | None = None  # The method that this one amounts to when there is nothing to retrieve.
    caveat: str | None = None  # What a reader of a report should know.
    reader: str | None = None  # The base of what runs it unless a model is named. `calls` are a chat model's, roughly.
    runs_bare: bool = False  # Whether that base can do the job without the reader's heads.
    repairing: type[dspy.Module] | None = None  # The program that `repair` builds instead.

    def uses_reader(self, settings: Settings) -> bool:
        return bool(self.reader) and settings.model is None and settings.base_url is None

    def takes(self, option: str) -> bool:
        """Whether the program's constructor has this option, and the method leaves it open."""
        if option == "repair":
            return self.repairing is not None
        return option in inspect.signature(self.program.__init__).parameters and option not in self.fixed

    def build(self, repair: bool = False, **options: Any) -> dspy.Module:
        return (self.repairing if repair and self.repairing else self.program)(**self.fixed, **options)


@dataclass(frozen=True)
class Job:
    name: str
    inputs: type[Inputs]
    verdicts: tuple[str, ...]
    metric: str
    methods: Mapping[str, Method]
    decision: Decision
    scoring: scoring.Scoring
    default: str = "grounded"
    sampling: Mapping[str, Any] = field(default_factory=lambda: {"max_tokens": 1024})
    spellings: Mapping[str, str] = field(default_factory=dict)  # Other ways in which files write its gold labels.
    other_verdicts: tuple[str, ...] = ()  # Those that only some methods give, and that have no score.
    verdict_of_reference: str = ""  # The gold label of a row that has only a gold answer.

    @property
    def labels(self) -> tuple[str, ...]:
        """What a result or a gold label can be."""
        return (*self.verdicts, *self.other_verdicts)

    def method(self, name: str) -> Method:
        if name not in self.methods:
            raise UsageError(f"Unknown method {name!r} for {self.name}. Choose from: {', '.join(self.methods)}.")
        return self.methods[name]


_REASONS_ALOUD = "It reasons in writing, which the paper's cot prompt forbids, so it is the stronger baseline."

_ANSWER = {
    "direct": Method(DirectAnswer, "the answer alone"),
    "grounded": Method(GroundedAnswer, "a trained reader that finds the answer, with quotes", 10, reader=BASE),
    "sqv": Method(Sqv, "self-questioning and verification (FaithThinker)"),
    "sqv-no-antithesis": Method(Sqv, "sqv with a plain check of each step", fixed={"without": "antithesis"}),
    "sqv-no-thesis": Method(Sqv, "sqv without the first sub-answer", fixed={"without": "thesis"}),
    "sqv-no-synthesis": Method(Sqv, "sqv without evidence or conclusion", fixed={"without": "synthesis"}),
    "cot": Method(CotAnswer, "reason, then answer"),
    "self-consistency": Method(SelfConsistency, "vote over four cot paths", 4, 4),
    "self-refine": Method(SelfRefine, "draft, then up to three rounds of feedback and revision", 7),
    "tot": Method(TreeOfThoughts, "tree of thoughts, branching 3, depth 3", 19, 3),
}
_VERIFY = {
    "direct": Method(DirectVerify, "the verdict alone"),
    "grounded": Method(
        GroundedVerify,
        "a trained reader that marks the faulty words, with quotes",
        2,
        reader=BASE,
        repairing=RepairingVerify,
    ),
    "self-resolve": Method(SelfResolve, "select, plan and execute at five temperatures, then vote", 15, 5),
    "cot": Method(CotVerify, "reason, then judge", caveat=_REASONS_ALOUD),
    "cot-voting": Method(CotVoting, "cot at five temperatures, then vote", 5, 5, caveat=_REASONS_ALOUD),
    "self-check": Method(SelfCheck, "vote over twenty cot paths at temperature 1", 20, 20),
    "decomposition": Method(Decomposition, "split, answer the parts, judge from those answers", 3),
}
_STANCE = {
    "direct": Method(DirectStance, "the stance alone"),
    "grounded": Method(
        GroundedStance, "a trained reader, with a quote and a confidence", 5, reader=BASE, runs_bare=True
    ),
    "mpv": Method(Mpv, "eleven perspectives, with retrieval (MPVStance)", 36, 11, without_knowledge="mpv-no-documents"),
    "mpv-no-perspectives": Method(Mpv, "mpv with one generic question", 6, fixed={"ablation": "no-perspectives"}),
    "mpv-no-rag": Method(
        Mpv, "mpv whose questions go unanswered", 25, 11, fixed={"ablation": "no-rag", "knowledge": None}
    ),
    "mpv-no-documents": Method(
        Mpv, "mpv answering without documents", 36, 11, fixed={"ablation": "no-documents", "knowledge": None}
    ),
    "mpv-no-revision": Method(Mpv, "mpv without cross-check or revision", 24, 11, fixed={"ablation": "no-revision"}),
    "mpv-unrelated-questions": Method(Mpv, "mpv on idle questions", 25, 11, fixed={"ablation": "unrelated-questions"}),
    "cot": Method(CotStance, "reason, then give the stance"),
}

JOBS = {
    "answer": Job(
        "answer",
        AnswerInputs,
        answer.VERDICTS,
        "accuracy",
        _ANSWER,
        answer.DECISION,
        scoring.ANSWER,
        spellings={"answerable": "answered", "unknown": "unanswerable", "inconsistent": "conflict"},
        verdict_of_reference="answered",
    ),
    "verify": Job(
        "verify",
        VerifyInputs,
        verify.VERDICTS,
        "balanced_accuracy",
        _VERIFY,
        verify.DECISION,
        scoring.VERIFY,
        other_verdicts=(NO_CLAIMS,),
        sampling={"max_tokens": 1000, "top_p": 1.0},
        spellings=dict.fromkeys(
            ["1", "true", "yes", "y", "supported", "supports", "faithful", "consistent", "pass"], "correct"
        )
        | dict.fromkeys(["0", "false", "no", "n", "unsupported", "not supported", "unfaithful"], "incorrect")
        | dict.fromkeys(
            ["inconsistent", "hallucinated", "contradicted", "refuted", "refutes", "wrong", "fail"], "incorrect"
        )
        | {"no claims": NO_CLAIMS},
    ),
    "stance": Job(
        "stance",
        StanceInputs,
        stance.VERDICTS,
        "macro_f1",
        _STANCE,
        stance.DECISION,
        scoring.STANCE,
        spellings=dict.fromkeys(["favour", "in favor", "in favour", "for", "pro", "support"], "favor")
        | dict.fromkeys(["con", "anti", "oppose"], "against")
        | dict.fromkeys(["none", "neither", "unrelated"], "neutral"),
    ),
}


def job_named(name: str) -> Job:
    if name not in JOBS:
        raise UsageError(f"Unknown job {name!r}. Choose from: {', '.join(JOBS)}.")
    return JOBS[name]
