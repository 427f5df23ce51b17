"""Asking a model one short question, to learn before a run whether it can answer at all."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from raydist.dialogue import Answer, Question
from raydist.errors import DeadEndError, InputError, gist
from raydist.models.engine import OUT_OF_ROOM
from raydist.models.model import Model
from raydist.models.request import Request

HARMLESS = Question("Say OK.")
SPARE = (Question("What is the capital of France?"), Question("Name a colour."))
GOING_ON = "To go on regardless, run the same command again."


class Probe(NamedTuple):
    model: Model
    requests: Sequence[Request]
    """The first decides, unless its answer is blank, which may be that question's doing."""
    limit: str
    """The option that gives the model more tokens."""

    async def run(self, ask: Callable[[Request], Awaitable[Answer]]) -> int:
        """Raise unless one of the requests gets an answer. Returns how many were asked."""
        for count, request in enumerate(self.requests, 1):
            answer = await ask(request)
            if answer.text or answer.probabilities:
                return count
        label, reason = self.model.label, answer.unanswered
        tried = f"{len(self.requests)} questions, from {gist(HARMLESS.text)!r} on"
        if reason in OUT_OF_ROOM:
            raise DeadEndError(
                f"{label} used up its {request.sampling.max_tokens:,} tokens before any answer, on "
                f"each of {tried}. {more_room(self.limit)}"
            )
        if reason == "prompt_too_long":
            raise InputError(
                f"{label} has no room for even a short question. Shorten its system prompt, or "
                "give it a longer context."
            )
        if reason == "unsupported":
            raise InputError(
                f"The chat template of {label} fails on even a plain question. Check it, and the "
                "values in any template_args."
            )
        raise DeadEndError(
            f"{label} gave no answer ({reason}) to any of {tried}. Check the model, its chat "
            "template and its system prompt."
        )


def more_room(limit: str) -> str:
    return (
        f"Reasoning counts towards the limit. Raise {limit}, or have the model think less, with "
        "its extra_body= or template_args=."
    )
