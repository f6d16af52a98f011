import pytest

from veridic.metrics.entropy import group_entropy


def test_the_highest_tenth_of_the_windows_is_averaged():
    # 23 tokens make 20 windows, with means 1.5 … 20.5; the highest two are 19.5 and 20.5.
    assert group_entropy([list(range(23))]) == pytest.approx(20)


def test_the_tenth_is_rounded_up():
    assert group_entropy([list(range(14))]) == pytest.approx((10.5 + 11.5) / 2)


def test_a_window_never_spans_two_replies():
    assert group_entropy([[0, 0, 4, 4], [4, 4, 0, 0]]) == pytest.approx(2)


def test_a_short_reply_is_one_window():
    assert group_entropy([[1, 3], [], [0, 0, 0, 0]]) == pytest.approx(2)


def test_no_tokens_give_no_entropy():
    assert group_entropy([]) is None
    assert group_entropy([[]]) is None
