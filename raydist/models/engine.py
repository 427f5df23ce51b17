"""What every engine takes and gives."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from raydist.errors import RaydistError

STOP = ""
"""The piece that stands for all of a model's stop tokens."""

GPU_MEMORY = 0.9
"""What an engine may use of its share of a GPU. The rest is for CUDA itself."""


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.7
    top_p: float = 1.0
    max_tokens: int = 256


@dataclass(frozen=True)
class Request:
    prompt: str
    seed: int
    """All of the reply's randomness. Local models given one seed are coupled."""
    sampling: Sampling = Sampling()
    system: str | None = None
    stop_after: str | None = None
    """A hint that nothing after this text is needed. An engine may write on regardless."""
    choices: tuple[str, ...] = ()
    """A local engine gives the odds of the reply starting with each of these, and writes none."""
    traced: bool = False
    """A local engine gives the reply's `pieces`, and the chance of each."""
    follow: tuple[str, ...] = ()
    """Another model's `pieces`. A local engine gives its own chance of each, and writes nothing."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    unanswered: str | None = None
    """Why there is no text, where that is the model's outcome and asking again would not help."""
    cut_off: bool = False
    prompt_tokens: int = 0
    tokens: int = 0
    probabilities: Sequence[float] = ()
    """Of the request's `choices`, given that it is one of them; or of each piece."""
    pieces: Sequence[str] = ()
    """Its tokens as the tokenizer spells them, and `STOP` if it ended by itself."""
    version: str = ""
    """The model that an API says it used, or the dtype in which a local one ran."""
    dropped: Sequence[str] = ()
    """Settings that an API refused, and that were left out."""


Outcome = Reply | RaydistError
"""An error stands in its request's place, so that the rest of the batch is not paid for twice."""


Permit = Callable[[int], Awaitable[int]]
"""Asks to make so many calls, and gives how many of them `--max-calls` allows."""

NO_CALLS_LEFT = "--max-calls is reached. Each run of the command may make that many calls."


class Allowance:
    def __init__(self, calls: int | None) -> None:
        self.left = calls

    async def permit(self, wanted: int) -> int:
        if self.left is None:
            return wanted
        granted = min(wanted, self.left)
        self.left -= granted
        return granted


class Engine(Protocol):
    async def generate(self, requests: Sequence[Request]) -> list[Outcome]: ...


_THINKING = (("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]"))


def final_answer(reply: Reply) -> Reply:
    """The reply without its reasoning, or marked unanswered if nothing else is left."""
    if reply.unanswered:
        return reply
    # JSON can carry half of a surrogate pair, which no file or tokenizer accepts.
    text = reply.text.encode(errors="replace").decode()
    for opening, closing in _THINKING:
        # A chat template may open the block in the prompt, which leaves only the closing tag.
        text = text.rpartition(closing)[2].strip()
        if text.startswith(opening):
            return replace(reply, text="", unanswered="unfinished_reasoning")
    if not text:
        return replace(reply, text="", unanswered="out_of_tokens" if reply.cut_off else "empty")
    return replace(reply, text=text)
