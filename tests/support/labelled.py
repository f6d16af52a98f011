"""Labelled rows that carry a cue to their label, and scripted models that read it."""

import re

from support.server import fill, prompt_of

CUES = {
    "answer": {"answered": "oak", "unanswerable": "elm", "conflict": "ash"},
    "verify": {"correct": "fir", "incorrect": "yew"},
    "stance": {"favor": "box", "against": "bay", "neutral": "fig"},
}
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


def saying(body, label):
    """A reply in which every deciding field gives `label`."""
    fields = {"answer": "Ines" if label == "answered" else label, "verdict": label, "stance": label}
    if "Reply in this form" in prompt_of(body):
        return fill(body, **fields)
    return label if label in prompt_of(body).rpartition("Reply with")[2] else fill(body)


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
