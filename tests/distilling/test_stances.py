"""SemEval stays a zero-shot test of the shipped reader."""

from collections import Counter
from random import Random

from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.settings import SHIPPED
from veridic.train.reader.stances import is_held_out, posts, stance

from support.commands import read_rows


def test_the_posts_touch_no_held_out_subject_and_are_apart_from_those_that_calibrate():
    counts = Counter(row["label"] for row in posts())
    assert counts.keys() == {"favor", "against", "neutral"} and max(counts.values()) < 1.6 * min(counts.values())
    dev = [row for name in ("posts", "reports") for row in read_rows(SHIPPED / f"stance-{name}.jsonl")]
    assert not any(map(is_held_out, [*posts(), *dev]))
    assert not {row["text"] for row in dev} & {row["text"] for row in posts()}


def test_every_target_of_semeval_is_held_out(data):
    assert all(is_held_out({"target": row["target"], "text": ""}) for row in BENCHMARKS["semeval"].rows("test", data))


def test_a_post_among_others_is_its_own_evidence_and_the_others_alone_are_off_topic():
    row = {"text": "Trams are great", "target": "trams", "label": "favor"}
    others = [row, *({"text": f"Rule {n} is bad.", "target": "rules"} for n in range(5))]
    seen = set()
    for seed in range(100):
        (example,) = stance(row, Random(seed), others, None)
        (marks,), context = example.marks, example.query.context
        quoted = tuple(context[slice(*each)] for each in marks.evidence or ())
        seen.add(("Trams" in context, *example.verdicts, marks.is_filler, quoted))
    assert seen == {
        (True, "favor", False, ()),
        (True, "favor", False, ("Trams are great.",)),
        (False, "neutral", True, ()),
    }
