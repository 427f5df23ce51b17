"""The `openai` engine: any endpoint with OpenAI's chat completions."""

import asyncio
import os
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import openai
from pydantic import SecretStr

from raydist.dialogue import Answer, Question
from raydist.errors import InputError, RaydistError, RunError, gist, suggest
from raydist.models.dialect import Dialect, complaint, is_refusal, refused_attachment
from raydist.models.engine import NO_CALLS_LEFT, Engine, Outcome, Permit, Request, Sampling, Update
from raydist.models.model import Model
from raydist.models.pace import Pace
from raydist.models.patience import LONGEST_OUTAGE, Fault, Patience, Retry, Tries
from raydist.models.proxy import is_loopback
from raydist.models.responses import answer_of, blank_for, is_spent_quota, retry_after
from raydist.models.spec import OPENAI_URL, ModelSpec

_HARMLESS = Question("Say OK.")
_PROBE = Request(_HARMLESS, 0, Sampling(1.0, 1.0, 16))
_SECONDS_TO_CHECK, _SECONDS_TO_CONNECT = 120.0, 5.0
_HEARTBEAT, _GATHERING, _LATE = 1.0, 0.02, 5.0  # Seconds.
_REJECTED, _TOO_LONG = Answer(unanswered="rejected"), Answer(unanswered="prompt_too_long")
_DOUBTFUL = (_REJECTED, _TOO_LONG)
_OPENAI_KEY = "OPENAI_API_KEY"
# The client fills these in from the environment. They go only where OpenAI's key does.
_NO_ACCOUNT: Any = {"OpenAI-Organization": openai.Omit(), "OpenAI-Project": openai.Omit()}


def _key_variable(spec: ModelSpec) -> str | None:
    own = (spec.base_url or OPENAI_URL).rstrip("/") == OPENAI_URL
    return spec.api_key_env or (_OPENAI_KEY if own else None)


def api_key(spec: ModelSpec) -> SecretStr | None:
    """The key that the user named. OPENAI_API_KEY goes unasked to OpenAI alone."""
    gateway = os.environ.get("OPENAI_BASE_URL", "").rstrip("/") not in ("", OPENAI_URL)
    if gateway and not spec.base_url:
        raise InputError(
            f"OPENAI_BASE_URL is set, but {spec.name} would be asked at OpenAI. Say where it is: "
            f"add ,base_url=$OPENAI_BASE_URL,api_key_env={_OPENAI_KEY} to the model."
        )
    if (variable := _key_variable(spec)) is None:
        return None
    if not (key := os.environ.get(variable, "").strip()):
        # What is not in capitals may be the key itself, put there by mistake.
        shown = variable if variable.isupper() else "the variable named by api_key_env"
        hint = "" if spec.api_key_env else ", or add base_url=... for another server"
        raise InputError(f"Model {spec.name} needs an API key: set {shown}{hint}.")
    return SecretStr(key)


@dataclass
class _Batch:
    permit: Permit | None
    failure: RaydistError | None = None
    """After one, no other request is sent."""
    refusals: dict[Answer, str] = field(default_factory=dict)
    """The server's words for each kind of blank."""
    sent: dict[int, float] = field(default_factory=dict)
    """When each request that is under way was, by its `id`."""


class OpenAiEngine(Engine):
    find_key = staticmethod(api_key)

    def __init__(
        self, model: Model, key: SecretStr | None = None, *, gpus: float = 0, threads: int = 1
    ) -> None:
        self._model, self._key = model, key
        self._url = model.spec.base_url or OPENAI_URL
        unproxied = {f"all://{urlsplit(self._url).netloc}": None} if is_loopback(self._url) else {}
        # The client insists on a key, and would otherwise take OpenAI's from the environment.
        self._client = openai.AsyncOpenAI(
            base_url=self._url,
            api_key=key.get_secret_value() if key else "none",
            max_retries=0,
            timeout=openai.Timeout(None, connect=_SECONDS_TO_CONNECT),
            http_client=openai.DefaultAsyncHttpxClient(mounts=unproxied),
            default_headers=None if _key_variable(model.spec) == _OPENAI_KEY else _NO_ACCOUNT,
        )
        self._pace, self._dialect = Pace(model.spec.concurrency), Dialect(model.spec.name)
        self._patience, self._in_hand = Patience(model.spec.timeout), 0

    async def check(self, permit: Permit | None = None) -> int:
        """Raise if the endpoint is dead or lacks the model. Returns the generations that took."""
        name = self._model.spec.name
        try:
            listing = await self._client.with_options(timeout=15).models.list()
            served = [str(entry.id) for entry in listing.data]
        except openai.APIConnectionError as error:
            raise self._unreachable(error) from None
        except (openai.APIError, AttributeError, TypeError, ValueError):
            served = []  # Not every server lists its models, nor may every key ask it to.
        if name in served:
            return 0
        # Some servers accept names that they don't list, so only a call can tell.
        try:
            seconds = max(_SECONDS_TO_CHECK, self._model.spec.timeout or 0)
            (outcome,) = await asyncio.wait_for(self.generate([_PROBE], permit), seconds)
        except TimeoutError:
            raise RunError(f"{self._who} gave no reply in {seconds:.0f} s.") from None
        if isinstance(outcome, InputError) and served:
            raise InputError(f"{outcome} {suggest(name, served)}")
        if isinstance(outcome, RaydistError):
            raise outcome
        return 1

    async def close(self) -> None:
        await self._client.close()

    async def generate(
        self, requests: Sequence[Request], permit: Permit | None = None
    ) -> list[Outcome]:
        found: dict[int, Outcome] = {}
        async for update in self.stream(requests, permit):
            found |= update.outcomes
        return [found[at] for at in range(len(requests))]

    async def stream(
        self, requests: Sequence[Request], permit: Permit | None = None
    ) -> AsyncIterator[Update[int]]:
        """Each try asks `permit` for itself, since retries are calls too."""
        batch, doubtful, any_text = _Batch(permit), dict[int, Outcome](), False

        async def attempt(request: Request) -> Outcome:
            self._in_hand += 1
            try:
                return await self._ask(request, batch)
            except RaydistError as error:
                return error
            finally:
                self._in_hand -= 1

        tasks = {asyncio.create_task(attempt(request)): at for at, request in enumerate(requests)}
        try:
            while tasks:
                await asyncio.wait(tasks, timeout=_HEARTBEAT, return_when=asyncio.FIRST_COMPLETED)
                await self._gather(tasks)
                come = {tasks.pop(task): task.result() for task in [*tasks] if task.done()}
                doubtful |= {at: come.pop(at) for at in [*come] if come[at] in _DOUBTFUL}
                any_text |= any(getattr(outcome, "text", "") for outcome in come.values())
                waits = (monotonic() - since for since in batch.sent.values())
                late = [seconds for seconds in waits if seconds > _LATE]
                yield Update(come, late, self._pace.pause or self._patience.outage)
        finally:
            for task in tasks:
                task.cancel()
        if doubtful:
            doubted = not any_text or _REJECTED in doubtful.values()
            failure = await self._rejects_everything(requests[0], permit) if doubted else None
            yield Update({at: failure or outcome for at, outcome in doubtful.items()})

    async def _gather(self, tasks: Collection[asyncio.Task[Outcome]]) -> None:
        """Wait for more replies, since an update costs more than a call. Longer behind a queue."""
        until = monotonic() + _HEARTBEAT
        await asyncio.wait(tasks, timeout=_GATHERING)
        while self._in_hand > 3 * self._model.spec.concurrency and monotonic() < until:
            if not (await asyncio.wait(tasks, timeout=_HEARTBEAT / 4))[1]:
                return

    async def _rejects_everything(
        self, like: Request, permit: Permit | None
    ) -> RaydistError | None:
        """The error to stop with, if even a harmless question is rejected.

        A rejection is stored as its question's outcome, so it must be that question's fault.
        """
        try:
            reply = await self._ask(replace(like, question=_HARMLESS), batch := _Batch(permit))
        except RaydistError as error:
            return error
        if reply not in _DOUBTFUL:
            return None
        lower = " Lower --max-tokens, or a writer's --writer-max-tokens."
        fix = lower if reply == _TOO_LONG else ""
        return InputError(f"{self._who} rejects any request: {batch.refusals[reply]}.{fix}")

    async def _ask(self, request: Request, batch: _Batch) -> Answer:
        """Ask, with retries. A request keeps its turn between tries, unless rate-limited."""
        tries, patience = Tries(), self._patience
        while True:
            async with self._pace.turn() as began:
                try:
                    while isinstance(outcome := await self._try(request, batch, tries), Retry):
                        wait = patience.failed(tries, outcome)
                        if outcome.fault is Fault.RATE_LIMIT:
                            self._pace.limited(began, wait)
                            break
                        await (asyncio.sleep if outcome.wait else patience.rest)(wait)
                        if patience.doubts(tries, outcome.fault) and await self._is_up(batch):
                            patience.blame(tries)
                except RaydistError as error:
                    batch.failure = batch.failure or error
                    raise
                if isinstance(outcome, Answer):
                    self._pace.succeeded()
                    return outcome

    async def _is_up(self, batch: _Batch) -> bool:
        return isinstance(await self._try(_PROBE, batch, Tries()), Answer)

    async def _try(self, request: Request, batch: _Batch, tries: Tries) -> Answer | Retry:
        seconds = self._patience.timeout(request.sampling.max_tokens, tries)
        batch.sent[id(tries)] = tries.sent = monotonic()
        try:
            outcome = await asyncio.wait_for(self._call(request, batch), seconds)
        except TimeoutError:
            reason = f"no reply in {seconds:g} s"
            failure = RunError(
                f"{self._who} gives {reason}. If it is that slow, raise timeout=. "
                f"The question was {gist(request.question.in_brief, 60)!r}."
            )
            return Retry(failure, reason, Fault.SILENCE)
        finally:
            del batch.sent[id(tries)]
        if isinstance(outcome, Answer):
            self._patience.answered(monotonic() - tries.sent)
        return outcome

    async def _call(self, request: Request, batch: _Batch) -> Answer | Retry:
        if batch.failure:
            raise batch.failure
        if batch.permit and not await batch.permit(1):
            raise RunError(NO_CALLS_LEFT)
        body, dropped, lacking = self._dialect.body(request)
        try:
            answer = answer_of(await self._client.chat.completions.create(**body))
            self._dialect.succeeded(body)
            return replace(answer, dropped=tuple(dropped), not_taken=tuple(lacking))
        except openai.APIStatusError as error:
            said, rejected = complaint(error.body), blank_for(error) == _REJECTED
            if error.status_code in (400, 422) and self._dialect.learn(body, error.param, said):
                return await self._call(request, batch)
            # Some servers answer what they can't do with a 404, or as if they had failed.
            if rejected or (error.status_code in (404, 500, 501) and is_refusal(said)):
                if self._dialect.learn_part(body, error.param, said):
                    return await self._call(request, batch)
                if blank := refused_attachment(request, said):
                    return blank
            if refused := self._refusal(error):
                batch.refusals[refused] = self._reason(error)
                return refused
            wait = retry_after(error)
            what = (
                f"asks to wait {wait:.0f} s" if wait and wait > LONGEST_OUTAGE else "keeps failing"
            )
            failure = RunError(f"{self._who} {what}: {self._reason(error)}.")
            fault = Fault.RATE_LIMIT if error.status_code == 429 else Fault.ERROR
            return Retry(failure, f"HTTP {error.status_code}", fault, wait)
        except openai.APIConnectionError as error:
            return Retry(self._unreachable(error), "no connection")
        except (AttributeError, IndexError, TypeError, ValueError, openai.APIError):
            failure = RunError(f"{self._who} sends no chat completions. Check base_url.")
            return Retry(failure, "no chat completion")

    def _refusal(self, error: openai.APIStatusError) -> Answer | None:
        """This question's outcome; None if it is worth another try; raises if the run must stop."""
        status, reason = error.status_code, self._reason(error)
        if is_spent_quota(error):
            raise RunError(f"The quota for {self._who} is spent ({reason}). Raise it.")
        if status in (408, 409, 429) or status >= 500:
            return None
        if blank := blank_for(error):
            return blank
        if status in (401, 403):
            raise InputError(
                f"{self._who} refused the API key ({reason}). Name its variable in api_key_env."
            )
        raise InputError(f"{self._who} was not found ({reason}). Check the name and base_url.")

    @property
    def _who(self) -> str:
        return f"{self._model.spec.name} at {self._url}"

    def _unreachable(self, error: Exception) -> RunError:
        cause = self._redact(str(error.__cause__ or "") or str(error))
        return RunError(f"Can't reach {self._who} ({cause}). Start the server, or fix base_url.")

    def _reason(self, error: openai.APIStatusError) -> str:
        body = error.body
        if isinstance(body, dict):
            body = body.get("message") or body.get("detail") or body
        return f"HTTP {error.status_code}: {self._redact(str(body or 'no reason given'))}"

    def _redact(self, text: str) -> str:
        """An error's text without the API key, which servers quote back."""
        return gist(text.replace(self._key.get_secret_value(), "[key]") if self._key else text, 160)
