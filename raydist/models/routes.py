"""Sending a request through the one of an endpoint's two APIs that takes it."""

from collections.abc import Mapping
from typing import Any

import openai

from raydist.dialogue import Answer
from raydist.models.complaints import asks_for_responses
from raydist.models.completions import answer_of_completion, answer_of_response, reply_in
from raydist.models.dialect import Dialect
from raydist.models.request import Request
from raydist.models.responses import for_responses
from raydist.models.spec import ModelSpec


class Routes:
    """Chat completions, unless the model has `api=responses` or its endpoint asks for that API.

    An endpoint may ask for it only with tools. Requests with and without them therefore change
    over apart, so that a request's API never depends on which reply came first.
    """

    def __init__(self, spec: ModelSpec, client: openai.AsyncOpenAI) -> None:
        self._api, self._client, self._moved = spec.api, client, set[bool]()
        self._chat = Dialect(spec.name, spec.body, is_responses=False)
        self._responses = Dialect(spec.name, spec.body, is_responses=True)
        if not spec.api or spec.is_at_openai:
            self._responses.leave_out("seed")  # Only vLLM's and llama.cpp's take one.

    def dialect(self, request: Request) -> Dialect:
        has_moved = self._api == "responses" or _has_tools(request) in self._moved
        return self._responses if has_moved else self._chat

    def follow(self, request: Request, tried: Dialect, said: str) -> bool:
        """Whether an error has sent the request to the Responses API."""
        if is_sent_on := not (self._api or tried.is_responses) and asks_for_responses(said):
            self._moved.add(_has_tools(request))
        return is_sent_on

    async def send(self, request: Request, dialect: Dialect, body: Mapping[str, Any]) -> Answer:
        whole = {**body, **dialect.own(request)}
        if dialect.is_responses:
            whole = for_responses(whole)
            reply = await self._client.responses.with_raw_response.create(
                model=whole.pop("model"), input=whole.pop("input"), extra_body=whole
            )
            return answer_of_response(reply_in(reply.http_response), request.sampling.max_tokens)
        completion = await self._client.chat.completions.with_raw_response.create(
            model=whole.pop("model"), messages=whole.pop("messages"), extra_body=whole
        )
        return answer_of_completion(reply_in(completion.http_response))


def _has_tools(request: Request) -> bool:
    return bool(request.question.option("tools"))
