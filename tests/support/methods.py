"""Every method as a test case. Those that a test does not name as quick run in `make test-full` alone."""

import pytest

from veridic.jobs import JOBS

# One of each shape: a single call, a reader's stages, a structured trace, a vote and a fan-out.
TYPICAL = ("direct", "cot", "grounded", "sqv", "self-resolve", "mpv-no-perspectives")


def every_method(quick=TYPICAL):
    return [
        pytest.param(job.name, name, marks=[pytest.mark.slow] * (name not in quick))
        for job in JOBS.values()
        for name in job.methods
    ]
