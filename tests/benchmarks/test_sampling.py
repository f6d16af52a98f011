import json
import os
import subprocess
import sys
from collections import Counter

import pytest

from veridic.errors import UsageError
from veridic.eval.benchmarks.base import Benchmark
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.benchmarks.splitting import linked_splits, split_of

ROWS = [
    {"id": f"{label}-{hops}-{n}", "label": label, "groups": {"hops": hops}}
    for label, weight in [("correct", 3), ("incorrect", 1)]
    for hops, size in [("2", 50), ("3", 30), ("4", 20)]
    for n in range(size * weight)
]


def made_of(rows):
    return Benchmark("toy", "verify", "A toy", "nowhere", "f1", lambda split, data: rows, main_group="hops")


def test_every_sample_keeps_labels_and_groups_in_proportion():
    ordered = made_of(ROWS).rows()
    for n in range(1, len(ROWS) + 1):
        counts = Counter(value for row in ordered[:n] for value in (row["label"], row["groups"]["hops"]))
        for value, share in {"correct": 0.75, "2": 0.5, "3": 0.3, "4": 0.2}.items():
            assert abs(counts[value] - share * n) <= 1


def test_a_smaller_sample_begins_a_larger_one_and_the_whole_split():
    toy = made_of(ROWS)
    assert toy.rows(limit=12) == toy.rows(limit=40)[:12] == toy.rows()[:12]
    assert sorted(row["id"] for row in toy.rows(limit=10_000)) == sorted(row["id"] for row in ROWS)


def test_the_seed_decides_the_sample_and_the_order_of_the_file_does_not():
    assert made_of(ROWS).rows(limit=12) == made_of(ROWS[::-1]).rows(limit=12)
    assert made_of(ROWS).rows(limit=12) != made_of(ROWS).rows(limit=12, seed=1)


def test_another_process_draws_the_same_sample_without_importing_datasets():
    code = (
        "import json, sys; from veridic.eval.benchmarks.catalog import BENCHMARKS;"
        "print(json.dumps(BENCHMARKS['sample-answer'].rows(limit=6))); assert 'datasets' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert json.loads(printed) == BENCHMARKS["sample-answer"].rows(limit=6)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, {"split": "train"}, "toy has no split 'train'. Splits: dev, test."),
        (ROWS, {"limit": 0}, "Bad limit 0"),
        ([], {}, "hold no test rows"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(rows, options, message):
    with pytest.raises(UsageError, match=message):
        made_of(rows).rows(**options)


def test_about_three_sources_in_ten_go_to_dev():
    assert 0.27 < [split_of(str(n)) for n in range(2000)].count("dev") / 2000 < 0.33


def test_a_chain_of_shared_sources_stays_in_one_split():
    chains = [[[f"{n}a", f"{n}b"], [f"{n}c", f"{n}d"], [f"{n}d"], [f"{n}b", f"{n}c"]] for n in range(20)]
    splits = linked_splits(row for chain in chains for row in chain)
    assert {frozenset(splits[n : n + 4]) for n in range(0, 80, 4)} == {frozenset({"dev"}), frozenset({"test"})}
