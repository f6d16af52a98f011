"""Results for a person at a terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from veridic.cli.highlighting import highlighted, marked
from veridic.cli.terminal import printable, say
from veridic.inputs import VerifyInputs, passages_of
from veridic.review.troubles import Troubles
from veridic.types import Result, Step

_COLOURS = {"answered": "green", "correct": "green", "favor": "green", "incorrect": "red", "against": "red"}
_EXCERPT = 100
_WORKINGS = ("signals", "readings", "draft")  # For calibrating and debugging. --json shows them.


def show(results: list[Result], quoted: str) -> None:
    """The trace first and the verdict last, where the eye is when the command ends. Quotes are from column `quoted`."""
    console = Console(highlight=False)
    for result in results:
        steps = [step for step in result.steps if step.stage not in _WORKINGS]
        for step in steps:
            console.print(Text(step.stage, "bold cyan"))
            for line in _step_lines(step):
                console.print(Padding(line, (0, 0, 0, 2), expand=False))
        if steps:
            console.print()
        for line in _outcome_lines(result, quoted):
            console.print(line, soft_wrap=True)


def _labelled(label: str, text: object) -> Text:
    return Text.assemble((f"{printable(label)}: ", "dim"), printable(str(text)))


def _step_lines(step: Step) -> Iterator[Text]:
    for name, value in step.model_dump(exclude={"stage", "statements"}, exclude_none=True).items():
        yield from _value_lines(name, value)


def _value_lines(name: str, value: Any) -> Iterator[Text]:
    if name == "passages":
        for passage in value:
            text = " ".join(passage["text"].split())
            yield _labelled("read", f"[{passage.get('source')}] {text[:_EXCERPT]}{'…' * (len(text) > _EXCERPT)}")
    elif isinstance(value, list):
        for item in value:
            yield from _value_lines(name.removesuffix("s"), item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _value_lines(key, item)
    else:
        yield _labelled(name.replace("_", " "), f"{value:.3g}" if isinstance(value, float) else value)


def _outcome_lines(result: Result, quoted: str) -> Iterator[Text]:
    verdict = result.verdict or "error"
    detail = result.answer or " | ".join(result.candidates) or result.reason
    yield Text.assemble(
        printable(f"{result.target}: ") if result.target else "",
        (verdict, f"bold {_COLOURS.get(verdict, 'yellow')}"),
        printable(f": {detail}") if detail else "",
        (f"  (confidence {result.confidence:.2f})" if result.confidence is not None else "", "dim"),
    )
    if result.error and result.error.reply:
        yield _labelled("  the model's reply", result.error.reply)
    if result.supported_answer:
        name = "the answer that was missed" if result.reason == "answerable" else "the evidence's own answer"
        yield _labelled(f"  {name}", result.supported_answer)
    if result.findings:
        yield from _finding_lines(result)
    elif result.evidence:
        for name, excerpt in highlighted(result.evidence, passages_of(result.fields[quoted])):
            yield _labelled(f"  {name}", "") + excerpt
    if result.repair not in (None, "unchanged"):
        lines = (result.repaired or "nothing is left").splitlines()
        yield Text.assemble(("  repaired: ", "green"), "\n    ".join(map(printable, lines)))
    if result.scores:
        yield _labelled("  scores", ", ".join(f"{name} {score:.2f}" for name, score in result.scores.items()))
    if result.well_formed is False:
        yield _labelled("  trace", "not well formed")
    usage = result.usage
    calls = f"{usage.calls} call{'s' * (usage.calls != 1)}{f' ({usage.cached} cached)' if usage.cached else ''}"
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    who = {"reader": ", decided by the reader", "chat": ", decided by the chat model"}.get(str(result.decided_by), "")
    yield Text(f"  {result.method}{who}, {calls}, {tokens}, {usage.seconds:.1f} s", "dim")


def _finding_lines(result: Result) -> Iterator[Text]:
    """The answer with its faulty words marked, and beside each the source's line."""
    findings = result.findings or []
    yield _labelled("  answer", "") + marked(VerifyInputs.read(result.fields).answer, findings)
    for finding in findings:
        yield Text.assemble((f"  {finding.kind}: ", "red"), printable(" ".join(finding.text.split())))
        for quote in finding.evidence:
            name = f"{quote.source or f'passage {quote.passage + 1}'}{', nearest line' * (quote.role == 'nearest')}"
            yield _labelled(f"    {name}", f"«{' '.join(quote.quote.split())}»")


def say_troubles(results: Sequence[Result]) -> None:
    for line in Troubles(results).troubles():
        say(line)
