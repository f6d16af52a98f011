"""How far the reader's outputs are from what an example says."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from veridic.reader.heads import CONTRADICTION, END, FAULT, FILLER, START, VERDICTS, pointed, shares
from veridic.reader.tokens import CONTEXT, TEXT, Tokens
from veridic.train.reader.examples import Example

_SMOOTHING = 0.03
_USUAL_TOKENS = 25  # A longer reply weighs more, by the square root of its length over this.


def _binary(logits: Tensor, wanted: Tensor | Sequence[bool | None], reduction: str = "mean") -> Tensor:
    if not len(logits):
        return logits.sum()
    return binary_cross_entropy_with_logits(logits, torch.as_tensor(wanted).to(logits), reduction=reduction)


def loss_of(example: Example, tokens: Tokens, whole: Tensor, outputs: Tensor, pointers: Tensor) -> Tensor:
    outputs, pointers = outputs[: len(tokens)], pointers[: len(tokens)]
    members = tokens.within(TEXT, example.query.claims)
    parts = [_verdict(example, whole), *_faults(example, tokens, members, outputs)]
    evidence = pointed(shares(members), pointers)[:, inside := tokens.sides == CONTEXT]
    for own, marks in zip(evidence, example.marks, strict=True):
        if marks.evidence is not None:
            parts.append(_binary(own, tokens.within(CONTEXT, marks.evidence).any(0)[inside]))
    if example.answers is not None:
        parts += _ends(example, tokens, outputs)
    return torch.stack(parts).sum()


def _verdict(example: Example, whole: Tensor) -> Tensor:
    """Cross-entropy over the three verdicts of the example's job."""
    right = [VERDICTS.index(name) for name in example.verdicts]
    first = right[0] - right[0] % 3
    logs = whole[first : first + 3].log_softmax(0)
    return -(1 - _SMOOTHING) * logs[[each - first for each in right]].logsumexp(0) - _SMOOTHING * logs.mean()


def _faults(example: Example, tokens: Tokens, members: Tensor, outputs: Tensor) -> Iterator[Tensor]:
    """Each token where the faulty words are known, and each claim's worst token in any case."""
    claims = [(own, marks) for own, marks in zip(members, example.marks, strict=True) if own.any()]
    for own, marks in claims:
        if marks.is_filler is not None:
            yield 0.2 * _binary(outputs[own, FILLER].mean(0, keepdim=True), [marks.is_filler])
    if not (judged := [(own, marks) for own, marks in claims if marks.is_faulty is not None]):
        return
    worst = torch.stack([outputs[own, FAULT].max() for own, _ in judged])
    yield 0.5 * len(judged) ** 0.5 * _binary(worst, [marks.is_faulty for _, marks in judged])
    known = torch.stack([own & (bool(marks.faults) or not marks.is_faulty) for own, marks in judged]).any(0)
    faults = [fault for _, marks in judged for fault in marks.faults]
    faulty = tokens.within(TEXT, [fault[:2] for fault in faults])
    yield 2 * max(1.0, int(known.sum()) / _USUAL_TOKENS) ** 0.5 * _binary(outputs[known, FAULT], faulty.any(0)[known])
    for own, fault in zip(faulty, faults, strict=True):
        if fault.is_contradicted is not None:
            wanted = torch.full((int(own.sum()),), fault.is_contradicted)
            yield 0.2 / len(faults) * _binary(outputs[own, CONTRADICTION], wanted)


def _ends(example: Example, tokens: Tokens, outputs: Tensor) -> list[Tensor]:
    """Two losses on where answers start and end.

    One is a softmax over the context, whose target is shared among the answers, or is the first token if there is none.
    The other is a yes or no for each token.
    """
    inside, wanted = tokens.sides == CONTEXT, torch.zeros(len(tokens), 2)
    for own in tokens.within(CONTEXT, example.answers or []):
        wanted[own.nonzero()[[0, -1], 0], [0, 1]] = 1
    apart = _binary(outputs[inside, START : END + 1], wanted[inside], "sum")
    wanted[0], inside = not example.answers, inside | (torch.arange(len(tokens)) == 0)
    logs = outputs[inside, START : END + 1].log_softmax(0)
    return [-0.4 * (logs * wanted[inside] / wanted.sum(0)).sum(), 0.08 * apart / max(1, len(example.answers or []))]
