"""Taking off the reasoning that promptfoo writes before an answer, unless told not to."""

import re
from typing import Any

from raydist.readers.replies import envelope_in, loaded

_LEADS = ("Thinking: ", "Redacted Thinking: ", "Reasoning: ")
_SIGNED = re.compile(
    r"(?:(?:Thinking: .*?\nSignature: |Redacted Thinking: )\S*(?:\n\n|\Z))+", re.DOTALL
)
"""Anthropic's blocks, whose ends are plain."""


def without_thinking(output: str, prompt: str, raw: Any) -> Any:
    """The answer alone. `raw` is the API's own reply, which only some providers keep.

    Raises `ValueError` where nothing shows the reasoning's end.
    """
    if not output.startswith(_LEADS):
        return output
    if signed := _SIGNED.match(output):
        return output[signed.end() :]
    if envelope_in(loaded(raw)):
        return raw
    # A model may be asked to start so, and promptfoo always leaves a blank line after its own.
    if not output.startswith("Thinking: ") or "Thinking:" in prompt or "\n\n" not in output:
        return output
    paragraphs = re.split(r"\n{2,}", output)
    if len(paragraphs) > 2:
        raise ValueError(
            "its output starts with the model's thinking, and nothing shows where that ends. Set "
            "`showThinking: false` in the provider's config, and run promptfoo again."
        )
    return paragraphs[1]
