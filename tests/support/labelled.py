"""Labelled rows that carry a cue to their label, and scripted models that read it."""

import math
import re

from support.server import completion, fill, prompt_of

CUES = {
    "answer": {"answered": "oak", "unanswerable": "elm", "conflict": "ash"},
    "verify": {"correct": "fir", "incorrect": "yew"},
    "stance": {"favor": "box", "against": "bay", "neutral": "fig"},
}
WORDS = {"correct": "Yes", "incorrect": "No", "favor": "Good", "against": "Bad", "neutral": "Unknown"}
_LABELS = {cue: label for cues in CUES.values() for label, cue in cues.items()}


def labelled(job, count, labels=None):
    labels = labels or list(CUES[job])
    rows = []
    for number in range(count):
        label = labels[number % len(labels)]
        text = f"Note {number} is about cue-{CUES[job][label]}."
        row = {
            "answer": {"question": f"Who wrote {text}", "context": [text, "Ines wrote it."]},
            "verify": {"answer": text, "context": "Ines wrote it."},
            "stance": {"text": text, "target": "trees"},
        }[job]
        rows.append(
            {**row, "label": label, "private": "column"} | ({"reference": "Ines"} if label == "answered" else {})
        )
    return rows


def word_for(body, label):
    is_phrased = prompt_of(body).endswith(("Answer Yes or No.", "is about something else."))
    return WORDS.get(label, label) if is_phrased else label


def saying(body, label):
    """A reply in which every deciding field gives `label`."""
    fields = {"answer": "Ines" if label == "answered" else label, "verdict": label, "stance": label}
    if "Reply in this form" in prompt_of(body):
        return fill(body, **fields)
    word = word_for(body, label)
    return word if word in prompt_of(body).splitlines()[-1] else fill(body)


def label_of(body):
    cue = re.search(r"cue-(\w+)", prompt_of(body))
    return _LABELS[cue[1]] if cue else "correct"


def oracle(body):
    return saying(body, label_of(body))


def learner(body):
    """Right once it has seen a demo or been told to read the cue; until then, always the first label."""
    if "new-instruction>" in prompt_of(body) or "proposed-instruction>" in prompt_of(body):
        return fill(body, new_instruction="Read the cue.", proposed_instruction="Read the cue.")
    taught = len(body["messages"]) > 1 or "Read the cue." in prompt_of(body)
    return oracle(body) if taught else fill(body)


def scored(body, weights):
    """A reply with the likeliest label, and the log-probabilities of all."""
    best, total = max(weights, key=weights.get), sum(weights.values())
    reply, best = saying(body, best), word_for(body, best)
    weights = {word_for(body, name): weight for name, weight in weights.items()}
    before, label, after = reply.rpartition(best)
    if not label:
        return after
    tops = [{"token": name, "logprob": math.log(weight / total)} for name, weight in weights.items()]
    chosen = next(top for top in tops if top["token"] == best)
    tokens = [{"token": before, "logprob": 0}] * bool(before) + [{**chosen, "top_logprobs": tops}]
    return completion(before + label + after, logprobs=tokens)


def leaning(body, lean=10, sight=2):
    """It likes the first label `lean` times too much, and the one that a row's cue gives `sight` times more."""
    labels = list(CUES["stance" if "<target>" in prompt_of(body) else "verify"])
    seen = label_of(body) if "cue-" in prompt_of(body) else None
    return scored(body, {each: (sight if each == seen else 1) * (lean if each == labels[0] else 1) for each in labels})
