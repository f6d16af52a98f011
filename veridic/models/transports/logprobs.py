"""Label scores and token entropies from the most likely tokens that a server reports."""

import math
import re
from collections.abc import Sequence

from dspy.lm15 import TokenLogprob

from veridic.models.prompts.form import Slot, is_bare
from veridic.models.prompts.markup import tag_pattern

_DRESS = " \t\r\n*_`'\">"
_DOUBT = 0.01  # The share of probability that may belong to several labels at once.


def label_scores(tokens: Sequence[TokenLogprob], form: list[Slot]) -> dict[str, float] | None:
    """The probabilities of the form's last label, from the token at which it begins. None where they do not show."""
    slot = next((slot for slot in reversed(form) if slot.kind == "label"), None)
    token = None if slot is None else _first_token(tokens, slot, is_bare(form))
    if slot is None or token is None:
        return None
    mass, doubtful = dict.fromkeys(slot.options, 0.0), 0.0
    for text, logprob in ({token.token: token.logprob} | {top.token: top.logprob for top in token.top}).items():
        labels = _begun_by(text, slot)
        if len(labels) == 1:
            mass[labels[0]] += math.exp(logprob)
        elif labels:
            doubtful += math.exp(logprob)
    total = sum(mass.values())
    if len(token.top) < 2 or len(_begun_by(token.token, slot)) != 1 or doubtful > _DOUBT * total or not total:
        return None
    # A label that is not among the listed tokens is less likely than the last of them, but not impossible.
    listed = [math.exp(top.logprob) for top in token.top]
    unlisted = max(0.0, min(*listed, 1 - sum(listed))) / 2
    mass = {label: share or unlisted for label, share in mass.items()}
    return {label: share / sum(mass.values()) for label, share in mass.items()}


def _begun_by(token: str, slot: Slot) -> list[str]:
    start, meanings = token.strip(_DRESS + ".").casefold(), slot.meanings
    begun = {label for word, label in meanings.items() if start and word.casefold().startswith(start)}
    return [option for option in slot.options if meanings[option] in begun]


def _first_token(tokens: Sequence[TokenLogprob], slot: Slot, bare: bool) -> TokenLogprob | None:
    text = "".join(token.token for token in tokens)
    marks = list(re.finditer(rf"<{tag_pattern(slot.tag)}>|\b{tag_pattern(slot.tag)}\W*:", text, re.IGNORECASE))
    if not marks and not bare:
        return None
    after_thought = len(text) - len(re.split(r"</think>|<\|message\|>", text)[-1])
    start = max(marks[-1].end() if marks else 0, after_thought)
    start = len(text) - len(text[start:].lstrip(_DRESS))
    end = 0
    for token in tokens:
        end += len(token.token)
        if end > start:
            return token
    return None


def entropies(tokens: Sequence[TokenLogprob]) -> list[float]:
    """A lower bound on each token's entropy: the tokens that the server leaves out count as one."""
    found = []
    for token in tokens:
        if token.top:
            shares = [math.exp(top.logprob) for top in token.top]
            found.append(-sum(share * math.log(share) for share in [*shares, 1 - sum(shares)] if share > 0))
    return found
