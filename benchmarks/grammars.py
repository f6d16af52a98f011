"""How long xgrammar, vLLM's default, takes to mask a token under each of our grammars: `python -m benchmarks.grammars`.

A reply is drawn token by token from what the grammar allows. It exits with 1 if any mean is above a millisecond.
"""

import random
import statistics
import sys
import time

import xgrammar
from transformers import AutoTokenizer

from veridic.jobs import JOBS
from veridic.models.prompts.fitting import with_fewer_items
from veridic.models.prompts.form import form_of
from veridic.models.prompts.grammar import grammar_of
from veridic.models.weights.hub import ModelFiles

MODEL, MOST_MILLISECONDS = "HuggingFaceTB/SmolLM2-135M-Instruct", 1.0
_PROSE = "The night ferry left Varnholm at 21:40, and fewer than < 5 of its 412 seats were still free. " * 3


def grammars() -> dict[str, str]:
    found = {}
    for job in JOBS.values():
        for method in job.methods.values():
            for name, stage in method.build().named_predictors():
                form = with_fewer_items(form_of(stage.signature.output_fields), 4 * job.sampling["max_tokens"], len)
                found.setdefault(grammar_of(form), f"{job.name} {method.program.__name__}.{name}")
    return {name: grammar for grammar, name in found.items()}


def milliseconds(compiled: xgrammar.CompiledGrammar, prose: list[int], size: int) -> list[float]:
    """In a field it writes prose, and now and then reaches for the field's end."""
    matcher, mask, draw = xgrammar.GrammarMatcher(compiled), xgrammar.allocate_token_bitmask(1, size), random.Random(0)
    taken: list[float] = []
    while not matcher.is_terminated() and len(taken) < 600:
        started = time.perf_counter()
        matcher.fill_next_token_bitmask(mask)
        taken.append(1000 * (time.perf_counter() - started))
        if (draw.random() < 0.02 and matcher.accept_string("</")) or matcher.accept_token(
            prose[len(taken) % len(prose)]
        ):
            continue
        words = mask[0].tolist()
        place = draw.choice([number for number, word in enumerate(words) if word])
        matcher.accept_token(32 * place + next(bit for bit in range(32) if words[place] >> bit & 1))
    return taken


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(ModelFiles(MODEL).folder)
    info, means = xgrammar.TokenizerInfo.from_huggingface(tokenizer), []
    compiler, prose = xgrammar.GrammarCompiler(info), tokenizer.encode(_PROSE)
    for name, grammar in grammars().items():
        taken = milliseconds(compiler.compile_grammar(grammar), prose, info.vocab_size)
        means.append(statistics.fmean(taken))
        print(f"{name:40} {len(taken):4} tokens  mean {means[-1]:.3f} ms  most {max(taken):.2f} ms", flush=True)
    sys.exit(max(means) > MOST_MILLISECONDS)


if __name__ == "__main__":
    main()
