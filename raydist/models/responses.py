"""What an OpenAI-compatible endpoint's replies and errors mean."""

import re
from dataclasses import replace
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

import openai

from raydist.dialogue import Answer
from raydist.models.engine import final_answer
from raydist.readers.replies import choice_in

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


def answer_of(completion: Any) -> Answer:
    """The answer in a completion. The client validates none, so any field may be wrong."""
    choice = completion.choices[0].to_dict(warnings=False)
    answer = choice_in(choice)
    if str(choice.get("finish_reason")).lower() == "error":
        raise ValueError("the server broke off")
    if not (choice.get("message") or answer.unanswered or answer.cut_off):
        raise ValueError("it has no message")
    return final_answer(
        replace(
            answer,
            prompt_tokens=getattr(completion.usage, "prompt_tokens", None) or 0,
            tokens=getattr(completion.usage, "completion_tokens", None) or 0,
            version=str(completion.model or ""),
        )
    )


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
