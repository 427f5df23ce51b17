"""The answer in an endpoint's reply. No server is trusted to have any field right."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import openai

from raydist.dialogue import FAILED, Answer
from raydist.models.engine import final_answer
from raydist.readers.replies import choice_in, parts_of, response_in
from raydist.readers.usage import usage_in, with_usage

_STATUSES = {
    429: r"rate.?limit|too.many.requests|resource.exhausted|quota",
    401: r"api.?key|authenticat|unauthori[sz]ed|permission",
    404: r"not.?found",
    400: r"invalid|bad.?request|context.?length|content.?(filter|policy)|unsupported",
}
"""For an error that has a word for its code."""


class BrokenOffError(Exception):
    """The server ended a reply that the model had not."""


def reply_in(response: Any) -> Mapping[str, Any]:
    """An error that came inside a success is raised, as if its code had been the HTTP status."""
    reply: Mapping[str, Any] = response.json()
    if not (error := reply.get("error") or (reply.get("choices") or [{}])[0].get("error")):
        return reply
    fields = error if isinstance(error, dict) else {}
    codes = " ".join(str(fields.get(key)) for key in ("code", "status", "type"))
    named = (status for status, words in _STATUSES.items() if re.search(words, codes, re.I))
    number = re.search(r"\b[45]\d\d\b", codes)
    response.status_code = int(number[0]) if number else next(named, 502)
    raise openai.APIStatusError(str(error), response=response, body=error)


def answer_of_completion(completion: Mapping[str, Any]) -> Answer:
    answer = choice_in(choice := completion["choices"][0])
    if answer.unanswered == FAILED.unanswered:
        raise BrokenOffError(choice.get("finish_reason"))
    if not ((message := choice.get("message") or {}) or answer.unanswered or answer.cut_off):
        raise ValueError("it has no message")
    parts = [part for part in parts_of(message.get("content")) if part["type"] == "thinking"]
    reasoning = message.get("reasoning_content") or message.get("reasoning") or parts or ""
    return _counted(answer, completion, str(reasoning))


def answer_of_response(response: Mapping[str, Any], limit: int) -> Answer:
    """llama.cpp calls a Response complete though it has reached its `limit` of tokens."""
    if (answer := response_in(response)).unanswered == FAILED.unanswered:
        raise BrokenOffError(response.get("status"))
    thoughts = [item for item in response["output"] if item.get("type") == "reasoning"]
    reasoning = "".join(part["text"] for item in thoughts for part in item.get("content") or ())
    answer = replace(answer, cut_off=answer.cut_off or answer.tokens >= limit)
    return _counted(answer, response, reasoning)


def _counted(whole: Answer, reply: Mapping[str, Any], reasoning: str) -> Answer:
    """The answer without its reasoning, and with its usage."""
    usage = reply.get("usage") or {}
    answer = with_usage(final_answer(whole), reply.get("model"), **usage_in(usage))
    # Some APIs count reasoning in the total alone. Others show it, and do not count it.
    beyond = int(usage.get("total_tokens") or 0) - answer.prompt_tokens - answer.tokens
    unseen = max(0, beyond) if answer.prompt_tokens else 0
    written = len(reasoning) + len(whole.text.strip())
    by_share = round(answer.tokens * (1 - len(answer.text) / written)) if written else 0
    return replace(
        answer,
        tokens=answer.tokens + unseen,
        reasoning_tokens=answer.reasoning_tokens or unseen or by_share,
    )
