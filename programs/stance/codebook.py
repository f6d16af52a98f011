"""A codebook: what each target of `stance` means, and its other names."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, TypeAdapter, ValidationError

from veridic.errors import UsageError


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    definition: str = ""
    aliases: list[str] = []


_Entry = Annotated[Entry, BeforeValidator(lambda value: {"definition": value} if isinstance(value, str) else value)]


def entries_of(codebook: Any) -> Mapping[str, Entry]:
    """By the target's name in lower case."""
    try:
        entries = TypeAdapter(dict[str, _Entry]).validate_python(codebook)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "as a whole"
        form = "Map each target to its `definition` and a list of `aliases`."
        raise UsageError(f"Bad codebook, {where}: {problem['msg'].lower()}. {form}") from None
    return {target.strip().casefold(): entry for target, entry in entries.items()}
