"""What an OpenAI-compatible endpoint's errors mean."""

import re
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from time import time
from typing import TYPE_CHECKING

from raydist.dialogue import REJECTED, Answer

if TYPE_CHECKING:
    from openai import APIStatusError

_FILTER_CODE = re.compile(
    r"content.?(filter|policy)\w*|moderation\w*|invalid_prompt|\w*policy.?violation|safety"
    r"|prohibited_content|data.?inspection.?failed|\w*sensitive.?content\w*|1301",
    re.I,
)
# OpenRouter and xAI give a filter no code but 403, which otherwise stands for a refused key.
_FORBIDDEN_TEXT = re.compile(r"moderation|flagged|content (policy|violates)", re.I)
_TOO_LONG = re.compile(r"context.?(length|size|window)|prompt is too long|too many tokens", re.I)
_PASSING = re.compile(r"PerMinute|retry in [\d.]+s", re.I)  # Gemini words these as a quota.
_FOR_GOOD = re.compile(r"PerDay|limit: 0\b")
_OUT_OF_TOKENS = re.compile("max_tokens or model output limit was reached")
_QUOTA = re.compile(
    r"insufficient.(quota|credit|balance)|exceeded your current quota|credit balance"
    r"|reached your specified API usage",
    re.I,
)
_REFUSED = re.compile(
    r"unsupported|not (?:be )?(?:support|permit|allow|recogni)|n't support|unknown|unrecogni"
    r"|unexpected|extra.(?:input|forbidden|field)|only (?:the default|1\b|be set)"
    r"|cannot (?:find|both)|deprecated",
    re.I,
)
_LACKING = re.compile(r"requires|that support|invalid (?:param|value)|unavailable", re.I)
_USE_RESPONSES = re.compile(r"/responses\b|\bresponses (?:api|endpoint)", re.I)


def complaint(body: object) -> str:
    """An error's own words, without the request that some servers quote back."""
    if isinstance(body, list):
        return " ".join(map(complaint, body))
    if isinstance(body, dict):
        keys = ("error", "message", "detail", "msg", "loc", "type", "code")
        return complaint([body[key] for key in keys if body.get(key)])
    return str(body)


def words_of(body: object) -> str:
    """What an error says to a person."""
    match body:
        case [only] | {"error": only} if only:
            return words_of(only)
        case {"message": str() as said} | {"detail": str() as said} if said:
            return said
    return (complaint(body) or str(body)) if body else "no reason given"


def refuses_a_field(said: str) -> bool:
    return bool(_REFUSED.search(said))


def lacks_a_feature(said: str) -> bool:
    return bool(_REFUSED.search(said) or _LACKING.search(said))


def asks_for_responses(said: str) -> bool:
    """Whether it says that the request belongs to the Responses API."""
    return bool(_USE_RESPONSES.search(said))


def is_spent_quota(error: "APIStatusError") -> bool:
    body = str(error.body)
    passing = _PASSING.search(body) and not _FOR_GOOD.search(body)
    return error.status_code == 402 or bool(_QUOTA.search(complaint(error.body)) and not passing)


def blank_for(error: "APIStatusError") -> Answer | None:
    """The blank answer that an error stands for, if the error is about its question alone."""
    status, said = error.status_code, complaint(error.body)
    has_the_code = any(map(_FILTER_CODE.fullmatch, _codes(error.body)))
    if (status in (400, 403, 422) and has_the_code) or (
        status == 403 and _FORBIDDEN_TEXT.search(said)
    ):
        return Answer(unanswered="filtered")
    if _OUT_OF_TOKENS.search(said):
        return Answer(unanswered="out_of_tokens", cut_off=True)
    if status == 413 or _TOO_LONG.search(said):
        return Answer(unanswered="prompt_too_long")
    return Answer(unanswered=REJECTED) if status in (400, 422) else None


def _codes(body: object) -> Iterator[str]:
    for fields in body if isinstance(body, list) else [body]:
        if isinstance(fields, dict):
            yield from (str(fields.get(key)) for key in ("code", "type", "status"))
            yield from _codes([fields.get("error"), fields.get("innererror")])


def retry_after(error: "APIStatusError") -> float | None:
    """The seconds that the server asks us to wait, if it says. Its header may hold a date."""
    said = re.search(r"retry in (\d+(?:\.\d+)?)s", str(error.body))
    header = error.response.headers.get("retry-after", said[1] if said else "")
    if re.fullmatch(r"\d+(\.\d*)?", header):
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time())
    except ValueError:
        return None
