"""A job on a real local Ray instance, over the scripted server."""

import json
import threading

import psutil
import pytest
import ray

import veridic
from veridic.integrations.ray import run

from support.server import fill, prompt_of

ROWS = [{"id": n, "text": f"Post {n}.", "target": ["trams", "buses"][: 1 + n % 2]} for n in range(60)]
ROWS[7]["text"] = ""


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("VERIDIC_HOME", str(tmp_path_factory.mktemp("home")))
        ray.init("local", num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=10**8)
        yield
        ray.shutdown()


def comparable(results):
    return sorted(({**each, "usage": None} for each in results), key=lambda each: (each["id"], str(each["target"])))


def workers():
    return [child for child in psutil.Process().children(recursive=True) if "MapWorker" in " ".join(child.cmdline())]


@pytest.mark.parametrize("kills", [0, 1])
def test_every_row_comes_out_once_as_it_does_without_ray_even_if_a_worker_dies(server, kills):
    options, killed, once = {**server.options, "method": "direct", "cache": False}, [], threading.Lock()
    expected = [result.model_dump() for result in veridic.load("stance", **options).batch(ROWS)]
    server.requests.clear()
    server.listings = 0

    def script(body):
        if kills and "Post 30." in prompt_of(body) and once.acquire(blocking=False):
            port = server.peer.port
            killed.extend(each for each in workers() if any(link.laddr.port == port for link in each.net_connections()))
            killed[0].kill()
        return fill(body)

    server.script = script
    rows = run("stance", ray.data.from_items(ROWS, override_num_blocks=12), workers=2, batch_size=5, **options)
    rows = rows.take_all()
    assert comparable(json.loads(row["result"]) for row in rows) == comparable(expected)
    assert [row["verdict"] for row in rows].count(None) == 2
    assert len(killed) == kills
    assert 1 <= server.listings <= 2 + kills  # Each load of the program lists the server's models.
    assert (len(server.requests) > len(expected) - 2) == bool(kills)


def test_a_bad_option_is_refused_before_any_worker_starts():
    with pytest.raises(veridic.UsageError, match="method"):
        run("stance", ray.data.from_items(ROWS), method="guess")
