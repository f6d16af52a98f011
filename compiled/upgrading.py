"""Programs, students and journals of format 1, as this release runs them. Their files are never changed.

In format 1, `grounded` ran a specialist for each stage. The reader has other weights and signals, so what was
learned for the old ones is named, and left out. A student of `stance` has weights of its own, and gives what it gave.
"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from veridic.compiled.artifact import Artifact, Model, Stage
from veridic.compiled.stages import stages_of
from veridic.jobs import JOBS
from veridic.signatures import verify

if TYPE_CHECKING:
    from veridic.compiled.student import Student

_VERIFY_STAGES = ("judge", "review", "contradict", "choose")  # Those that are gone.
_STANCE_ADAPTER = "36c3b89281ce98d5"  # The one that shipped.
_VERIFY_TASK = (
    "The given answer is correct only if the context supports it and it answers the question, where there is one. "
    "Otherwise it is incorrect."
)
_STANCE_TASK = (
    "the author in favor of the target or against it? If the text is about something else, or takes no side, it is "
    "neutral."
)
_UNPHRASED = {  # The stages that now have a phrasing, with their instructions in format 1.
    ("verify", "direct", "judge"): f"{_VERIFY_TASK} Is the given answer correct or incorrect?",
    ("stance", "direct", "label"): f"Is {_STANCE_TASK}",
    ("stance", "mpv", "decide"): f"Going by the checks and the reading, is {_STANCE_TASK}",
}


def first_prompts(job: str, method: str) -> dict[str, Stage]:
    """The method's stages in format 1, whose students and journals do not hold them. Empty if they are today's."""
    family = job, method.partition("-")[0]  # An ablation has its method's stages.
    if job != "verify" and family not in (key[:2] for key in _UNPHRASED):
        return {}
    stages, first = stages_of(JOBS[job].method(method).build()), {}
    for name, stage in stages.items():
        said = _UNPHRASED.get((*family, name)) or stage.instructions.replace(verify.TASK, _VERIFY_TASK)
        first[name] = stage.model_copy(update={"instructions": said, "phrasing": None})
    return {} if first == stages else first


def upgrade_program(artifact: Artifact, source: object) -> None:
    method, was = JOBS[artifact.job].methods[artifact.method], artifact.model
    if artifact.format_version > 1 or not method.reader:
        return
    if was.runs == "specialists":
        has_weights = artifact.job == "stance" and was.adapter != _STANCE_ADAPTER  # The base, or the user's student.
        artifact.model = Model(name=method.reader, runs="reader", adapter=was.adapter)
        if has_weights:
            return
    elif artifact.job != "verify":
        return
    lost = ["its calibration"] * bool(artifact.calibration)
    artifact.calibration = None
    if artifact.job == "verify":
        lost += [f"its prompts for {', '.join(_VERIFY_STAGES)}"] * (not was.is_default)
        kept = {name: stage for name, stage in artifact.stages.items() if name not in _VERIFY_STAGES}
        artifact.stages = {"check": stages_of(method.build())["check"], **kept}
    model = [] if was.is_default else ["--model", was.name] + ["--base-url", "URL"] * (was.runs == "server")
    new = Path(str(source)).with_stem(f"{Path(str(source)).stem}-new")
    command = shlex.join(["veridic", "compile", artifact.job, "ROWS", *model, "-o", str(new)])
    artifact.outdated = (
        f"{source} is for an earlier `{artifact.job}`, and runs without {' or '.join(lost) or 'its readers'}. "
        f"Make it anew with: {command}"
    )


def upgrade_student(student: "Student", folder: Path) -> None:
    student.prompts = student.prompts or first_prompts(student.job, student.method)
    is_gone = student.job == "verify" or (student.job == "answer" and student.stages)
    if (student.format_version, student.method) != (1, "grounded") or not is_gone:
        return
    student.calibration, job = None, student.job
    chat = [] if student.stages else ["--student", student.model.name, "--method", "grounded", "--teacher", "grounded"]
    rows, new = folder / "work" / "rows.jsonl", folder.resolve().with_name(f"{folder.resolve().name}-new")
    command = shlex.join(["veridic", "distill", job, str(rows), *chat, "--noise", "none", "-o", str(new)])
    fault = f"a reader that `{job}` no longer has, so the shipped one runs in its place"
    student.outdated = (
        f"{folder} is a student of {fault if student.stages else 'stages that `verify` no longer has'}. "
        f"Make it anew with: {command}"
    )
