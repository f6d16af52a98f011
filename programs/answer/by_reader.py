"""A row of `answer`, as the reader is asked it. One reading gives the verdict, the phrases and their lines."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from veridic.models.words import whole_words
from veridic.programs.answer.base import ANSWERED, VERDICTS
from veridic.programs.answer.candidates import is_rewording
from veridic.programs.answer.findings import Findings, Quoted
from veridic.programs.calibration import softmax
from veridic.programs.calls import fan_out
from veridic.programs.verify.narrowing import PASSAGE_MARK, Lines, best_of, matcher
from veridic.reader.readings import Query, Reading
from veridic.reader.wording import Wording
from veridic.signatures.answer import CONFLICT, UNANSWERABLE
from veridic.text.lines import laid_out
from veridic.text.spans import Span, windows_of
from veridic.types import Step

if TYPE_CHECKING:
    from veridic.reader.reader import Reader

SIGNALS = ("answers", "disagrees", "best", "bears", "rival", "choices")
YES_OR_NO = ("yes", "no")

WHOLE, _LAST, _CHOICES = 1100, 600, 400  # Tokens: of the context in one reading and in the last; of the options in one.
_MOST_QUOTES = 3
_FAINT = -8.0  # Log-odds below this all mean the same.


class Found(NamedTuple):
    answer: str
    quotes: Lines
    odds: float


def query_of(wording: Wording, question: str, lines: Lines, choices: Sequence[str] = ()) -> Query:
    """Training and reading both go through this. The question is the first claim, and each option another."""
    (context, places), shift = laid_out(lines), len(wording.before_context)
    text = wording.question.format(question=question)
    claims = [(0, len(text))]
    for number, choice in enumerate(choices):
        text += " | " if number else wording.before_choices
        claims.append((len(text), len(text := text + choice)))
    places = [(start + shift, end + shift) for start, end in places]
    return Query(context=wording.before_context + context, text=text, claims=claims, lines=places, is_question=True)


class Asked:
    """One reading of some lines."""

    def __init__(self, reader: "Reader", question: str, lines: Lines, choices: Sequence[str] = ()) -> None:
        self._lines, self._query = lines, query_of(reader.wording, question, lines, choices)
        self.reading: Reading = reader(self._query)
        self.answers = self.reading.odds((ANSWERED, CONFLICT), UNANSWERABLE)
        self.found = list(self._options(choices) if choices else self._phrases())

    def evidence(self, claim: int) -> dict[Span, float]:
        return dict(zip(self._lines, self.reading.claims[claim].evidence, strict=True))

    def quotes(self, claim: int) -> list[Span]:
        """The line that bears most on the question or an option, and others that seem to."""
        scores = self.evidence(claim)
        best, *others = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_QUOTES]
        return [best, *(line for line in others if scores[line] > 0)]

    def _options(self, choices: Sequence[str]) -> Iterator[Found]:
        for number, choice in enumerate(choices, 1):
            fault = max((word.fault for word in self.reading.claims[number].words), default=-_FAINT)
            yield Found(choice, self.quotes(number), -fault)

    def _phrases(self) -> Iterator[Found]:
        context = self._query.context
        for start, end, odds in self.reading.phrases:
            held = [
                (line, a, b)
                for line, (a, b) in zip(self._lines, self._query.lines, strict=True)
                if a < end and b > start
            ]
            if held := [each for each in held if each[0].passage == held[0][0].passage]:
                phrase = whole_words(context, max(start, held[0][1]), min(end, held[-1][2]))
                yield Found(" ".join(phrase.split()), [line for line, _, _ in held], odds)
            elif (word := context[start:end].strip()) in YES_OR_NO:
                yield Found(word, self.quotes(0), odds)


def readings(reader: "Reader", question: str, lines: Lines, choices: Sequence[str] = ()) -> list[Asked]:
    """One for each group of options. A long context is read in windows, whose best lines then meet in a last one."""
    options = [Span(0, 0, 0, choice) for choice in choices]
    groups = [[each.text for each in group] for group in windows_of(options, _CHOICES, reader.count)]
    mark = PASSAGE_MARK * (lines[0].passage != lines[-1].passage)

    def size(text: str) -> int:
        return reader.count(text) + mark

    def read(group: Sequence[str]) -> Asked:
        if sum(reader.count(line.text) for line in lines) + mark * len({line.passage for line in lines}) <= WHOLE:
            return Asked(reader, question, lines, group)
        windows = fan_out(lambda window: Asked(reader, question, window, group), windows_of(lines, _LAST, size))
        found = sorted((each for window in windows for each in window.found), key=lambda each: -each.odds)
        quoted = list(dict.fromkeys(line for each in found for line in each.quotes))
        bearing = {line: score for window in windows for line, score in window.evidence(0).items()}
        before = dict(zip(lines[1:], lines, strict=False))  # It may say who "she" is.
        leads = [before[line] for line in quoted if line in before and before[line].passage == line.passage]
        matches = matcher(question, lines)(Span(0, 0, 0, " ".join(group)))
        ranked = sorted(bearing, key=bearing.__getitem__, reverse=True)
        return Asked(reader, question, best_of([quoted, ranked, matches, leads], _LAST, size), group)

    return fan_out(read, groups)


def by_reader(reader: "Reader", question: str, lines: Lines, choices: Sequence[str]) -> Findings:
    read = readings(reader, question, lines, choices)
    surest, found = max(read, key=lambda each: each.answers), list[Found]()
    for each in sorted((each for asked in read for each in asked.found), key=lambda each: -each.odds):
        if not any(
            each.answer == own.answer if choices else is_rewording(each.answer, own.answer, question) for own in found
        ):
            found.append(each)
    odds = {"answers": surest.answers, "disagrees": surest.reading.odds([CONFLICT], ANSWERED)}
    signals = dict.fromkeys(SIGNALS, _FAINT) | odds | {"choices": float(bool(choices))}
    scores = softmax({verdict: surest.reading.whole[verdict] for verdict in VERDICTS})
    if not found:
        return Findings(signals, scores)
    best, *others = found
    rival = next((each for each in others if _can_rival(each, best)), None)
    own = {
        "best": best.odds,
        "bears": surest.evidence(0).get(best.quotes[0], _FAINT),
        "rival": rival.odds if rival else _FAINT,
    }
    steps = [
        Step.model_validate(
            {"stage": "readings", "answer": each.answer, "quote": each.quotes[0].text, "odds": each.odds}
        )
        for each in found
        if each in (best, rival) or each.odds > 0
    ]
    signals |= {name: max(value, _FAINT) for name, value in own.items()}
    answer = _listed(best, [] if choices else others, surest)
    return Findings(signals, scores, answer, _sides(best, rival) if rival else [], steps)


def _can_rival(other: Found, best: Found) -> bool:
    """A doubtful phrase of the best one's own line is another reading of that line, and no disagreement."""
    return other.quotes[0] != best.quotes[0] or other.odds > 0 or other.answer in YES_OR_NO


def _listed(best: Found, others: Sequence[Found], asked: Asked) -> Quoted:
    """With every other phrase that is likelier than not, in the context's order. Yes and no stand alone."""
    parts = [best, *(each for each in others if each.odds > 0 and not {best.answer, each.answer} & set(YES_OR_NO))]
    *first, last = (each.answer for each in sorted(parts, key=_place))
    links = [line for line in asked.quotes(0) if asked.evidence(0)[line] > 0]
    quotes = dict.fromkeys([*(line for each in parts for line in each.quotes), *links])
    return Quoted(f"{', '.join(first)} and {last}" if first else last, list(quotes))


def _place(found: Found) -> tuple[Span, int]:
    return found.quotes[0], found.quotes[0].text.find(found.answer)


def _sides(best: Found, rival: Found) -> list[Quoted]:
    """Yes and no have the same evidence, so the rival takes the next line of it."""
    quote = next((line for line in rival.quotes if line != best.quotes[0]), rival.quotes[0])
    return [Quoted(best.answer, best.quotes[:1]), Quoted(rival.answer, [quote])]
