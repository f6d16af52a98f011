"""The specialists of a method as one engine, which hands each call to the one for its stage."""

from collections.abc import Mapping
from typing import Any

from dspy.lm15 import Request, Response

from veridic.digests import digest
from veridic.models.call import Call, Reply
from veridic.models.engine import Engine
from veridic.models.specialists.engine import SpecialistEngine
from veridic.models.specialists.kinds import Specialist, name_of, stage_key
from veridic.models.weights.lora import Lora, identity_of
from veridic.settings import Settings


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
        readers = {stage: member.identity for stage, member in self._members.items()}
        self.identity = {"model": self.name, "revision": digest([each["revision"] for each in readers.values()])[:16]}
        self.identity |= {"readers": readers, **identity_of(lora)}

    def fetch(self) -> None:
        for member in self._members.values():
            member.fetch()

    def complete(self, request: Request) -> Response:
        call = Call.of(request, None)
        try:
            return self._member(call).complete(request)
        finally:
            self.loading_seconds = sum(member.loading_seconds for member in self._members.values())

    def generate(self, call: Call) -> Reply:
        return self._member(call).generate(call)

    def _member(self, call: Call) -> SpecialistEngine:
        return self._members[str(call.stage)]
