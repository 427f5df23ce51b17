"""The `openai` engine: any endpoint with OpenAI's chat completions, or its Responses API."""

import asyncio
import re
from collections.abc import AsyncIterator, Collection, Coroutine, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

import openai

from raydist.dialogue import REJECTED, Answer
from raydist.errors import InputError, RaydistError, RunError, gist, suggest
from raydist.models import complaints
from raydist.models.access import client_for, find_secrets, redacted
from raydist.models.completions import BrokenOffError
from raydist.models.dialect import Dialect, refused_attachment
from raydist.models.engine import NO_CALLS_LEFT, Engine, Outcome, Permit, Secrets, Update
from raydist.models.model import Model
from raydist.models.pace import Pace
from raydist.models.patience import LONGEST_OUTAGE, Fault, Patience, Retry, Tries
from raydist.models.probing import HARMLESS
from raydist.models.request import Request, Sampling
from raydist.models.routes import Routes
from raydist.models.spec import OPENAI_URL

_PROBE = Request(HARMLESS, 0, Sampling(1.0, 1.0, 16))
_SECONDS_TO_PROBE = 120.0
_HEARTBEAT, _GATHERING, _LATE = 1.0, 0.02, 5.0  # Seconds.
_TOO_LONG = "prompt_too_long"
_DOUBTFUL = (REJECTED, _TOO_LONG)
_AZURE = re.compile(r"/openai/deployments/|\.azure\.(?:com|us|cn)(?:/openai)?/?$")


@dataclass
class _Batch:
    permit: Permit | None
    halted: asyncio.Future[None]
    failure: RaydistError | None = None
    """After one, no other request is sent."""
    sent: dict[int, float] = field(default_factory=dict)
    """When each request that is under way was, by its `id`."""

    async def wait(self, pause: Coroutine[None, None, None]) -> None:
        """Sit out a pause between tries, unless the run is halted first."""
        task = asyncio.create_task(pause)
        try:
            await asyncio.wait([task, self.halted], return_when=asyncio.FIRST_COMPLETED)
        finally:
            task.cancel()
        if self.halted.done():
            raise RunError("The run was halted.")


class OpenAiEngine(Engine):
    find_secrets = staticmethod(find_secrets)

    def __init__(
        self, model: Model, secrets: Secrets | None = None, *, gpus: float = 0, threads: int = 1
    ) -> None:
        self._model, self._secrets, spec = model, secrets or Secrets(), model.spec
        self._url, self._client = spec.base_url or OPENAI_URL, client_for(spec, self._secrets)
        self._pace, self._routes = Pace(spec.concurrency), Routes(spec, self._client)
        self._patience, self._in_hand = Patience(spec.timeout), 0
        self._listed: list[str] = []
        self._last_failure: RunError | None = None

    async def reach(self) -> None:
        try:
            listing = await self._client.with_options(timeout=15).models.list()
            self._listed = [str(entry.id) for entry in listing.data]
        except openai.APIConnectionError as error:
            raise self._unreachable(error) from None
        except (openai.APIError, AttributeError, TypeError, ValueError):
            pass  # Not every server lists its models, nor may every key ask it to.

    async def probe(self, request: Request, permit: Permit | None = None) -> Answer:
        name, usual = self._model.spec.name, self._patience.timeout(request.sampling.max_tokens)
        seconds = max(_SECONDS_TO_PROBE, usual)
        try:
            return await asyncio.wait_for(super().probe(request, permit), seconds)
        except TimeoutError:
            slow = (
                f"{self._who} gave no reply in {seconds:.0f} s. If it is that slow, raise timeout=."
            )
            raise (self._last_failure if self._pace.pause else None) or RunError(slow) from None
        except InputError as error:
            if not self._listed or name in self._listed:
                raise
            raise InputError(f"{error} {suggest(name, self._listed)}") from None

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
        self,
        requests: Sequence[Request],
        permit: Permit | None = None,
        halted: asyncio.Future[None] | None = None,
    ) -> AsyncIterator[Update[int]]:
        """Each try asks `permit` for itself, since retries are calls too."""
        batch = _Batch(permit, halted or asyncio.Future())
        doubtful, any_text = dict[int, Outcome](), False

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
                doubtful |= {at: come.pop(at) for at in [*come] if _blank(come[at]) in _DOUBTFUL}
                any_text |= any(getattr(outcome, "text", "") for outcome in come.values())
                waits = (monotonic() - since for since in batch.sent.values())
                late = [seconds for seconds in waits if seconds > _LATE]
                yield Update(come, late, self._pace.pause or self._patience.outage)
        finally:
            for task in tasks:
                task.cancel()
        if doubtful:
            doubted = not any_text or REJECTED in map(_blank, doubtful.values())
            failure = await self._rejects_everything(requests[0], batch) if doubted else None
            yield Update({at: failure or outcome for at, outcome in doubtful.items()})

    async def _gather(self, tasks: Collection[asyncio.Task[Outcome]]) -> None:
        """Wait for more replies, since an update costs more than a call.

        Behind a queue that may take longer, but a kill must not lose many that were paid for.
        """
        until, most = monotonic() + _HEARTBEAT, self._model.spec.concurrency
        _, left = await asyncio.wait(tasks, timeout=_GATHERING)
        while left and len(tasks) - len(left) < most and self._in_hand > 3 * most:
            if (seconds := until - monotonic()) <= 0:
                return
            _, left = await asyncio.wait(left, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    async def _rejects_everything(self, like: Request, beside: _Batch) -> RaydistError | None:
        """The error to stop with, if even a harmless question is rejected.

        A rejection is stored as its question's outcome, so it must be that question's fault.
        """
        batch = _Batch(beside.permit, beside.halted)
        try:
            reply = await self._ask(replace(like, question=HARMLESS), batch)
        except RaydistError as error:
            return error
        if reply.unanswered not in _DOUBTFUL:
            return None
        lower = " Lower --max-tokens, or a writer's --writer-max-tokens."
        sent = self._routes.dialect(like).own(like)
        own = f" It is also sent {', '.join(sent)}." if sent else ""
        fix = lower if reply.unanswered == _TOO_LONG else own
        return InputError(f"{self._who} rejects any request: {reply.complaint}.{fix}")

    async def _ask(self, request: Request, batch: _Batch) -> Answer:
        """Ask, with retries. A request keeps its turn between tries, unless rate-limited."""
        tries, patience = Tries(), self._patience
        while True:
            async with self._pace.turn(batch.wait) as began:
                try:
                    while isinstance(outcome := await self._try(request, batch, tries), Retry):
                        self._last_failure = outcome.failure
                        wait = patience.failed(tries, outcome)
                        if outcome.fault is Fault.RATE_LIMIT:
                            self._pace.limited(began, wait)
                            break
                        await batch.wait((asyncio.sleep if outcome.wait else patience.rest)(wait))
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
        seconds = self._patience.timeout(request.sampling.max_tokens, tries.strikes)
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
        if not isinstance(outcome, Answer):
            return outcome
        self._patience.answered(latency := monotonic() - tries.sent)
        return replace(outcome, latency=latency, retries=tries.count)

    async def _call(self, request: Request, batch: _Batch) -> Answer | Retry:
        if batch.failure:
            raise batch.failure
        if batch.permit and not await batch.permit(1):
            raise RunError(NO_CALLS_LEFT)
        body, dropped = (dialect := self._routes.dialect(request)).body(request)
        try:
            answer = await self._routes.send(request, dialect, body)
        except openai.APIStatusError as error:
            return self._outcome(error, request, dialect, body) or await self._call(request, batch)
        except openai.APIConnectionError as error:
            return Retry(self._unreachable(error), "no connection")
        except BrokenOffError as error:
            failure = RunError(f"{self._who} keeps breaking off its replies ({error}).")
            return Retry(failure, "a reply that was broken off")
        except (AttributeError, LookupError, TypeError, ValueError, openai.APIError):
            kind = "Response" if dialect.is_responses else "chat completion"
            return Retry(RunError(f"{self._who} sends no {kind}s. Check base_url."), f"no {kind}")
        dialect.succeeded(body)
        return replace(answer, dropped=tuple(dropped))

    def _outcome(
        self, error: openai.APIStatusError, request: Request, dialect: Dialect, sent: dict[str, Any]
    ) -> Answer | Retry | None:
        """What follows from an error. None if the request can now be sent in a form that fits."""
        status, reason = error.status_code, self._reason(error)
        said, blank = complaints.complaint(error.body), complaints.blank_for(error)
        if status in (400, 404, 422) and self._routes.follow(request, dialect, said):
            return None
        # Some servers answer what they can't do with a 404, or as if they had failed.
        is_lacking = status in (404, 500, 501) and complaints.lacks_a_feature(said)
        if is_lacking or status in (400, 422):
            if own := dialect.refused_own(request, error.param, said):
                raise InputError(f"{self._who} refuses {own} ({reason}). Correct it or remove it.")
            if dialect.learn(request, sent, error.param, said):
                return None
        if is_lacking or _blank(blank) == REJECTED:
            if option := dialect.refused_option(sent, error.param, said):
                raise InputError(
                    f"{self._who} refuses the {option} of the question "
                    f"{gist(request.question.text, 60)!r} ({reason}). Mend the server, name a "
                    f"model that takes them, or remove the {option} from the questions."
                )
            if unsupported := refused_attachment(request, said):
                return unsupported
        if refused := self._refusal(error, reason, blank):
            return replace(refused, complaint=reason)
        wait = complaints.retry_after(error)
        what = f"asks to wait {wait:.0f} s" if wait and wait > LONGEST_OUTAGE else "keeps failing"
        fault = Fault.RATE_LIMIT if status == 429 else Fault.ERROR
        return Retry(RunError(f"{self._who} {what}: {reason}."), f"HTTP {status}", fault, wait)

    def _refusal(
        self, error: openai.APIStatusError, reason: str, blank: Answer | None
    ) -> Answer | None:
        """This question's outcome; None if it is worth another try; raises if the run must stop."""
        status = error.status_code
        if complaints.is_spent_quota(error):
            raise RunError(f"The quota for {self._who} is spent ({reason}). Raise it.")
        if status in (408, 409, 429) or status >= 500:
            return None
        is_azure = _AZURE.search(self._url) and "?" not in self._url
        if re.search("(?i)api.version", reason) or (status == 404 and is_azure):
            raise InputError(
                f"{self._who} lacks the api-version that Azure wants ({reason}). Use "
                "base_url=https://RESOURCE.openai.azure.com/openai/v1, which needs none, or end "
                "base_url with /openai/deployments/NAME?api-version=2024-10-21."
            )
        if blank:
            return blank
        if status in (401, 403) and self._patience.has_answered:
            raise InputError(
                f"{self._who} has stopped taking the API key ({reason}). Put a valid one in its "
                "place, and run the same command again: the answers so far are kept."
            )
        if status in (401, 403):
            raise InputError(
                f"{self._who} refused the API key ({reason}). Name its variable in api_key_env, "
                "or for a gateway's own header, in headers."
            )
        if error.request.url.path.endswith("/responses"):
            raise InputError(
                f"{self._who} was not found through the Responses API ({reason}). Check the name "
                "and base_url, or add api=chat to see what chat completions say."
            )
        raise InputError(f"{self._who} was not found ({reason}). Check the name and base_url.")

    @property
    def _who(self) -> str:
        return f"{self._model.spec.name} at {self._url}"

    def _unreachable(self, error: Exception) -> RunError:
        cause = self._redact(str(error.__cause__ or "") or str(error))
        return RunError(f"Can't reach {self._who} ({cause}). Start the server, or fix base_url.")

    def _reason(self, error: openai.APIStatusError) -> str:
        return f"HTTP {error.status_code}: {self._redact(complaints.words_of(error.body))}"

    def _redact(self, text: str) -> str:
        return gist(redacted(text, self._secrets, self._model.spec))


def _blank(outcome: Outcome | None) -> str | None:
    return outcome.unanswered if isinstance(outcome, Answer) else None
