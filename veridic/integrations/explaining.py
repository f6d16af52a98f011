"""What is wrong with an answer, in words: for a failed test, and for an optimizer."""

from collections.abc import Iterator, Sequence

from veridic.programs.verify.grounded import NO_CLAIMS
from veridic.programs.verify.refusals import ANSWERABLE
from veridic.signatures.answer import UNANSWERABLE
from veridic.types import Evidence, Result


def is_sound(result: Result) -> bool:
    """It is supported, or it refuses a question that the context does not answer."""
    return result.verdict == "correct" or result.reason == UNANSWERABLE


def score_of(result: Result) -> float:
    """The share of the claims that hold. A right refusal gets 1, and an off-topic reply 0."""
    return 1.0 if is_sound(result) else 0.0 if result.reason == "off_topic" else result.supported_share or 0.0


def faults_of(result: Result) -> str:
    if result.reason == UNANSWERABLE:
        return "The context does not answer the question, so the refusal is right."
    if result.reason == ANSWERABLE:
        needless = f"The refusal is needless. The context answers the question: {result.supported_answer}"
        return "\n".join([needless, *_quoted(result.evidence)])
    if result.verdict == NO_CLAIMS:
        return "The answer makes no claim that could be checked."
    if result.reason == "off_topic":
        return "The context supports the answer, but it does not answer the question."
    if result.verdict == "correct":
        return "\n".join(["The context supports every claim.", *_miscitations(result)])
    lines = ["The context does not support the answer."]
    faults = [each for each in result.findings or () if each.kind != "miscited"]
    for claim in (claim for claim in result.claims or () if claim.verdict != "correct"):
        words = [each.text for each in faults if claim.start <= each.start < claim.end]
        lines += [f"  {claim.reason}: {claim.statement}", *[f"    faulty words: {' | '.join(words)}"] * bool(words)]
        lines += _quoted(claim.evidence)
    lines += _miscitations(result)
    if result.supported_answer:
        lines.append(f"  the context's own answer: {result.supported_answer}")
    if not result.claims:
        lines.append(f"  answer: {result.fields['answer']}")
        reasons = (step.model_dump().get("reasoning") for step in reversed(result.steps))
        lines += [f"  reasoning: {each}" for each in reasons if each][:1]
    return "\n".join([*lines, *(f"  warning: {warning}" for warning in result.warnings)])


def _miscitations(result: Result) -> Iterator[str]:
    for finding in (each for each in result.findings or () if each.kind == "miscited"):
        yield f"  miscited: {finding.text}"
        yield from (
            f"    {each.source or f'passage {each.passage + 1}'} says: {each.quote}" for each in finding.evidence
        )


def _quoted(evidence: Sequence[Evidence]) -> list[str]:
    return [f"    {quote.source or 'the context'} says: {quote.quote}" for quote in evidence]
