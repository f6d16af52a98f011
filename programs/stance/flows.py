"""How the stages of each method for `stance` connect."""

from veridic.programs.flow import IN_CODE, Flow, Link, flow_for
from veridic.programs.scoring import VOTE_TEMPERATURE
from veridic.programs.stance.grounded import GroundedStance
from veridic.programs.stance.mpv import Mpv
from veridic.signatures.perspectives import GENERIC, PERSPECTIVES


@flow_for.register
def _mpv(program: Mpv) -> Flow:
    has = {name for name, _ in program.named_predictors()}
    each = "Once for each line of the table `perspectives`."
    first = {"first_reading": "An object of the `stance` and `reasons` of baseline."}
    asked = {"question": "The perspective's `question`." if "question" in has else "The perspective's `unrelated`."}
    answer = "answer, " * ("answer" in has)
    documents = f"The {program.passages} passages that best match the question, as a list. Empty without knowledge."
    stages = {
        "baseline": Link(),
        "question": Link(each, {**first, "point_to_test": "The perspective's `name`, a colon, a space, its `tests`."}),
        "answer": Link(each, {**asked, "documents": "Empty." if program.ablation == "no-documents" else documents}),
        "cross_check": Link(
            each,
            {
                **first,
                **asked,
                "answer": "The perspective's `answer`." if answer else "Empty.",
                "look_for": "The perspective's `looks_for`.",
            },
        ),
        "revise": Link(inputs={**first, "checks": f"For each perspective an object: perspective, {answer}finding."}),
        "decide": Link(
            inputs={
                "checks": f"For each perspective an object: question{', answer' * bool(answer)}.",
                "reading": f"An object of the `stance` and `reasons` of {'revise' if 'revise' in has else 'baseline'}.",
            }
        ),
    }
    perspectives = [each._asdict() for each in ((GENERIC,) if program.ablation == "no-perspectives" else PERSPECTIVES)]
    return Flow(stages, "The verdict is the `stance` of decide.", [program.temperature], {"perspectives": perspectives})


@flow_for.register
def _grounded_stance(program: GroundedStance) -> Flow:
    shown = {"text": "A window of the text.", "target": "The target, with its entry in any codebook."}
    stages = {
        "label": Link("For each window.", shown),
        "quote": Link(
            "If a side wins, for each sentence of its window, to find the quote.",
            {"evidence": "The sentence.", "claim": "That the author takes that side."},
        ),
        "topic": Link("For each window, if the verdict is neutral, to find the reason.", shown),
    }
    return Flow(stages, f"The verdict is that of the window that is least neutral. {IN_CODE}", [None, VOTE_TEMPERATURE])
