"""Who the student is, and whether this teacher can teach it. Bad options are refused before any call."""

from pathlib import Path

from veridic.batch.options import program_options
from veridic.compiled.loading import open_program, with_program
from veridic.compiled.student import student_in, with_adapter
from veridic.errors import UsageError
from veridic.jobs import Job
from veridic.models.weights.lora import Lora
from veridic.settings import DEFAULT_MODEL, Settings
from veridic.train.distill.noise import NOISE
from veridic.train.distill.reader_students import EntailingStudent, HeadedStudent, ReaderStudent
from veridic.train.distill.recipe import GOLD, NOISE_MAKERS, Recipe
from veridic.train.distill.students import ChatStudent, TrainableStudent


def student_of(recipe: Recipe, job: Job) -> tuple[TrainableStudent, Settings, Lora | None]:
    """The student, the settings that run it as it is now, and the adapter that it goes on from."""
    given = recipe.settings
    model, reader = given.model and str(given.model).removeprefix("hf:"), str(job.method(job.default).reader)
    is_reader = model == reader
    if is_reader and given.method not in (None, job.default):
        raise UsageError(f"{model} is the reader of {job.default}, and cannot learn {given.method}. Name a chat model.")
    plain = given.method or (
        None if student_in(given.adapter) else "direct" if model and not is_reader else job.default
    )
    settings, start = with_adapter(
        job, given.model_copy(update={"method": plain, "model": None if is_reader else given.model})
    )
    if start and start.folder == recipe.output.resolve():
        raise UsageError(f"{recipe.output} holds the adapter to go on from. Choose another folder for the new one.")
    method = str(settings.method)
    program_options(job, method, settings)
    if not job.method(method).uses_reader(settings):
        return ChatStudent(job, method, str(settings.model or DEFAULT_MODEL), settings), settings, start
    kind = HeadedStudent if start and start.has_heads else EntailingStudent
    return kind(job, method, reader, settings, start), settings, start


def teacher_of(recipe: Recipe, job: Job, student: TrainableStudent) -> Settings | Path | None:
    """The teacher, with a method: its program's, or else the student's. A chat model teaches a reader with `direct`."""
    teacher = recipe.teacher
    if not isinstance(teacher, Settings):
        return teacher
    if teacher.program:
        return with_program(job, teacher, open_program(teacher.program, teacher.method))
    is_plain = isinstance(student, ReaderStudent) and (teacher.model or teacher.base_url)
    return teacher.model_copy(update={"method": teacher.method or ("direct" if is_plain else student.method)})


def noise_maker(recipe: Recipe, job: Job) -> str:
    writes = _is_chat_model(recipe.teacher, job)
    if recipe.noise is None:
        return "none" if job.inputs not in NOISE else "teacher" if writes else "code"
    if recipe.noise not in NOISE_MAKERS:
        raise UsageError(f"Unknown --noise {recipe.noise!r}. Choose from: {', '.join(NOISE_MAKERS)}.")
    if recipe.noise != "none" and job.inputs not in NOISE:
        raise UsageError(f"{job.name} has no noisy rows. Drop --noise.")
    if recipe.noise == "teacher" and not writes:
        raise UsageError("--noise teacher needs a chat model as the teacher. Use --noise code.")
    return recipe.noise


def check_teaching(recipe: Recipe, job: Job, student: TrainableStudent, taught: str | None) -> None:
    """`taught` is the teacher's method; None for a file, whose traces say theirs."""
    if recipe.hint and not _is_chat_model(recipe.teacher, job):
        raise UsageError("Only a chat model can take a hint. Drop --hint.")
    is_reader, (signature, *others) = isinstance(student, ReaderStudent), student.signatures.values()
    if is_reader or taught in (None, student.method):
        return
    if others:
        raise UsageError(f"{student.method} makes several calls, and needs a teacher that runs it too, not {taught}.")
    steps = taught in ("sqv", job.default)  # A reduced format lacks parts of every other.
    if ("think" in signature.output_fields and not steps) or (
        len(signature.output_fields) > 1 and taught in (GOLD, "direct")
    ):
        fix = "Use --method direct, or another teacher."
        raise UsageError(f"A teacher that gives {taught} does not write the reasoning of {student.method}. {fix}")


def _is_chat_model(teacher: object, job: Job) -> bool:
    return isinstance(teacher, Settings) and not job.method(teacher.method or job.default).uses_reader(teacher)
