"""Examples as padded tensors: for each of the reader's outputs, what it should be and how much that counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from veridic.reader.heads import VERDICTS
from veridic.reader.tokens import CONTEXT, TEXT, Tokens, padded
from veridic.train.reader.examples import Example

_USUAL_TOKENS = 25  # A longer reply weighs more, by the square root of its length over this.


@dataclass(frozen=True)
class Targets:
    ids: Tensor  # [example, token], as are the next two.
    present: Tensor
    context: Tensor
    claims: Tensor  # [example, claim, token]
    verdicts: Tensor  # [example, verdict]: whether it is right.
    wanted: dict[str, Tensor]  # By the names of `losses.scores_of`.
    weights: dict[str, Tensor]  # Zero where nothing is known.

    def to(self, device: torch.device) -> Self:
        def moved(each: Tensor | dict[str, Tensor]) -> object:
            return {name: moved(own) for name, own in each.items()} if isinstance(each, dict) else each.to(device)

        return type(self)(*map(moved, vars(self).values()))  # type: ignore[arg-type]


def targets_of(batch: Sequence[tuple[Example, Tokens]]) -> Targets:
    ids, present = padded([tokens for _, tokens in batch])
    (rows, length), claims = ids.shape, max(len(example.marks) for example, _ in batch)
    shapes = {"filler": [claims], "worst": [claims], "evidence": [claims, length], "ends": [length, 2]}
    shapes |= {"fault": [length], "contradiction": [length]}
    wanted, weights = ({name: torch.zeros(rows, *shape) for name, shape in shapes.items()} for _ in range(2))
    verdicts = torch.tensor([[name in example.verdicts for name in VERDICTS] for example, _ in batch])
    context, members = torch.zeros_like(present), torch.zeros(rows, claims, length, dtype=torch.bool)
    for row, (example, tokens) in enumerate(batch):
        context[row, : len(tokens)] = tokens.sides == CONTEXT
        members[row, : len(example.marks), : len(tokens)] = own = tokens.within(TEXT, example.query.claims)
        filled = [{name: each[row] for name, each in table.items()} for table in (wanted, weights)]
        _claims(example, tokens, own, *filled)
        _ends(example, tokens, *filled)
    return Targets(ids, present, context, members, verdicts, wanted, weights)


def _claims(
    example: Example, tokens: Tokens, members: Tensor, wanted: dict[str, Tensor], weights: dict[str, Tensor]
) -> None:
    """Each token where the faulty words are known, and each claim's worst token in any case."""
    inside, size = tokens.sides == CONTEXT, len(tokens)
    claims = [(number, marks) for number, marks in enumerate(example.marks) if members[number].any()]
    judged = [(number, marks) for number, marks in claims if marks.is_faulty is not None]
    for number, marks in claims:
        if marks.is_filler is not None:
            wanted["filler"][number], weights["filler"][number] = marks.is_filler, 0.2
        if marks.is_faulty is not None:
            wanted["worst"][number], weights["worst"][number] = marks.is_faulty, 0.5 / len(judged) ** 0.5
        if marks.evidence is not None:
            wanted["evidence"][number, :size] = tokens.within(CONTEXT, marks.evidence).any(0)
            weights["evidence"][number, :size] = inside / inside.sum().clamp(min=1) / len(claims) ** 0.5
    faults = [fault for _, marks in judged for fault in marks.faults]
    faulty = tokens.within(TEXT, [fault[:2] for fault in faults])
    known = members[[number for number, marks in judged if marks.faults or not marks.is_faulty]].any(0)
    count = max(1, int(known.sum()))
    wanted["fault"][:size] = faulty.any(0)
    weights["fault"][:size] = known * (2 * max(1.0, count / _USUAL_TOKENS) ** 0.5 / count)
    for own, fault in zip(faulty, faults, strict=True):
        if fault.is_contradicted is not None and own.any():
            wanted["contradiction"][:size][own] = float(fault.is_contradicted)
            weights["contradiction"][:size][own] = 0.3 / len(faults) / int(own.sum())


def _ends(example: Example, tokens: Tokens, wanted: dict[str, Tensor], weights: dict[str, Tensor]) -> None:
    """Where there is no answer, the first token stands for it."""
    if example.answers is None:
        return
    places = [own.nonzero()[[0, -1], 0] for own in tokens.within(CONTEXT, example.answers) if own.any()]
    for ends in places or [torch.tensor([0, 0])]:
        wanted["ends"][ends, [0, 1]] = 1
    weights["ends"][: len(tokens)][tokens.sides == CONTEXT] = 0.15 / max(1, len(places)) ** 0.5
