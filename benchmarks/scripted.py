"""The `veridic` command with a model that answers at once, or after `DELAY` seconds: python -m benchmarks.scripted …

It shows what Veridic and DSPy add to a model's own time.
"""

import os
import time
from unittest.mock import patch

from veridic.cli.main import main
from veridic.models.call import Call, Reply
from veridic.models.engine import Engine


class Scripted(Engine):
    name, identity = "scripted", {"model": "scripted"}

    def generate(self, call: Call) -> Reply:
        if delay := os.environ.get("DELAY"):
            time.sleep(float(delay))
        return Reply(text="correct")


if __name__ == "__main__":
    with patch("veridic.batch.assembly.open_engine", lambda settings, *_: Scripted(settings)):
        main()
