from veridic.metrics.trajectory import NEAREST, WINDOW_WORDS, contradicts_input, contradicts_itself

RED, BLUE, OLD = "The door is red.", "The door is blue.", "The door is old."


class ColourJudge:
    """Red contradicts blue, a premise entails what it holds, and "endless" is too long to read."""

    name = "colours"

    def __init__(self):
        self.pairs = []

    def relate(self, pairs):
        self.pairs += pairs
        return [self._relation(*pair) for pair in pairs]

    def _relation(self, premise, hypothesis):
        if "endless" in hypothesis:
            return None
        if hypothesis in premise:
            return "entailment"
        return "contradiction" if "red" in premise + hypothesis and "blue" in premise + hypothesis else "neutral"


def test_one_contradicted_statement_marks_the_trace():
    assert contradicts_input([[OLD], [f"{OLD} {BLUE}"]], [RED], ColourJudge()) is True
    assert contradicts_input([[OLD], [RED]], [RED], ColourJudge()) is False


def test_quoting_one_side_of_a_conflict_is_no_hallucination():
    assert contradicts_input([[BLUE]], [RED, BLUE], ColourJudge()) is False


def test_the_end_of_a_long_context_is_reached_in_a_few_short_pairs():
    judge = ColourJudge()
    filler = " ".join(f"Door {number} was fitted." for number in range(500))
    run_on = "and on " * 400 + "the door is red and not painted"
    assert contradicts_input([["The door is blue and not painted."]], [filler, run_on], judge) is True
    assert len(judge.pairs) == NEAREST
    assert all(len(premise.split()) <= WINDOW_WORDS for premise, _ in judge.pairs)


def test_steps_are_compared_with_earlier_steps_only():
    assert contradicts_itself([[RED], [OLD], [BLUE]], ColourJudge()) is True
    assert contradicts_itself([[RED, BLUE]], ColourJudge()) is False
    assert contradicts_itself([[RED], ["Skies look blue."]], ColourJudge()) is False


def test_what_cannot_be_judged_is_neither_clean_nor_hallucinated():
    endless = "The door is endless."
    assert contradicts_input([], [RED], ColourJudge()) is None
    assert contradicts_itself([], ColourJudge()) is None
    assert contradicts_input([[endless]], [RED], ColourJudge()) is None
    assert contradicts_itself([[RED], [endless]], ColourJudge()) is None
    assert contradicts_input([[endless], [BLUE]], [RED], ColourJudge()) is True
