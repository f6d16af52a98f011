"""SemEval stays a zero-shot test of the shipped reader."""

from collections import Counter

from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.settings import SHIPPED
from veridic.train.stance_rows import VAST_ROWS, is_held_out, posts, vast_rows

from support.commands import read_rows


def test_the_posts_touch_no_held_out_subject_and_are_apart_from_those_that_calibrate():
    counts = Counter(row["label"] for row in posts())
    assert counts.keys() == VAST_ROWS.keys() and max(counts.values()) < 1.6 * min(counts.values())
    dev = read_rows(SHIPPED / "stance-posts.jsonl")
    assert not any(map(is_held_out, [*posts(), *dev]))
    assert not {row["text"] for row in dev} & {row["text"] for row in posts()}


def test_no_target_of_semeval_and_no_dev_or_test_post_is_learned(data):
    assert all(is_held_out({"target": row["target"], "text": ""}) for row in BENCHMARKS["semeval"].rows("test", data))
    rows = vast_rows(data)
    held = {row["text"] for split in ("dev", "test") for row in BENCHMARKS["vast"].rows(split, data)}
    assert Counter(row["label"] for row in rows) == VAST_ROWS
    assert not any(is_held_out(row) or row["text"] in held for row in rows)
