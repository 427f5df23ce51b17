"""What a call took in tokens, time and money, under each vendor's names for those."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from raydist.dialogue import FAILED, Answer

_PROMPT = "prompt_tokens input_tokens prompt promptTokenCount prompt_token_count".split()
_CACHED = (
    "cache_read_input_tokens cache_creation_input_tokens input_tokens_cache_read "
    "input_tokens_cache_write"
).split()
"""Anthropic and inspect_ai count these apart from the rest of the prompt."""
_REPLY = "completion_tokens output_tokens completion candidatesTokenCount candidates_token_count"
_DETAILS = "completion_tokens_details output_tokens_details output_token_details completionDetails"


def number_in(value: Any) -> float | None:
    """The finite number that a value is or spells, if any."""
    try:
        return number if math.isfinite(number := float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def _amount(fields: Mapping[str, Any], *names: str) -> float | None:
    found = (number_in(fields.get(name)) for name in names)
    return next((number for number in found if number is not None and number >= 0), None)


def usage_in(usage: Any) -> dict[str, float | None]:
    """The counts in a reply's usage, under the names of an `Answer`'s fields."""
    if not isinstance(usage, dict):
        return {}
    details = next((usage[k] for k in _DETAILS.split() if isinstance(usage.get(k), dict)), usage)
    thoughts = _amount(usage, "thoughtsTokenCount", "thoughts_token_count") or 0  # Counted apart.
    cached = sum(_amount(usage, name) or 0 for name in _CACHED)
    return {
        "prompt_tokens": (_amount(usage, *_PROMPT) or 0) + cached,
        "tokens": (_amount(usage, *_REPLY.split()) or 0) + thoughts,
        "reasoning_tokens": _amount(details, "reasoning_tokens", "reasoning") or thoughts,
        "cost": _amount(usage, "cost", "total_cost"),
    }


def with_usage(answer: Answer, version: Any = None, **amounts: Any) -> Answer:
    """The answer with those of these fields that it still lacks. A failed call gets none."""
    if answer == FAILED:
        return answer
    found: dict[str, Any] = {}
    for name in amounts:
        if (amount := _amount(amounts, name)) is not None and not getattr(answer, name):
            found[name] = amount if name in ("latency", "cost") else int(amount)
    served = version if isinstance(version, str) else ""
    return replace(answer, version=answer.version or served, **found)
