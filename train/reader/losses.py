"""How far the reader's outputs are from what a batch says, or from a teacher's."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as binary

from veridic.reader.heads import CONTRADICTION, END, FAULT, FILLER, START, pointed, shares
from veridic.train.reader.targets import Targets

_SMOOTHING = 0.03
_NEVER = -1e4
_ENDS = 0.35  # The weight of the softmax over where answers start and end, beside a yes or no for each token.

Scores = dict[str, Tensor]


def scores_of(targets: Targets, whole: Tensor, outputs: Tensor, pointers: Tensor) -> Scores:
    """From the heads' outputs. `verdict` and `place` are log-probabilities, and the rest log-odds."""
    own, claims = _job(targets), shares(targets.claims)
    places = torch.cat([torch.ones_like(targets.context[:, :1]), targets.context[:, 1:]], 1)
    return {
        "verdict": whole.masked_fill(~own, _NEVER).log_softmax(1),
        "place": outputs[..., START : END + 1].masked_fill(~places[..., None], _NEVER).log_softmax(1),
        "filler": (claims * outputs[:, None, :, FILLER]).sum(2),
        "worst": torch.where(targets.claims, outputs[:, None, :, FAULT], _NEVER).amax(2),
        "evidence": pointed(claims, pointers),
        "ends": outputs[..., START : END + 1],
        "fault": outputs[..., FAULT],
        "contradiction": outputs[..., CONTRADICTION],
    }


def _job(targets: Targets) -> Tensor:
    """The three verdicts of each example's job."""
    return targets.verdicts.unflatten(1, (-1, 3)).any(2).repeat_interleave(3, 1)


def loss_of(scores: Scores, targets: Targets) -> Tensor:
    """The sum over the examples."""
    logs, ends = scores["verdict"], targets.wanted["ends"]
    right = logs.masked_fill(~targets.verdicts, _NEVER).logsumexp(1).sum()
    loss = -(1 - _SMOOTHING) * right - _SMOOTHING * (logs * _job(targets)).sum() / 3
    loss = loss - _ENDS * (scores["place"] * ends / ends.sum(1, keepdim=True).clamp(min=1)).sum()
    for name, wanted in targets.wanted.items():
        loss = loss + binary(scores[name], wanted, targets.weights[name], reduction="sum")
    return loss


def imitation(scores: Scores, teacher: Scores, targets: Targets) -> Tensor:
    """A teacher also knows the faulty words and the evidence of examples that do not give them."""
    asks, judged = targets.wanted["ends"].sum(1, keepdim=True) > 0, targets.weights["worst"] > 0
    claims, weights = targets.claims.any(2), dict(targets.weights)
    weights["fault"] = weights["fault"].maximum(2 * shares((targets.claims & judged[..., None]).any(1)))
    weights["evidence"] = shares(claims)[..., None] * shares(targets.context)[:, None]
    loss = -(teacher["verdict"].exp() * scores["verdict"]).sum()
    loss = loss - _ENDS * (teacher["place"].exp() * scores["place"] * asks).sum()
    for name, weight in weights.items():
        loss = loss + binary(scores[name], teacher[name].sigmoid(), weight, reduction="sum")
    return loss
