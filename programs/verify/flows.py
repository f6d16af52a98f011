"""How the stages of each method for `verify` connect."""

from veridic.programs.flow import FOLLOW_UP, Flow, Link, flow_for
from veridic.programs.verify.cot_voting import CotVoting
from veridic.programs.verify.decomposition import Decomposition
from veridic.programs.verify.grounded import GroundedVerify
from veridic.programs.verify.self_resolve import SelfResolve
from veridic.signatures.verify import MODULES

_MAJORITY = (
    "The verdict is that of more than half of the paths. A path that fails casts no vote. "
    "A full tie is `incorrect`; no majority with a failed path is an error."
)


@flow_for.register
def _cot_voting(program: CotVoting) -> Flow:
    return Flow({"reason": Link("Once for each temperature listed: a path each.")}, _MAJORITY, program.temperatures)


@flow_for.register
def _self_resolve(program: SelfResolve) -> Flow:
    each = "Once for each temperature listed, in the path of that temperature."
    way = "The path's selected `module`, a colon, a space, and its text in the table `modules`."
    stages = {
        "select": Link(each),
        "plan": Link(each, {"way_of_reasoning": way}),
        "execute": Link(each, {"plan": "The path's `plan`, a list of objects."}),
    }
    return Flow(stages, _MAJORITY, program.temperatures, {"modules": MODULES})


@flow_for.register
def _decomposition(program: Decomposition) -> Flow:
    stages = {
        "split": Link(inputs={"question_or_claim": "The row's question; without one, its answer."}),
        "look_up": Link(inputs={"sub_questions": "The `sub_questions` of split."}),
        "judge": Link(inputs={"findings": "The `findings` of look_up, a list of objects."}),
    }
    return Flow(stages, "The verdict is that of judge.", [program.temperature])


@flow_for.register
def _grounded_verify(program: GroundedVerify) -> Flow:
    narrowed = {
        "context": "The row's passages. Of long ones, a window, and at last the lines that bear on the part.",
        "given_answer": "The row's answer without its citation marks, or a part of a long one.",
    }
    stages = {
        "check": Link(
            "For each part of the answer, and again for a claim beside the passages that it cites.", narrowed
        ),
        "read": Link(
            "For a short answer to a question; for an answer without claims, on each window of the context. "
            "It gives `supported_answer`.",
            {"passage": "The lines that bear on the answer, or the window.", "question": FOLLOW_UP},
        ),
        "relevance": Link(
            "For any other answer to a question, if check finds no fault.",
            {"question": FOLLOW_UP, "response": "Each part of the answer."},
        ),
    }
    result = (
        "The `faulty_words` of each contradicted or unsupported claim are a finding. The verdict is `incorrect` if "
        "there is one, if check says so, or if the answer is not relevant; and `no_claims` if all are `no claim`."
    )
    return Flow(stages, f"{result} docs/grounded.md says how code splits the texts.", [None])
