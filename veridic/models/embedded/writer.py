"""Writing one reply, token by token.

A writer is a generator: it yields the tokens so far and is sent the logits that follow them. It never runs the
model, so any number of writers can share a batch, and tokens that the form dictates cost no step of their own.
"""

import re
from collections.abc import Generator

import torch
from llguidance import LLMatcher

from veridic.errors import RowError
from veridic.models.call import Call, Reply
from veridic.models.embedded.vocabulary import Vocabulary
from veridic.models.prompts.fitting import closing, fit, longest, next_item, opening, room_for
from veridic.models.prompts.form import Slot, is_bare
from veridic.models.prompts.markup import escape

Writing = Generator[list[int], torch.Tensor, None]
Weighing = Generator[list[int], torch.Tensor, dict[str, float]]

# Text has content, is not the form's "..." copied back, and holds no tag.
_LINE = LLMatcher.grammar_from_regex(r"\s{0,2}\.?[^\s<.…]([^<\n]|<[^/a-zA-Z<\n])*")
_LINES = LLMatcher.grammar_from_regex(r"\s{0,2}\.?[^\s<.…]([^<]|<[^/a-zA-Z<])*")
_TAG = rb"<[/a-zA-Z]"
_SENTENCE_END = re.compile(rb"[a-z]{2}[.?!][\"')]?\s*$")
_WIND_DOWN = 0.7  # Past this share of its bound, a field ends with its sentence.
_UNLIKELY = -60.0  # A log-probability that is as good as none. Far lower ones are slow to compute with.
_LOOKAHEAD = 8  # Room for tokens that are read and then taken back.


class Writer:
    def __init__(self, call: Call, vocabulary: Vocabulary, constrained: bool, thinking_tokens: int) -> None:
        self._call = call
        self._vocabulary = vocabulary
        self._tokens, thinks = vocabulary.prompt(call.messages)
        self._thinking_tokens = thinking_tokens if thinks else 0
        self._form = fit(call.form, call.max_tokens, self._count) if constrained and call.form else []
        self._random = torch.Generator()
        if (seed := call.own_seed()) is None:
            self._random.seed()
        else:
            self._random.manual_seed(seed)
        self.reply = Reply(text="", input_tokens=len(self._tokens))
        self.reply_room = min(longest(self._form, self._count), call.max_tokens) if self._form else call.max_tokens

    def reserve(self, window: int) -> int:
        """The most tokens that this call can come to hold. Raises if its prompt and reply do not fit `window`."""
        prompt = self.reply.input_tokens
        spare = window - prompt - self.reply_room - _LOOKAHEAD
        if spare < 0:
            sizes = f"The prompt takes {prompt} tokens and the reply up to {self.reply_room}"
            fix = "Shorten the input, or use a model with a longer window."
            raise RowError("overflow", f"{sizes}, but the model's limit is {window}. {fix}")
        self._thinking_tokens = min(self._thinking_tokens, spare)
        return window - spare + self._thinking_tokens

    def write(self) -> Writing:
        if self._thinking_tokens:
            end = self._vocabulary.encode_markup("</think>")
            self.reply.thought, _ = yield from self._free(self._thinking_tokens - len(end), until="</think>")
            self._tokens += end * (not self.reply.thought.rstrip().endswith("</think>"))
            self.reply.thought = self.reply.thought.partition("</think>")[0]
        if not self._form:
            self.reply.text, self.reply.cut_off = yield from self._free(self._call.max_tokens)
        elif is_bare(self._form):
            yield from self._bare_label(self._form[0])
        else:
            yield from self._fields(self._form, len(self._tokens) + self.reply_room)
        self.reply.output_tokens = len(self._tokens) - self.reply.input_tokens

    def _free(self, limit: int, until: str | None = None) -> Generator[list[int], torch.Tensor, tuple[str, bool]]:
        start = len(self._tokens)
        for _ in range(limit):
            token = self._pick((yield self._tokens))
            if token in self._vocabulary.stops:
                return self._vocabulary.decode(self._tokens[start:]), False
            self._tokens.append(token)
            if until and until in self._vocabulary.decode(self._tokens[start:][-_LOOKAHEAD:]):
                return self._vocabulary.decode(self._tokens[start:]), False
        return self._vocabulary.decode(self._tokens[start:]), True

    def _fields(self, form: list[Slot], end: int) -> Writing:
        """`end` is the most tokens that there may be after them."""
        for place, slot in enumerate(form, 1):
            self._put(opening(slot))
            own_end = end - room_for(form[place:], self._count) - self._count(closing(slot))
            if slot.kind == "label":
                self._label(slot, (yield from self._scores(slot.options, self._vocabulary.encode(closing(slot))[:1])))
            elif slot.kind == "list":
                yield from self._items(slot, own_end)
            elif slot.kind == "group":
                yield from self._fields(slot.parts, own_end)
            else:
                yield from self._fill(slot)
            self._put(closing(slot))

    def _items(self, slot: Slot, end: int) -> Writing:
        ways = [("more", opening(slot.parts[0])), ("enough", closing(slot))]
        yield from self._fields(slot.parts, end)
        for _ in range(1, slot.bound.items):
            if not (parts := next_item(slot.parts, end - len(self._tokens), self._count)):
                self.reply.notes.append(f"The list <{slot.tag}> was ended at the reply's token limit.")
                return
            shares = yield from self._weigh([(way, self._vocabulary.encode(text)) for way, text in ways], [])
            if self._choose(shares) == "enough":
                return
            yield from self._fields(parts, end)

    def _bare_label(self, slot: Slot) -> Writing:
        """A model that would open a tag has not chosen an option such as "<5%", so that gets its share inside the tag.

        The others divide the rest as they would without it.
        """
        end = self._vocabulary.stops[:1]
        plain = [option for option in slot.options if not option.lstrip().startswith("<")]
        scores = (yield from self._scores(plain, end)) if plain else {}
        if len(plain) < len(slot.options):
            inside = yield from self._scores(slot.options, end, after=opening(slot))
            rest = sum(inside[option] for option in plain)
            scores = inside | {option: rest * share for option, share in scores.items()}
        self._label(slot, scores)

    def _label(self, slot: Slot, scores: dict[str, float]) -> None:
        self.reply.scores = scores
        self._put(escape(self._choose(scores), [slot.tag]))

    def _scores(self, options: list[str], end: list[int], after: str = "") -> Weighing:
        spellings = {option: option for option in options}
        for option in options:
            spellings.setdefault(option[0].upper() + option[1:], option)
        paths = [(option, self._vocabulary.encode(text) + end) for text, option in spellings.items()]
        return (yield from self._weigh(paths, self._vocabulary.encode(after)))

    def _weigh(self, paths: list[tuple[str, list[int]]], walked: list[int]) -> Weighing:
        """The probability of each named path, among the paths. The model is asked only where they part."""
        shares = dict.fromkeys((name for name, _ in paths), 0.0)
        branches: dict[int, list[tuple[str, list[int]]]] = {}
        for name, tokens in paths:
            if tokens:
                branches.setdefault(tokens[0], []).append((name, tokens[1:]))
        if len(shares) == 1 or not branches:
            return dict.fromkeys(shares, 1 / len(shares))
        weights = [1.0]
        if len(branches) > 1:
            logits = self._seen((yield self._tokens + walked))
            weights = logits[list(branches)].double().softmax(0).tolist()
        for (token, rest), weight in zip(branches.items(), weights, strict=True):
            for name, share in (yield from self._weigh(rest, [*walked, token])).items():
                shares[name] += weight * share
        return shares

    def _fill(self, slot: Slot) -> Writing:
        """Write a field until the model reaches for its end, or its bound does."""
        vocabulary, limit, start = self._vocabulary, slot.bound.tokens or 0, len(self._tokens)
        is_text = slot.kind == "text"
        grammar = _LINE if slot.bound.one_line else _LINES
        matcher = vocabulary.matcher(grammar if is_text else LLMatcher.grammar_from_json_schema(slot.json_schema))
        ending = _TAG + rb"|\n" if slot.bound.one_line else _TAG
        closers, content = vocabulary.closers(ending), b""
        while not matcher.is_stopped() or matcher.is_error():
            used, complete = len(self._tokens) - start, matcher.is_accepting()
            if used >= limit or (is_text and used >= _WIND_DOWN * limit and _SENTENCE_END.search(content)):
                self.reply.cut_off |= not is_text and not complete
                self.reply.notes.append(f"The field <{slot.tag}> was ended at its bound of {limit} tokens.")
                break
            allowed = vocabulary.allowed(matcher)
            token = self._pick((yield self._tokens), allowed | closers if complete else allowed)
            piece = vocabulary.pieces[token]
            closes = complete and bool(closers[token])
            if complete and not closes and piece.endswith(b"<"):  # The start of a tag, unless it goes on as "< 5".
                after = int((yield [*self._tokens, token]).argmax())
                closes = not re.match(rb"[ =\d]", vocabulary.pieces[after])
            if closes:
                last = re.split(ending + rb"|<$", piece)[0].rstrip().decode(errors="ignore")
                if used + self._count(last) <= limit:
                    self._tokens += vocabulary.encode(last)
                    content += last.encode()
                break
            matcher.consume_token(token)
            self._tokens.append(token)
            content += piece
        self.reply.text += content.decode(errors="ignore")

    def _put(self, text: str) -> None:
        self._tokens += self._vocabulary.encode(text)
        self.reply.text += text

    def _count(self, text: str) -> int:
        return len(self._vocabulary.encode(text))

    def _seen(self, logits: torch.Tensor) -> torch.Tensor:
        logs = logits.log_softmax(0).clamp_(min=_UNLIKELY)
        entropy = max(-float(logs.exp().dot(logs)), 0.0)
        if entropy != entropy:
            raise RowError("not_finite", "The model's output is not finite. Try --precision float32.")
        self.reply.entropies.append(round(entropy, 4))
        return logits

    def _pick(self, logits: torch.Tensor, allowed: torch.Tensor | None = None) -> int:
        logits = self._seen(logits)
        return self._draw(logits if allowed is None else logits.where(allowed, -torch.inf))

    def _choose(self, shares: dict[str, float]) -> str:
        return list(shares)[self._draw(torch.tensor(list(shares.values()), dtype=torch.float64).log())]

    def _draw(self, logits: torch.Tensor) -> int:
        if not self._call.temperature:
            return int(logits.argmax())
        logs = logits.sub(logits.max()).div_(self._call.temperature)
        shares = logs.clamp(min=_UNLIKELY).exp_().mul_(logs.gt(_UNLIKELY))
        if (top_p := self._call.top_p) and top_p < 1:
            ranked, order = shares.sort(descending=True)
            shares[order[ranked.cumsum(0) - ranked >= top_p * shares.sum()]] = 0
        sums = shares.cumsum(0, dtype=torch.float64)  # Over a vocabulary, `multinomial` takes ten times as long.
        drawn = torch.rand((), generator=self._random, dtype=torch.float64)
        return int(torch.searchsorted(sums, drawn * sums[-1], right=True))
