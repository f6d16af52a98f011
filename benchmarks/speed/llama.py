"""A real `llama-server` on loopback, with a model converted for it. `make llama-server` builds the program."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import requests
import torch

from veridic.models.weights.hub import ModelFiles

SLOTS, CONTEXT_TOKENS = 48, 49152


def converted(home: Path, model: str, dtype: torch.dtype) -> Path:
    """Without bf16 instructions our engine widens 16-bit weights, as llama.cpp does those of f16."""
    kind = "bf16" if dtype == torch.bfloat16 else "f16"
    if not (file := home / f"{Path(model).name}-{kind}.gguf").exists():
        script, folder = home / "source" / "convert_hf_to_gguf.py", ModelFiles(model).with_weights()
        subprocess.run(
            [sys.executable, script, folder, "--outtype", kind, "--outfile", file], check=True, capture_output=True
        )
    return file


@contextmanager
def llama_server(
    home: Path, model: str, dtype: torch.dtype, slots: int = SLOTS, tokens: int = CONTEXT_TOKENS
) -> Iterator[str]:
    """Its URL. Prompt caching is on by default."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} -t {os.cpu_count()} -np {slots} -c {tokens} --kv-unified --offline"
    command, log = (
        [home / "bin" / "llama-server", "-m", converted(home, model, dtype), *flags.split()],
        home / "server.log",
    )
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            while not _is_up(port):
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _is_up(port: int) -> bool:
    with suppress(requests.ConnectionError):
        return requests.get(f"http://127.0.0.1:{port}/health", timeout=60).ok
    return False
