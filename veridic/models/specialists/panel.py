"""The specialists of a method as one engine, which hands each call to the one for its stage."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from dspy.lm15 import Request, Response
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from veridic.digests import digest
from veridic.models import ledger
from veridic.models.call import Call, Reply
from veridic.models.engine import Engine
from veridic.models.lora import Lora, identity_of
from veridic.models.specialists.engine import SpecialistEngine
from veridic.models.specialists.kinds import Specialist, name_of, stage_key
from veridic.settings import Settings

_FOREIGN = "The text does not seem to be English, which is all that the default readers know. Name a chat --model."
_LEAST_ENGLISH = 1e-3  # Names, numbers and slang stay well above this.


class Panel(Engine):
    reads_data = True

    def __init__(self, table: Mapping[Any, Specialist], settings: Settings, lora: Lora | None = None) -> None:
        super().__init__(settings)
        kinds = {stage_key(signature): kind for signature, kind in table.items()}
        self._members = {
            stage: SpecialistEngine(kind, settings, lora if lora and lora.serves(stage, kind.model) else None)
            for stage, kind in kinds.items()
        }
        self.name = name_of(table)
        _identifier()  # Now, or every thread of the first rows would load a copy, which is not safe.
        readers = {stage: member.identity for stage, member in self._members.items()}
        self.identity = {"model": self.name, "revision": digest([each["revision"] for each in readers.values()])[:16]}
        self.identity |= {"readers": readers, **identity_of(lora)}

    def fetch(self) -> None:
        for member in self._members.values():
            member.fetch()

    def complete(self, request: Request) -> Response:
        call = Call.of(request, None)
        if any(_is_foreign(value) for value in json.loads(call.messages[-1]["content"]).values()):
            ledger.current().doubt(_FOREIGN)
        try:
            return self._member(call).complete(request)
        finally:
            self.loading_seconds = sum(member.loading_seconds for member in self._members.values())

    def generate(self, call: Call) -> Reply:
        return self._member(call).generate(call)

    def _member(self, call: Call) -> SpecialistEngine:
        return self._members[str(call.stage)]


def _is_foreign(value: object) -> bool:
    # A few words may be a name from anywhere. A script without spaces says much in few characters, but many bytes.
    if not isinstance(value, str) or len(value.encode()) < 24:
        return False
    return bool(dict(_identifier().rank(value[:1000].lower()))["en"] < _LEAST_ENGLISH)


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
