"""A chat log as a row: its last reply is the answer, and what tools returned or was attached is the context."""

from typing import Any

# Whoever else speaks is the user.
_ROLES = {
    **dict.fromkeys(["assistant", "ai", "model", "bot", "chatbot", "agent"], "assistant"),
    **dict.fromkeys(["tool", "function", "ipython", "observation"], "tool"),
    **dict.fromkeys(["system", "developer"], "system"),
}


def exchange_in(messages: Any) -> dict[str, Any] | None:
    """None unless `messages` is a list of turns in the form of OpenAI's or Anthropic's API."""
    if not (isinstance(messages, list) and all(isinstance(each, dict) and "role" in each for each in messages)):
        return None
    messages = [each | {"role": _ROLES.get(str(each["role"]).strip().lower(), "user")} for each in messages]
    replies = [place for place, each in enumerate(messages) if each["role"] == "assistant" and _said(each)]
    messages = messages[: replies[-1] + 1] if replies else messages
    turns = [{"role": each["role"], "content": _said(each)} for each in messages]
    turns = [turn for turn in turns if turn["role"] in ("user", "assistant") and turn["content"]]
    asked = max((place for place, turn in enumerate(turns) if turn["role"] == "user"), default=None)
    has_context = any("context" in each or _shown(each) for each in messages)
    found = {
        "question": None if asked is None else turns[asked]["content"],
        "answer": turns[-1]["content"] if replies else None,
        "context": [passage for each in messages for passage in _shown(each)] if has_context else None,
        "history": turns[: asked or 0] or None,
    }
    return {name: value for name, value in found.items() if value is not None}


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    return [each if isinstance(each, dict) else {"text": each} for each in parts]


def _said(message: dict[str, Any]) -> str:
    return "\n".join(part["text"] for part in _parts(message) if isinstance(part.get("text"), str)).strip()


def _shown(message: dict[str, Any]) -> list[Any]:
    results = [part.get("content") for part in _parts(message) if part.get("type") == "tool_result"]
    own = message.get("content") if message["role"] == "tool" else None
    return [each for each in (own, *results, message.get("context")) if each]
