"""Fitting a log's turns to an endpoint other than the one that made them.

A conversation is first sent as its log has it. Each change here is made only for an endpoint that
has asked for it, and none alters what was said or called.
"""

import re
from collections.abc import Callable
from typing import Any

from raydist.dialogue import PROVIDERS_FIELDS, drop_providers_fields
from raydist.hashing import digest
from raydist.models.complaints import refuses_a_field

Fit = Callable[[dict[str, Any]], None]
"""Changes one message, in its place."""

_SIGNED_ELSEWHERE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
"""Gemini's stand-in for the signature of a call that another model made."""


def with_short_ids(message: dict[str, Any]) -> None:
    """Mistral insists on nine letters or digits, which every other provider takes too."""
    for call in message.get("tool_calls", ()):
        call["id"] = digest(call["id"])[:9]
    if "tool_call_id" in message:
        message["tool_call_id"] = digest(message["tool_call_id"])[:9]


def _with_signature(message: dict[str, Any]) -> None:
    for first in message.get("tool_calls", [])[:1]:
        first.setdefault("extra_content", _SIGNED_ELSEWHERE)


def _with_reasoning(message: dict[str, Any]) -> None:
    if message["role"] == "assistant":
        message.setdefault("reasoning_content", " ")  # DeepSeek takes an empty one for none.


def fit_for(said: str) -> Fit | None:
    """The change that an error asks for, if it asks for one."""
    if re.search("|".join(PROVIDERS_FIELDS), said) and refuses_a_field(said):
        return drop_providers_fields
    if re.search(r"(?i)thought.?signature", said):
        return _with_signature
    if "reasoning_content" in said:
        return _with_reasoning
    names_an_id = re.search(r"(?i)(?:call|tool.use)s?[\W_\d]{0,6}ids?\b", said)
    return with_short_ids if names_an_id else None
