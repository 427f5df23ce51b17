"""What an OpenAI-compatible endpoint's replies and errors mean."""

import re
from collections.abc import Mapping
from dataclasses import replace
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

import openai

from raydist.dialogue import Answer
from raydist.models.engine import final_answer
from raydist.readers.replies import choice_in, parts_of

_FILTERED = re.compile(r"content.?(filter|policy|management)|moderation|safety|flagged", re.I)
_TOO_LONG = re.compile(r"context.?(length|size|window)|prompt is too long|too many tokens", re.I)
_PASSING = re.compile(r"PerMinute|retry in [\d.]+s", re.I)  # Gemini words these as a quota.
_FOR_GOOD = re.compile(r"PerDay|limit: 0\b")
_OUT_OF_TOKENS = re.compile("max_tokens or model output limit was reached")
_QUOTA = re.compile(
    r"insufficient.(quota|credit|balance)|exceeded your current quota|credit balance"
    r"|reached your specified API usage",
    re.I,
)
_STATUSES = {
    429: r"rate.?limit|too.many.requests|resource.exhausted|quota",
    401: r"api.?key|authenticat|unauthori[sz]ed|permission",
    404: r"not.?found",
    400: r"invalid|bad.?request|context.?length|content.?(filter|policy)|unsupported",
}
"""For an error that has a word for its code."""


class BrokenOffError(Exception):
    """The server ended a reply that the model had not."""


def is_spent_quota(error: openai.APIStatusError) -> bool:
    body = str(error.body)
    passing = _PASSING.search(body) and not _FOR_GOOD.search(body)
    return error.status_code == 402 or bool(_QUOTA.search(body) and not passing)


def blank_for(error: openai.APIStatusError) -> Answer | None:
    """The blank answer that an error stands for, if the error is about its question alone."""
    status, body = error.status_code, str(error.body)
    if status in (400, 403, 422) and _FILTERED.search(body):
        return Answer(unanswered="filtered")
    if _OUT_OF_TOKENS.search(body):
        return Answer(unanswered="out_of_tokens", cut_off=True)
    if status == 413 or _TOO_LONG.search(body):
        return Answer(unanswered="prompt_too_long")
    return Answer(unanswered="rejected") if status in (400, 422) else None


def completion_in(response: Any) -> Mapping[str, Any]:
    """An error that came inside a success is raised, as if its code had been the HTTP status."""
    completion: Mapping[str, Any] = response.json()
    if not (
        error := completion.get("error") or (completion.get("choices") or [{}])[0].get("error")
    ):
        return completion
    fields = error if isinstance(error, dict) else {}
    codes = " ".join(str(fields.get(key)) for key in ("code", "status", "type"))
    named = (status for status, words in _STATUSES.items() if re.search(words, codes, re.I))
    number = re.search(r"\b[45]\d\d\b", codes)
    response.status_code = int(number[0]) if number else next(named, 502)
    raise openai.APIStatusError(str(error), response=response, body=error)


def answer_of(completion: Mapping[str, Any]) -> Answer:
    """The answer in a completion. No server is trusted to have any field right."""
    answer = choice_in(choice := completion["choices"][0])
    if answer.unanswered == "error":
        raise BrokenOffError(choice.get("finish_reason"))
    if not (choice.get("message") or answer.unanswered or answer.cut_off):
        raise ValueError("it has no message")
    final, usage = final_answer(answer), completion.get("usage") or {}
    prompt, tokens = (int(usage.get(f"{kind}_tokens") or 0) for kind in ("prompt", "completion"))
    # Some APIs count reasoning in the total alone.
    unseen = max(0, int(usage.get("total_tokens") or 0) - prompt - tokens) if prompt else 0
    stated = (usage.get("completion_tokens_details") or usage).get("reasoning_tokens") or unseen
    return replace(
        final,
        prompt_tokens=prompt,
        tokens=tokens + unseen,
        reasoning_tokens=int(stated) or round(tokens * _share_reasoned(choice, answer, final)),
        version=str(completion.get("model") or ""),
        cost=cost if isinstance(cost := usage.get("cost"), int | float) else None,
    )


def _share_reasoned(choice: Mapping[str, Any], whole: Answer, final: Answer) -> float:
    """By characters, for a server that shows the reasoning and does not count it."""
    message = choice.get("message") or {}
    parts = [part for part in parts_of(message.get("content")) if part["type"] == "thinking"]
    apart = len(str(message.get("reasoning_content") or message.get("reasoning") or parts or ""))
    return 1 - len(final.text) / total if (total := apart + len(whole.text.strip())) else 0


def retry_after(error: openai.APIStatusError) -> float | None:
    """The seconds that the server asks us to wait, if it says. Its header may hold a date."""
    said = re.search(r"retry in (\d+(?:\.\d+)?)s", str(error.body))
    header = error.response.headers.get("retry-after", said[1] if said else "")
    if re.fullmatch(r"\d+(\.\d*)?", header):
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time())
    except ValueError:
        return None
