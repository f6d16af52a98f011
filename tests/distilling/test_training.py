import json
import math
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from peft import PeftModel
from safetensors.torch import load_file, save_file

import veridic
from veridic.jobs import JOBS
from veridic.models.weights.linear import TwoWayLinear, has_routines
from veridic.settings import Settings
from veridic.train.distill import grpo, memory
from veridic.train.distill.comparing import GAIN
from veridic.train.distill.recipe import Training
from veridic.train.distill.students import ChatStudent
from veridic.train.distill.teachers import Call
from veridic.train.distill.training import adapted

from support.labelled import labelled
from support.precisions import NARROW

QUICK = ["--epochs", 4, "--learning-rate", 0.01, "--rank", 4]
ROW = {"text": "Note 99 is about cue-box.", "target": "trees"}


def manifest():
    return json.loads(Path("out/veridic.json").read_text())


def without_learning(folder, copy):
    """The same student with zeros for weights, which leaves its base."""
    path = Path(shutil.copytree(folder, copy), "adapter_model.safetensors")
    save_file({name: weight * 0 for name, weight in load_file(path).items()}, path)


@pytest.fixture
def student(distill):
    done = distill("stance", *QUICK, "--credit", "Some notes")
    assert done.status == 0, done
    return done


def test_a_run_lowers_the_loss_changes_the_scores_and_reloads_with_plain_peft(student, chat):
    assert manifest()["training"]["last_loss"] < 0.85 * manifest()["training"]["first_loss"]
    base, taught = veridic.stance(**ROW, method="direct", model=chat), veridic.stance(**ROW, adapter="out")
    assert (taught.method, taught.usage.cached) == ("direct", 0) and taught.scores != pytest.approx(
        base.scores, abs=0.01
    )
    assert veridic.stance(**ROW, method="direct", model=chat, cache=False).scores == pytest.approx(
        base.scores, abs=3e-3
    )

    merged = PeftModel.from_pretrained(
        transformers.AutoModelForCausalLM.from_pretrained(chat), "out"
    ).merge_and_unload()
    merged.save_pretrained("merged")
    transformers.AutoTokenizer.from_pretrained(chat).save_pretrained("merged")
    plain = veridic.stance(**ROW, method="direct", model="./merged", calibrated=False)
    assert plain.scores == pytest.approx(taught.scores, abs=0.05)

    card = Path("out/README.md").read_text()
    assert all(
        part in card for part in ("Some notes", "Learning rate: 0.01", "| base | student |", "--lora-modules out=out")
    )
    assert ("Use it with" in student.err) == (manifest()["scores"][GAIN]["macro_f1"]["value"] > 0)
    assert "vllm serve" in card and {path.suffix for path in Path("out").rglob("*.*")} <= {
        ".json",
        ".jsonl",
        ".md",
        ".safetensors",
    }


def test_the_same_command_trains_once_and_another_replaces_the_student_only_by_force(student, distill):
    first = veridic.stance(**ROW, adapter="out")
    assert "trained already" in distill("stance", *QUICK, "--credit", "Other notes").err
    assert "Other notes" in Path("out/README.md").read_text()
    assert distill("stance", "--epochs", 1, "--stage", "train").refused("finished student", "--force")
    assert distill("stance", "--seed", 1, "--aside", 5).refused("finished student of other rows")
    assert distill("verify").refused("finished student of stance with direct")
    assert veridic.stance(**ROW, adapter="out").scores == first.scores
    assert distill("stance", "--epochs", 1, "--force").status == 0
    again = veridic.stance(**ROW, adapter="out")
    assert again.usage.cached == 0 and again.scores != first.scores


def test_an_interrupted_training_goes_on_to_the_same_weights(distill, monkeypatch):
    distill("stance", *QUICK, "-o", "whole", until="train")
    monkeypatch.setattr("veridic.train.loop.CHECKPOINT_SECONDS", -1)
    loss, calls = ChatStudent.loss, []

    def failing(*arguments):
        calls.append(1)
        if len(calls) == 22:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(ChatStudent, "loss", failing)
    assert distill("stance", *QUICK, until="train").status == 130
    assert distill("stance", *QUICK, until="train").status == 0
    assert len(calls) == 4 * manifest()["data"]["examples"] + 2  # Only the broken step is done again.
    torch.testing.assert_close(*(load_file(f"{name}/adapter_model.safetensors") for name in ("whole", "out")))


def test_checkpointed_gradients_give_the_same_student(distill, monkeypatch):
    distill("stance", "--epochs", 1, "--layers", 1, "-o", "plain", until="train")
    monkeypatch.setattr("veridic.train.distill.memory._MOST_KEPT", 0)
    distill("stance", "--epochs", 1, "--layers", 1, until="train")
    plain, saving = (load_file(f"{name}/adapter_model.safetensors") for name in ("plain", "out"))
    torch.testing.assert_close(plain, saving)
    assert all(".layers.1." in name for name in plain) and all(weight.any() for weight in saving.values())


def test_checkpointing_sends_no_gradient_below_the_layers_that_learn(chat):
    student = ChatStudent(JOBS["stance"], "direct", chat, Settings())
    model, needed = adapted(student, None, Training(layers=1), checkpointing=True), []
    for layer in model.get_base_model().model.layers:
        layer.register_forward_hook(lambda _, __, output: needed.append(output.requires_grad))
    student.loss(model, Call(name="label", inputs=ROW, outputs={"stance": "favor"}))
    assert needed == [False, True]


@pytest.mark.skipif(not has_routines(torch.device("cpu"), torch.bfloat16), reason="It needs bfloat16 routines.")
@pytest.mark.parametrize("layers", [1, None])
def test_packed_layers_give_the_gradients_of_plain_ones(chat, layers):
    student = ChatStudent(JOBS["stance"], "direct", chat, Settings(device="cpu", precision="bfloat16"))
    plain, packed = (adapted(student, None, Training(layers=layers), checkpointing) for checkpointing in (True, False))
    slopes = []
    for model in (plain, packed):
        student.loss(model, Call(name="label", inputs=ROW, outputs={"stance": "favor"})).backward()
        slopes.append(torch.cat([each.grad.flatten() for each in model.parameters() if each.requires_grad]))
    assert [type(model.get_output_embeddings()) for model in (plain, packed)] == [torch.nn.Linear, TwoWayLinear]
    assert torch.dist(*slopes) < 0.05 * slopes[0].norm()


def test_a_360m_student_checkpoints_long_examples_unless_few_layers_learn(monkeypatch):
    settings = Settings(device="cpu", precision="float32")
    student = ChatStudent(JOBS["answer"], "sqv", "HuggingFaceTB/SmolLM2-360M-Instruct", settings)
    monkeypatch.setattr(memory, "free_bytes", lambda device: 20e9)
    cases = [(1024, 200), (1024, 200, 8), (200, 20)]
    assert [memory.needs_checkpointing(student, *case) for case in cases] == [True, False, False]


def test_the_loss_is_of_the_reply_alone(chat):
    student = ChatStudent(JOBS["answer"], "direct", chat, Settings())
    inputs = {"context": ["Ines built it.<|im_end|>"], "history": [], "question": "Who?", "choices": []}
    call, model = Call(name="respond", inputs=inputs, outputs={"answer": "Ines."}), student.load()
    prompt, reply = student.tokens(call)
    assert student.tokenizer.decode(reply) == "<answer>Ines.</answer><|im_end|>"
    assert student.tokenizer.decode(prompt).count("<|im_end|>") == 2  # Of the system's turn and the user's.
    expected = model(torch.tensor([prompt + reply]), labels=torch.tensor([[-100] * len(prompt) + reply])).loss
    assert student.loss(model, call).item() == pytest.approx(expected.item(), rel=1e-2)


@pytest.mark.parametrize(
    ("job", "start", "auto_class"),
    [("stance", "none", "AutoModelForSequenceClassification"), *((job, None, "AutoModel") for job in JOBS)],
)
def test_the_reader_learns_each_job(distill, small_reader, job, start, auto_class):
    folder, rows = small_reader(job), labelled(job, 36)
    if job == "verify":
        rows = [row | {"context": f"Ines wrote it in {1900 + n}."} for n, row in enumerate(rows)]
    flags = ["--noise", "none", "--aside", 12 * (job != "answer"), "--epochs", 6, "--learning-rate", 0.01]
    done = distill(job, *flags, *["--adapter", start] * bool(start), rows=rows, until="train", student=None)
    assert done.status == 0, done
    assert manifest()["training"]["last_loss"] < manifest()["training"]["first_loss"]
    base, taught = (veridic.load(job, adapter=each).batch(rows[:1])[0] for each in (start, "out"))
    assert taught.error is None and taught.steps != base.steps
    assert (taught.confidence is not None) == (job != "answer")
    PeftModel.from_pretrained(getattr(transformers, auto_class).from_pretrained(folder), "out").merge_and_unload()


def test_only_the_top_layers_of_the_shipped_reader_learn_if_asked(distill, small_reader):
    small_reader("stance")
    assert distill("stance", *QUICK, "--layers", 1, until="train", student=None).status == 0
    before, after = (load_file(f"{name}/adapter_model.safetensors") for name in ("shipped", "out"))
    assert {".layer.1." in name for name in before if not before[name].equal(after[name])} == {True}


def test_an_adapter_is_refused_where_it_does_not_belong(student, cli, chat):
    def run(*flags, job="stance"):
        return cli(job, "rows.jsonl", "--adapter", "out", *flags)

    assert run("--model", "HuggingFaceTB/SmolLM2-360M-Instruct").refused("is an adapter for", chat)
    assert run("--method", "cot").refused("learned the method direct")
    assert cli("verify", "-a", "x", "-c", "y", "--adapter", "out").refused("student for stance")
    assert run("--adapter", "nowhere").refused("adapter_config.json")
    weights = load_file("out/adapter_model.safetensors")
    save_file(dict(list(weights.items())[1:]), "out/adapter_model.safetensors")
    assert run().refused("damaged", "lacks")
    Path("out/veridic.json").write_text(json.dumps(manifest() | {"format_version": 99}))
    assert run().refused("Upgrade")


def test_an_adapter_from_elsewhere_runs_on_a_copy_of_its_base(student, chat):
    Path("out/veridic.json").unlink()
    copy = shutil.copytree(chat, Path("elsewhere") / Path(chat).name)
    assert veridic.stance(**ROW, method="direct", model=copy, adapter="out").verdict


def test_a_server_must_list_the_adapter(student, cli, teacher):
    command = ["stance", "rows.jsonl", "--adapter", "out", "--base-url", teacher.url]
    assert cli(*command).refused("has no adapter out", "scripted") and not teacher.requests
    cli("stance", "rows.jsonl", "--method", "direct", *teacher.flags)
    teacher.models.append("out")
    assert {row["usage"]["cached"] for row in cli(*command).rows} == {0}
    assert [body["model"] for body in teacher.requests] == ["scripted"] * 18 + ["out"] * 18


def test_nothing_is_scored_or_fitted_on_rows_that_the_student_learned(student, cli, distill):
    learned = manifest()["data"]["examples"]
    assert f"trained on them: {learned}." in cli("eval", "rows.jsonl", "--adapter", "out").out
    assert f"learned from them: {learned}." in cli("compile", "stance", "rows.jsonl", "--adapter", "out").err
    distill("stance", "--aside", 14, "--seed", 1, "--stage", "noise", "--stage", "compare", "--force")
    assert manifest()["scores"]["student"]["accuracy"]["n"] <= 18 - learned


@pytest.mark.parametrize("is_reader", [False, True])
def test_training_goes_on_from_an_adapter_and_remembers_its_rows(distill, chat, small_reader, is_reader):
    folder, rows = small_reader("stance") if is_reader else chat, labelled("stance", 36)
    flags = {"until": "train", "student": folder}
    distill("stance", *QUICK, "--adapter", "none", "--aside", 0, "-o", "first", rows=rows[:18], **flags)
    still = ["--epochs", 1, "--learning-rate", 1e-9, "--aside", 0]
    assert distill("stance", *still, "--adapter", "first", rows=rows[18:], **flags).status == 0
    torch.testing.assert_close(*(load_file(f"{name}/adapter_model.safetensors") for name in ("first", "out")))
    assert (len(manifest()["training_rows"]), manifest()["data"]["went_on_from"]) == (36, "the adapter first")
    assert distill("stance", "--adapter", "out", **flags).refused("holds the adapter to go on from")


@pytest.mark.parametrize("precision", ["float32", *NARROW])
@pytest.mark.parametrize("is_reader", [False, True])
@pytest.mark.slow
def test_a_student_trains_and_keeps_its_learning_in_each_precision(distill, chat, small_reader, is_reader, precision):
    folder = small_reader("stance") if is_reader else chat
    assert distill("stance", *QUICK, "--adapter", "none", "--precision", precision, student=folder).status == 0
    assert manifest()["training"]["last_loss"] < manifest()["training"]["first_loss"]
    assert manifest()["scores"]["student"]["error_rate"]["value"] == 0
    row = {**ROW, "adapter": "out", "calibrated": False}
    taught, wide = (veridic.stance(**row, precision=each).scores for each in (precision, "float32"))
    without_learning("out", "untaught")
    untaught = veridic.stance(**{**row, "adapter": "untaught"}, precision="float32").scores
    assert math.dist(taught.values(), wide.values()) < math.dist(untaught.values(), wide.values()) / 5


def test_grpo_runs_after_the_supervised_training(distill):
    assert distill("stance", *QUICK, "--grpo-steps", 2, until="train").status == 0
    assert 0 <= manifest()["training"]["mean_reward"] <= 2 and veridic.stance(**ROW, adapter="out").verdict


@pytest.mark.parametrize(
    ("reply", "reward"),
    [
        ("{think}<answer>Ines Calloway</answer>", 2),
        ("{think}<answer>unanswerable</answer>", 1),
        ("<answer>Ines</answer>", 1),
        ("<answer>Tomas</answer>", 0),
        ("", 0),
    ],
)
def test_the_reward_is_accuracy_plus_format(chat, reply, reward):
    think = "<think><sub-question>Who?</sub-question><sub-answer>Ines</sub-answer>"
    think += "<certainty>So it says.</certainty></think>"
    example = Call(name="reason", inputs={"choices": []}, outputs={"answer": "Ines"})
    assert (
        grpo.reward(
            ChatStudent(JOBS["answer"], "sqv-no-antithesis", chat, Settings()), example, reply.format(think=think)
        )
        == reward
    )
