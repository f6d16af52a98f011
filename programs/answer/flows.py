"""How the stages of each method for `answer` connect."""

from veridic.programs.answer.grounded import GroundedAnswer
from veridic.programs.answer.self_consistency import SelfConsistency
from veridic.programs.answer.self_refine import SelfRefine
from veridic.programs.answer.tot import TreeOfThoughts
from veridic.programs.flow import FOLLOW_UP, FROM_THE_ANSWER, IN_CODE, Flow, Link, flow_for
from veridic.programs.scoring import VOTE_TEMPERATURE
from veridic.signatures.grounded import AS_A_CLAIM


@flow_for.register
def _self_consistency(program: SelfConsistency) -> Flow:
    vote = "The commonest answer wins, ignoring case, punctuation and articles; a tie goes to the earliest."
    link = Link(f"{program.paths} times, as separate samples.")
    return Flow({"reason": link}, f"{vote} {FROM_THE_ANSWER}", [program.temperature])


@flow_for.register
def _self_refine(program: SelfRefine) -> Flow:
    draft = {"draft": "An object of the `reasoning` and `answer` of the latest draft or revise."}
    stages = {
        "draft": Link(),
        "review": Link(f"Once a round, for up to {program.rounds} rounds. `yes` ends the rounds.", draft),
        "revise": Link("After each review that says `no`.", {**draft, "feedback": "That review's `feedback`."}),
    }
    return Flow(stages, f"The answer is that of the latest draft or revise. {FROM_THE_ANSWER}", [program.temperature])


@flow_for.register
def _tree(program: TreeOfThoughts) -> Flow:
    kept = {"thoughts": "The thoughts kept so far, as a list."}
    stages = {
        "propose": Link(f"{program.branching} separate samples at each of {program.depth} depths.", kept),
        "rate": Link(
            "Once for each distinct proposal. The first with the highest rating is kept; with label probabilities, "
            "the highest expected rating.",
            {**kept, "next_thought": "The proposal."},
        ),
        "conclude": Link("Once, after the last depth.", kept),
    }
    return Flow(stages, f"The answer is that of conclude. {FROM_THE_ANSWER}", [program.temperature])


@flow_for.register
def _grounded_answer(program: GroundedAnswer) -> Flow:
    asked = {"passage": "The candidates' quotes, and the sentences that bear on the question.", "question": FOLLOW_UP}
    unsettled = "For an open question, unless find and judge give one clear answer."
    stages = {
        "find": Link(
            "For an open question: once for each window, and once more for the best window without its answer.",
            {"passage": "A window of one passage.", "question": FOLLOW_UP},
        ),
        "judge": Link(
            "For each candidate: a phrase of find, a new answer of read, an option, or yes and no.",
            {"evidence": "The sentences that it rests on.", "claim": AS_A_CLAIM},
        ),
        "read": Link(unsettled, asked),
        "choose": Link(unsettled, {**asked, "choices": "The candidates, the answer of read, and `unanswerable`."}),
        "pick": Link(
            "For a row with choices.",
            {"passage": "The sentences that bear on them.", "question": FOLLOW_UP, "options": "The row's choices."},
        ),
        "compare": Link(
            "For the best candidate and a rival that stands, in both orders.",
            {"question": FOLLOW_UP, "first": "One of the two.", "second": "The other."},
        ),
        "contradict": Link(
            "If the two differ, in both orders.", {"sentence": "The quote of one.", "claim": "That of the other."}
        ),
    }
    result = "No candidate that stands gives `unanswerable`, one gives `answered`, and two that differ give `conflict`."
    return Flow(stages, f"{result} {IN_CODE}", [None, VOTE_TEMPERATURE])
