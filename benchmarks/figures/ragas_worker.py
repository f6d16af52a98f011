"""RAGAS's faithfulness with its default settings. This runs in RAGAS's own environment, and imports nothing of ours.

Arguments: a server's URL, and how many rows run at once. Rows come as JSON on standard input; their scores go out so.
"""

import asyncio
import json
import math
import sys
import time
from collections import Counter
from typing import Any

from openai import AsyncOpenAI
from ragas.llms import llm_factory
from ragas.metrics.collections import Faithfulness


async def scored(row: dict[str, Any], url: str, room: asyncio.Semaphore) -> dict[str, Any]:
    llm, usage = llm_factory("model", client=AsyncOpenAI(base_url=url, api_key="none", timeout=None)), Counter[str]()

    def count(reply: Any) -> None:
        usage.update(calls=1, input_tokens=reply.usage.prompt_tokens, output_tokens=reply.usage.completion_tokens)

    llm.client.on("completion:response", count)
    async with room:
        try:
            score = (await Faithfulness(llm=llm).ascore(row["question"], row["answer"], row["context"])).value
            outcome = {"fault": "No statements"} if math.isnan(score) else {"score": score}
        except Exception as error:  # noqa: BLE001 - whatever it raises leaves the row unscored
            outcome = {"fault": type(error).__name__, "message": str(error)[-500:]}
    print(row["id"], outcome, dict(usage), file=sys.stderr, flush=True)
    return outcome | {"usage": usage}


async def main(url: str, at_once: str) -> None:
    rows, room, started = json.load(sys.stdin), asyncio.Semaphore(int(at_once)), time.perf_counter()
    outcomes = await asyncio.gather(*(scored(row, url, room) for row in rows))
    json.dump({"seconds": time.perf_counter() - started, "rows": outcomes}, sys.stdout)


asyncio.run(main(*sys.argv[1:]))
