"""Results of `verify` and `stance`, written out as a run would give them."""

from veridic.types import Result

from support.commands import write_rows

CONTEXT = ["The hall is old.", "It seats 412."]
_SEATS = {"passage": 1, "start": 0, "end": 13, "quote": "It seats 412.", "role": "supports"}


def _claim(statement, reason=None):
    verdict = "incorrect" if reason else "correct"
    place = {"start": 0, "end": len(statement), "statement": statement}
    return {**place, "score": 0.5, "verdict": verdict, "reason": reason, "evidence": []}


def _cited(mark, supports):
    return {"start": 13, "end": 16, "text": f"[{mark}]", "claim": 0, "passages": [mark - 1], "supports": supports}


def _finding(start, text, kind):
    return {"start": start, "end": start + len(text), "text": text, "kind": kind, "score": 0.9, "evidence": [_SEATS]}


REPLIES = {
    "correct": ("It seats 412.", {"verdict": "correct", "claims": [_claim("It seats 412.")]}),
    "cited": (
        "It seats 412 [2].",
        {"verdict": "correct", "claims": [_claim("It seats 412 [2].")], "citations": [_cited(2, True)]},
    ),
    "miscited": (
        "It seats 412 [1].",
        {
            "verdict": "correct",
            "claims": [_claim("It seats 412 [1].")],
            "citations": [_cited(1, False)],
            "findings": [_finding(13, "[1]", "miscited")],
        },
    ),
    "incorrect": (
        "It seats 421.",
        {
            "verdict": "incorrect",
            "reason": "contradicted",
            "claims": [_claim("It seats 421.", "contradicted")],
            "findings": [_finding(9, "421", "contradicted")],
        },
    ),
    "off_topic": (
        "The hall is old.",
        {"verdict": "incorrect", "reason": "off_topic", "claims": [_claim("The hall is old.")]},
    ),
    "needless": ("I cannot say.", {"verdict": "no_claims", "reason": "answerable", "supported_answer": "412"}),
    "right_refusal": ("I cannot say.", {"verdict": "no_claims", "reason": "unanswerable"}),
    "refusal": ("I cannot say.", {"verdict": "no_claims"}),
    "error": ("It seats 412.", {"error": {"kind": "timeout", "message": "No reply."}}),
}


def reply(kind, question="How many does it seat?", columns=None, **fields):
    answer, own = REPLIES[kind]
    row = {"question": question, "answer": answer, "context": CONTEXT, **(columns or {})}
    return Result(**{"id": row.get("id"), "input": row, "method": "grounded", **own, **fields})


def stance(verdict, target, text="A comment.", **columns):
    return Result(input={"text": text, **columns}, method="grounded", target=target, verdict=verdict)


def numbered(results):
    """As the runner does for rows without an id."""
    return [each.model_copy(update={"id": each.input.get("id", n)}) for n, each in enumerate(results, 1)]


def stored(path, results):
    return write_rows(path, [each.model_dump() for each in numbered(results)])
