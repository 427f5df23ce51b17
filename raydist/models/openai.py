"""The `openai` engine: any endpoint with OpenAI's chat completions."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

import openai
from pydantic import SecretStr

from raydist.errors import InputError, RaydistError, RunError, gist, suggest
from raydist.models.engine import Outcome, Reply, Request, Sampling, final_answer
from raydist.models.model import Model
from raydist.models.spec import ModelSpec

OPENAI_URL = "https://api.openai.com/v1"
_HARMLESS = "Say OK."
_ATTEMPTS = 6
_RATE_LIMIT_ATTEMPTS = 10
_LONGEST_WAIT = 120.0
_FILTERED = re.compile(r"content.?(filter|policy|management)|moderation|safety|flagged", re.I)
_TOO_LONG = re.compile(r"context.?(length|size|window)|prompt is too long|too many tokens", re.I)
_QUOTA = re.compile(
    r"insufficient.(quota|credit|balance)|exceeded your current quota|credit balance", re.I
)


def api_key(spec: ModelSpec) -> SecretStr | None:
    """The key that the user named. OPENAI_API_KEY goes unasked to OpenAI alone."""
    own = (spec.base_url or OPENAI_URL).rstrip("/") == OPENAI_URL
    variable = spec.api_key_env or ("OPENAI_API_KEY" if own else None)
    if variable is None:
        return None
    if not (key := os.environ.get(variable, "").strip()):
        # What is not in capitals may be the key itself, put there by mistake.
        shown = variable if variable.isupper() else "the variable named by api_key_env"
        hint = "" if spec.api_key_env else ", or add base_url=... for another server"
        raise InputError(f"Model {spec.name} needs an API key: set {shown}{hint}.")
    return SecretStr(key)


class OpenAiEngine:
    def __init__(self, model: Model, key: SecretStr | None) -> None:
        self._model, self._key = model, key
        self._url = model.spec.base_url or OPENAI_URL
        # The client insists on a key, and would otherwise take OpenAI's from the environment.
        self._client = openai.AsyncOpenAI(
            base_url=self._url, api_key=key.get_secret_value() if key else "none", max_retries=0
        )
        self._slots = asyncio.Semaphore(model.spec.concurrency)

    async def check(self) -> int:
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
            request = Request(_HARMLESS, 0, Sampling(1.0, 1.0, 16))
            (outcome,) = await asyncio.wait_for(self.generate([request]), _LONGEST_WAIT)
        except TimeoutError:
            raise RunError(f"{self._who} gave no reply in {_LONGEST_WAIT:.0f} s.") from None
        if isinstance(outcome, InputError) and served:
            raise InputError(f"{outcome} {suggest(name, served)}")
        if isinstance(outcome, RaydistError):
            raise outcome
        return 1

    async def close(self) -> None:
        await self._client.close()

    async def generate(self, requests: Sequence[Request]) -> list[Outcome]:
        failures: list[RaydistError] = []
        rejections: list[str] = []

        async def attempt(request: Request) -> Outcome:
            async with self._slots:
                try:
                    return failures[0] if failures else await self._ask(request, rejections)
                except RaydistError as error:
                    failures.append(error)
                    return error

        outcomes = await asyncio.gather(*map(attempt, requests))
        if rejections and (failure := await self._rejects_everything(requests[0])):
            return [failure if o == Reply(unanswered="rejected") else o for o in outcomes]
        return outcomes

    async def _rejects_everything(self, like: Request) -> RaydistError | None:
        """A rejection is stored as its question's outcome, so first make sure that it is one."""
        reasons: list[str] = []
        try:
            await self._ask(replace(like, prompt=_HARMLESS), reasons)
        except RaydistError as error:
            return error
        return InputError(f"{self._who} rejects any request: {reasons[0]}.") if reasons else None

    async def _ask(self, request: Request, rejections: list[str]) -> Reply:
        tries = 0
        while True:
            tries += 1
            wait, allowed = min(30.0, 0.25 * 2**tries), _ATTEMPTS
            try:
                reply = _read(await self._client.chat.completions.create(**self._body(request)))
            except openai.APIStatusError as error:
                if refused := self._refusal(error):
                    if refused.unanswered == "rejected":
                        rejections.append(self._reason(error))
                    return refused
                failure = RunError(f"{self._who} keeps failing: {self._reason(error)}.")
                wait = _retry_after(error) or wait
                allowed = _RATE_LIMIT_ATTEMPTS if error.status_code == 429 else allowed
            except openai.APIConnectionError as error:
                failure = self._unreachable(error)
            except (AttributeError, IndexError, TypeError, ValueError, openai.APIError):
                failure = RunError(f"{self._who} sends no chat completions. Check base_url.")
            else:
                return reply
            if tries >= allowed or wait > _LONGEST_WAIT:
                raise failure
            await asyncio.sleep(wait)

    def _body(self, request: Request) -> dict[str, Any]:
        system = [{"role": "system", "content": request.system}] if request.system else []
        sampling = request.sampling
        return {
            "model": self._model.spec.name,
            "messages": [*system, {"role": "user", "content": request.prompt}],
            "temperature": sampling.temperature,
            "top_p": sampling.top_p if sampling.top_p < 1 else openai.omit,
            "max_tokens": sampling.max_tokens,
            "seed": request.seed % 2**31,
        }

    def _refusal(self, error: openai.APIStatusError) -> Reply | None:
        """This question's outcome; None if it is worth another try; raises if the run must stop."""
        status, body, reason = error.status_code, str(error.body), self._reason(error)
        if status == 402 or _QUOTA.search(body):
            raise RunError(f"The quota for {self._who} is spent ({reason}). Raise it.")
        if status in (408, 409, 429) or status >= 500:
            return None
        if status in (400, 403, 422) and _FILTERED.search(body):
            return Reply(unanswered="filtered")
        if status == 413 or _TOO_LONG.search(body):
            return Reply(unanswered="prompt_too_long")
        if status in (401, 403):
            raise InputError(
                f"{self._who} refused the API key ({reason}). Name its variable in api_key_env."
            )
        if status in (400, 422):
            return Reply(unanswered="rejected")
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
        """Servers quote the key back in their errors."""
        return gist(text.replace(self._key.get_secret_value(), "[key]") if self._key else text, 160)


def _read(completion: Any) -> Reply:
    """The client does not validate a 200, so any field may be missing or of another type."""
    choice = completion.choices[0]
    if choice.finish_reason == "content_filter":
        return Reply(unanswered="filtered")
    content = choice.message.content
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
    refused = not content and getattr(choice.message, "refusal", None)
    return final_answer(
        Reply(
            text=content or "",
            unanswered="refused" if refused else None,
            cut_off=choice.finish_reason == "length",
            prompt_tokens=getattr(completion.usage, "prompt_tokens", None) or 0,
            tokens=getattr(completion.usage, "completion_tokens", None) or 0,
        )
    )


def _retry_after(error: openai.APIStatusError) -> float | None:
    """The header is a number of seconds, or a date."""
    header = error.response.headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d*)?", header):
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time())
    except ValueError:
        return None
