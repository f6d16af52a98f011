"""A target that is a sentence, put as a view. Adapters without heads were trained on exactly this wording."""

import re

from veridic.signatures.grounded import AS_A_VIEW

_COPULA = r"is|are|was|were"
_PAST = (
    r"[a-z]{2,}[a-df-z]ed|won|wrote|made|became|began|took|gave|left|led|built|sold|said|met|grew|rose|fell|had|went"
)
_PRESENT = (
    r"(?:include|offer|provide|support|cost|require|allow|contain|come|use|take|run|cover|let|get|give|make|need"
    r"|weigh|last|stand|work|live|sell|employ|accept|receive|expire|start|open|feature|describe|consist|remain)"
)
_MODAL = r"can|cannot|could|will|would|must|may|might|should"
_VERB = re.compile(
    rf"(?<=\S )(?!hundred)(?:{_COPULA}|{_MODAL}|has|have|do|does|did|{_PAST}|{_PRESENT}s?)(?:n['’]t)?\b(?!-)"
)
_PREDICATE = re.compile(rf"(?:{_COPULA}|{_MODAL}|has|does|{_PRESENT}s)\b(?= )(?! (?:is|are|of)\b)(?!(?<=may) \d)", re.I)
_PRONOUN = re.compile(r"(it|she|he|they|its|her|his|their)(?= |['’](?:s|re|ll|ve) )", re.I)


def as_target(target: str) -> str:
    text = target.lower()
    is_clause = (_VERB.search(text) or _PRONOUN.match(text)) and not _PREDICATE.match(text)
    return AS_A_VIEW.format(target) if is_clause else target
