"""What every engine takes and gives."""

import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from raydist.dialogue import Answer, updated, whole_text
from raydist.errors import RaydistError, RunError
from raydist.imports import bulk_load
from raydist.models.reasoning import after_reasoning
from raydist.models.request import Request

if TYPE_CHECKING:
    from asyncio import Future

    from pydantic import SecretStr

    from raydist.models.model import Model
    from raydist.models.spec import ModelSpec

K = TypeVar("K")

STOP = ""
"""The piece that stands for all of a model's stop tokens."""

OUT_OF_ROOM = ("unfinished_reasoning", "out_of_tokens")
"""Why an answer is blank, where a higher limit on its tokens would have helped."""

GPU_MEMORY = 0.9
"""What an engine may use of its share of a GPU. The rest is for CUDA itself."""


Outcome = Answer | RaydistError
"""An error stands in its request's place, so that the rest of the batch is not paid for twice."""


@dataclass(frozen=True)
class Update(Generic[K]):
    """The outcomes that have just come in a batch, and what keeps the others."""

    outcomes: Mapping[K, Any]
    late: Sequence[float] = ()
    """The seconds so far of each reply that is taking long."""
    trouble: str = ""
    """What the endpoint is doing instead of answering."""


def overdue_in_words(updates: Collection[Update[Any]]) -> str:
    """What a model is waited for, from the last update of each of its batches."""
    if trouble := max(update.trouble for update in updates):
        return trouble
    late = [seconds for update in updates for seconds in update.late]
    replies = "1 reply, due" if len(late) == 1 else f"{len(late)} replies, the oldest due"
    return f"owes {replies} for {max(late):.0f} s"


Permit = Callable[[int], Awaitable[int]]
"""Asks to make so many calls, and returns how many of them `--max-calls` allows."""

NO_CALLS_LEFT = "--max-calls is reached. Each run of the command may make that many calls."


class CallBudget:
    """The calls that `--max-calls` still allows. None is no limit."""

    def __init__(self, calls: int | None) -> None:
        self.left, self._lock = calls, threading.Lock()

    async def permit(self, wanted: int) -> int:
        return self.take(wanted)

    def take(self, wanted: int) -> int:
        if self.left is None:
            return wanted
        with self._lock:
            granted = min(wanted, self.left)
            self.left -= granted
        return granted


class Secrets(NamedTuple):
    """What an API is sent and no run keeps. It is read where raydist was started."""

    key: "SecretStr | None" = None
    headers: Mapping[str, "SecretStr"] = {}


class Engine:
    """Runs one model. A subclass loads it in its constructor, and implements `_generate`."""

    def __init__(
        self, model: "Model", secrets: Secrets | None = None, *, gpus: float = 0, threads: int = 1
    ) -> None:
        """`secrets` are for an API, and `gpus` and `threads` are what a local model may use."""
        self._model = model

    @staticmethod
    def find_secrets(spec: "ModelSpec") -> Secrets:
        """From this process's environment."""
        return Secrets()

    @property
    def dead(self) -> bool:
        """Whether it has failed for good, and must be replaced."""
        return False

    async def reach(self) -> None:
        """Raise if the model can't be reached. It costs no generation."""

    async def probe(self, request: Request, permit: Permit | None = None) -> Answer:
        """The answer to a first request. Raises where there is an error in its place."""
        (outcome,) = await self.generate([request], permit)
        if isinstance(outcome, RaydistError):
            raise outcome
        return outcome

    async def generate(
        self, requests: Sequence[Request], permit: Permit | None = None
    ) -> list[Outcome]:
        """An outcome for each request, in order, within the calls that `permit` allows."""
        granted = await permit(len(requests)) if permit else len(requests)
        refused: list[Outcome] = [RunError(NO_CALLS_LEFT) for _ in requests[granted:]]
        return await self._generate(requests[:granted]) + refused

    async def stream(
        self,
        requests: Sequence[Request],
        permit: Permit | None = None,
        halted: "Future[None] | None" = None,
    ) -> AsyncIterator[Update[int]]:
        """As `generate`, by the requests' places, and as soon as each is known.

        Once `halted` is done, no request waits for another try.
        """
        yield Update(dict(enumerate(await self.generate(requests, permit))))

    async def _generate(self, requests: Sequence[Request]) -> list[Outcome]:
        raise NotImplementedError

    async def close(self) -> None:
        """Release its connections and processes."""


def engine_class(spec: "ModelSpec") -> type[Engine]:
    """The class that runs a model. It is imported only now, since some take seconds."""
    with bulk_load():
        engine: type[Engine] = resolve_name(spec.kind.path)
    return engine


def final_answer(answer: Answer) -> Answer:
    """The answer without its reasoning, or marked unanswered if nothing else is left."""
    if answer.unanswered:
        return answer
    if answer.calls and not answer.prose:
        return answer
    if answer.calls:
        said = final_answer(replace(answer, text=answer.prose, calls=0))
        return said.with_calls(answer.tool_calls)
    if (text := after_reasoning(whole_text(answer.text))) is None:
        return replace(answer, text="", unanswered="unfinished_reasoning")
    if not text:
        return replace(answer, text="", unanswered="out_of_tokens" if answer.cut_off else "empty")
    return updated(answer, text=text)
