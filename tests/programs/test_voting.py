from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from veridic.errors import RowError, UsageError
from veridic.programs.outcome import outcome
from veridic.programs.voting import poll

BALLOTS = st.lists(st.sampled_from(["correct", "incorrect", None]), min_size=1, max_size=12)


def polled(ballots, stop_early=False):
    def path(number, temperature):
        if ballots[number] is None:
            raise RowError("timeout", "No reply.")
        return outcome(verdict=ballots[number])

    return poll(path, [0.5] * len(ballots), stop_early)


def decided(ballots, stop_early=False):
    try:
        return polled(ballots, stop_early).majority(tie="incorrect")
    except RowError:
        return None


@given(BALLOTS)
def test_a_verdict_needs_more_than_half_of_the_votes_requested(ballots):
    winners = [verdict for verdict in ("correct", "incorrect") if ballots.count(verdict) > len(ballots) / 2]
    assert decided(ballots) == (winners[0] if winners else None if None in ballots else "incorrect")


@given(BALLOTS, st.randoms())
def test_neither_order_nor_stopping_early_changes_the_verdict(ballots, random):
    assert decided(ballots) == decided(ballots, stop_early=True) == decided(random.sample(ballots, len(ballots)))


@given(BALLOTS.filter(any))
def test_scores_are_shares_of_the_votes_cast_and_every_path_is_recorded(ballots):
    record = polled(ballots).record(["correct", "incorrect"])
    cast = [ballot for ballot in ballots if ballot]
    assert record["scores"] == {verdict: cast.count(verdict) / len(cast) for verdict in ("correct", "incorrect")}
    assert [step.verdict for step in record["steps"]] == ballots
    assert bool(record["warnings"]) == (None in ballots)


@given(st.lists(st.sampled_from(["a", "b", "c", None]), min_size=1, max_size=6), st.sampled_from("abcd"))
def test_a_plurality_stands_however_the_failed_paths_would_have_voted(ballots, rival):
    try:
        winner = polled(ballots).plurality(lambda path: path.verdict).verdict
    except RowError:
        assert None in ballots
    else:
        assert Counter(ballot or rival for ballot in ballots).most_common(1)[0][0] == winner


def test_when_every_path_fails_the_row_has_their_error():
    with pytest.raises(RowError) as caught:
        polled([None, None]).majority(tie="incorrect")
    assert caught.value.kind == "timeout"


def test_a_fault_of_the_whole_run_is_not_a_lost_vote():
    def path(number, temperature):
        raise UsageError("Wrong key.")

    with pytest.raises(UsageError):
        poll(path, [0.1, 0.2])
