"""What demos cost when the prefix that prompts share is read once: `stance` direct on VAST dev rows.

python benchmarks/prefixes.py --data DIR [--model NAME] [--rows 50] [--demos 8] [--peer]

--peer also times transformers' continuous batching, with its own prefix sharing, on the same prompts.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import dspy
from dspy.adapters.base import prompt_to_openai_messages

from veridic.batch.rows import Row, items_of
from veridic.batch.runner import Runner
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.jobs import JOBS
from veridic.models.prompts.adapter import CompactAdapter
from veridic.settings import DEFAULT_MODEL, Settings


def ours(runner: Runner, program: dspy.Module, rows: list[dict[str, Any]]) -> float:
    started = time.perf_counter()
    results = [
        result for _, result in runner.using(program, runner.lm).run(items_of(map(Row, rows), runner.job.inputs))
    ]
    assert not any(result.error for result in results)
    return time.perf_counter() - started


def peer(name: str, dtype: str, programs: list[dspy.Module], rows: list[dict[str, Any]]) -> list[float]:
    """One token a prompt. The first row goes alone, since requests share only what has already been read."""
    from transformers import AutoModelForCausalLM, AutoTokenizer, ContinuousBatchingConfig, GenerationConfig

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
    options = {
        "generation_config": GenerationConfig(max_new_tokens=1, do_sample=False, eos_token_id=tokenizer.eos_token_id),
        "continuous_batching_config": ContinuousBatchingConfig(page_size=16, num_blocks=1024, max_batch_tokens=512),
        "persistent_manager": True,
    }
    model.generate_batch([tokenizer.encode("Warm up.")], **options)
    seconds = []
    for program in programs:
        prompts = [CompactAdapter().format(program.label.signature, program.label.demos, row) for row in rows]
        tokens = [
            tokenizer.apply_chat_template(prompt_to_openai_messages(prompt), add_generation_prompt=True)["input_ids"]
            for prompt in prompts
        ]
        started = time.perf_counter()
        replies = [
            *model.generate_batch(tokens[:1], **options).values(),
            *model.generate_batch(tokens[1:], **options).values(),
        ]
        seconds.append(time.perf_counter() - started)
        assert [len(reply.generated_tokens) for reply in replies] == [1] * len(rows)
    model.destroy_cached_continuous_batching_manager()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--rows", type=int, default=50)
    parser.add_argument("--demos", type=int, default=8)
    parser.add_argument("--peer", action="store_true")
    given = parser.parse_args()
    warm, *rows = BENCHMARKS["vast"].rows("dev", given.data, 1 + given.demos + given.rows)
    runner = Runner(JOBS["stance"], Settings(method="direct", model=given.model, cache=False))
    programs = [runner.program, runner.program.deepcopy()]
    programs[1].label.demos = [{**row, "stance": row["label"]} for row in rows[: given.demos]]
    rows = rows[given.demos :]
    ours(runner, runner.program, [warm])
    timings = {"veridic": [ours(runner, program, rows) for program in programs]}
    if given.peer:
        timings["transformers"] = peer(given.model, runner.engine.identity["dtype"], programs, rows)
    for name, (bare, taught) in timings.items():
        print(f"{name}: {bare:.1f} s without demos, {taught:.1f} s with {given.demos}: {taught / bare:.2f} times")


if __name__ == "__main__":
    main()
