import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests

from veridic.models.weights.hub import ModelFiles

from support import TINY
from support.server import free_port


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """Options for the 135M model behind a real `transformers serve`, on loopback."""
    port, folder = free_port(), tmp_path_factory.mktemp("serve")
    log, model = folder / "log", folder / "model"
    # This server heeds a request's temperature only if the model's own configuration samples.
    shutil.copytree(ModelFiles(TINY).with_weights(), model)
    (model / "generation_config.json").write_text(json.dumps({"do_sample": True, "eos_token_id": 2}))
    command = [Path(sys.executable).with_name("transformers"), "serve", model, "--host=127.0.0.1", f"--port={port}"]
    with log.open("w") as output:
        process = subprocess.Popen([*command, "--dtype", "float32"], stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 600
        while not _is_up(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        yield {"base_url": f"http://127.0.0.1:{port}/v1", "model": str(model)}
    finally:
        process.kill()
        process.wait()


def _is_up(port):
    try:
        return requests.get(f"http://127.0.0.1:{port}/health", timeout=5).ok
    except requests.RequestException:
        return False
