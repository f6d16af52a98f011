"""What a teacher is asked when it makes noisy rows, and the words in which findings become a student's reasoning."""

from typing import Annotated

import dspy

from veridic.models.prompts.form import Bound
from veridic.signatures.fields import ShortAnswer

Rewrite = Annotated[str, Bound(tokens=600)]

HINT = "Hint: the right result is {gold}. Reach it by your own reasoning, and never mention this hint."
QUOTED = 'The text says: "{quote}".'
UNQUOTED = {
    "unanswerable": "No passage answers the question.",
    "unsupported": "No sentence bears this out.",
    "off_topic": "It is about something else.",
    "no_position": "It touches the target, and takes no side.",
}

# The steps of `grounded`, in the form of `sqv`. The model is never asked whether there is a rival. It copies the first
# answer and the last one, which is easy, and then says whether the two agree.
NOTHING_FOUND = "Nothing in the context answers it."
DOUBT = "What if the last passage on this gives another answer?"
DOUBT_OF_NOTHING = "Could the passages give it together?"
LAST, NOT_TOGETHER = "The last one gives {last}.", "No."
NO_QUOTE = "There is no sentence to quote."
AGREE, CLASH, SILENT = '"{first}" and "{last}" agree.', '"{first}" and "{last}" conflict.', "It is unanswerable."


class Asked(dspy.Signature):
    passage: str = dspy.InputField()
    question: str = dspy.InputField()
    answer: str = dspy.InputField()


class ProposeRival(Asked):
    """Give a wrong answer that sounds as likely as the right one, is of the same kind, and is not in the passage."""

    wrong_answer: ShortAnswer = dspy.OutputField()


class PickRival(Asked):
    """Copy from the passage a wrong answer that a hasty reader might give in place of the right one."""

    wrong_answer: ShortAnswer = dspy.OutputField()


class RemoveSupport(Asked):
    """Rewrite the passage so that it no longer gives this answer, or any other. Change as little else as you can."""

    rewrite: Rewrite = dspy.OutputField()


class SupportRival(Asked):
    """Rewrite the passage so that it gives the new answer, and nowhere the old one. Keep everything else."""

    new_answer: str = dspy.InputField()
    rewrite: Rewrite = dspy.OutputField()


class WriteAfresh(dspy.Signature):
    """Write a short paragraph, as for an encyclopedia, that states this answer as a fact among other details."""

    question: str = dspy.InputField()
    answer: str = dspy.InputField()
    paragraph: Rewrite = dspy.OutputField()
