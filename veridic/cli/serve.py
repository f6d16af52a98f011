"""`veridic serve`."""

import os
import socket
from typing import Annotated, Any

from typer import Argument, Option

from veridic.cli.options import MODEL_FLAGS, RUN_FLAGS, with_flags
from veridic.cli.terminal import say

TOKEN_VARIABLE = "VERIDIC_SERVER_TOKEN"
_FLAGS = {"method": RUN_FLAGS["method"]} | {
    name: MODEL_FLAGS[name] for name in MODEL_FLAGS if name not in ("map", "sheet")
}


@with_flags(model=_FLAGS)
def serve(
    jobs: Annotated[list[str] | None, Argument(metavar="[JOB]...", help="Default: all that the options suit.")] = None,
    host: Annotated[str, Option(metavar="ADDRESS", help=f"Any but loopback needs {TOKEN_VARIABLE}.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8080,
    max_waiting: Annotated[int, Option(min=1, metavar="N", help="Requests in hand. More get status 429.")] = 128,
    **flags: dict[str, Any],
) -> int:
    """Serve the jobs over HTTP."""
    from veridic.batch.runner import Runner
    from veridic.errors import UsageError
    from veridic.eval.systems import systems_of
    from veridic.jobs import JOBS, job_named
    from veridic.models.transports.clients import is_loopback

    try:
        import uvicorn

        from veridic.server.app import app_of
    except ImportError:
        raise UsageError("This needs FastAPI. Install it with: pip install 'veridic[server]'") from None
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if not (token or is_loopback(host)):
        raise UsageError(f"Other machines could reach {host!r}. Put a long secret in {TOKEN_VARIABLE}, or drop --host.")
    (system,) = systems_of([], [], flags["model"])
    suited = ["stance"] if system.settings.codebook else [name for name, job in JOBS.items() if system.enters(job)]
    names = jobs or suited or list(JOBS)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    with listener:
        others = system.settings.model_copy(update={"repair": False}) if "verify" in names else system.settings
        runners = {name: Runner(job_named(name), system.settings if name == "verify" else others) for name in names}
        for runner in runners.values():
            runner.fetch()
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        say(f"Serving {', '.join(runners)} at {address}. Its docs are at /docs.")
        config = uvicorn.Config(app_of(runners, token, max_waiting), log_level="warning", timeout_graceful_shutdown=10)
        uvicorn.Server(config).run([listener])
    return 0
