"""Settings that a provider takes with no error, and does not apply.

Anthropic lists those of its OpenAI-compatible endpoint at docs.anthropic.com/en/api/openai-sdk.
"""

from collections.abc import Iterable
from urllib.parse import urlsplit

from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.models.spec import ModelSpec

_THINKING = (
    """Set its thinking: extra_body={"thinking": {"type": "enabled", "budget_tokens": 2000}}"""
)
_FORMAT = "Give the schema as a tool, with a tool_choice that names it"
_AT_ANTHROPIC = {
    **dict.fromkeys(["reasoning_effort", "reasoning", "chat_template_kwargs"], _THINKING),
    "template_args": _THINKING,
    "response_format": _FORMAT,
    **dict.fromkeys(
        ["presence_penalty", "frequency_penalty", "logit_bias", "verbosity"],
        "It has no such setting: remove it",
    ),
}


def check_applied(spec: ModelSpec, questions: Iterable[Question] = ()) -> None:
    """Raise if the model would be asked otherwise than its settings and these questions say."""
    if urlsplit(spec.base_url or "").hostname != "api.anthropic.com":
        return
    asked = [*spec.body, *(["template_args"] if spec.template_args else [])]
    if any(q.option("response_format") not in (None, {"type": "text"}) for q in questions):
        asked.append("response_format")
    if name := next((name for name in asked if name in _AT_ANTHROPIC), None):
        raise InputError(
            f"Anthropic's OpenAI-compatible endpoint ignores {name}, so {spec.name} would answer "
            f"without it. {_AT_ANTHROPIC[name]}."
        )
