"""MPVStance's eleven perspectives, and what two of its ablations put in their place."""

from typing import NamedTuple


class Perspective(NamedTuple):
    name: str
    tests: str  # The focus of its verification question.
    looks_for: str  # The focus of its cross-check.
    unrelated: str  # The question that the `mpv-unrelated-questions` ablation asks instead.


PERSPECTIVES = (
    Perspective(
        "factual accuracy",
        "whether it has the text's stated and implied facts right",
        "facts that the reading gets wrong or misses",
        "Why does bread dough rise?",
    ),
    Perspective(
        "logical reasoning",
        "whether its conclusion follows from what the text says and implies",
        "gaps or contradictions in the reading's argument",
        "How do honeybees find their way home?",
    ),
    Perspective(
        "contextual background",
        "whether it allows for the social and political background of the target",
        "background that the reading lacks or misuses",
        "What makes a violin sound different from a flute?",
    ),
    Perspective(
        "counterexample",
        "whether something in the text points to the opposite stance",
        "objections that the reading leaves unanswered",
        "Why does ice float on water?",
    ),
    Perspective(
        "target relevance",
        "whether it is about the target itself, and not another subject",
        "parts of the reading that stray from the target",
        "How does a knight move in chess?",
    ),
    Perspective(
        "neutrality",
        "whether the author takes a side at all",
        "a side seen where there is none, or one overlooked",
        "What causes the phases of the moon?",
    ),
    Perspective(
        "expert perspective",
        "whether a specialist on the target would read the text this way",
        "points where the reading departs from specialists' knowledge",
        "How is paper made from wood?",
    ),
    Perspective(
        "sentiment",
        "whether it catches the author's feeling about the target, open or veiled",
        "feeling or tone that the reading mistakes",
        "Why do cats purr?",
    ),
    Perspective(
        "value and bias",
        "whether unspoken values or prejudice have tilted it",
        "value judgements that the reading brings in",
        "How does a zipper close?",
    ),
    Perspective(
        "stance strength",
        "whether the author's position is as strong as it says",
        "a position that the reading overstates or understates",
        "What is the tallest kind of tree?",
    ),
    Perspective(
        "ambiguity resolution",
        "whether it picks the likeliest meaning where the text has several",
        "unclear wording that the reading settles wrongly or leaves open",
        "How long does it take to boil an egg?",
    ),
)

GENERIC = Perspective("generic", "whether it is right", "any disagreement", PERSPECTIVES[0].unrelated)
