"""The body of a chat request, less whatever settings an endpoint has refused."""

import json
import re
from collections.abc import Mapping
from typing import Any

from raydist.dialogue import OPTIONS, Answer
from raydist.models.request import Request
from raydist.models.spec import LIMITS

_SETTINGS = (*LIMITS, "temperature", "top_p", "seed")
_TEMPLATE_ARGS = "chat_template_kwargs"  # As vLLM, SGLang and llama.cpp name them.
_REFUSED = re.compile(
    r"(?i)unsupported|not (?:be )?(?:support|permit|allow|recogni)|n't support|unknown|unrecogni"
    r"|unexpected|extra.(?:input|forbidden|field)|only (?:the default|1\b|be set)"
    r"|cannot (?:find|both)|deprecated"
)
# Such a value is the user's to correct. Leaving it out could lift a limit that they wanted lower.
_OUT_OF_RANGE = re.compile(
    r"(?i)too (?:large|high|many|low|small)|at (?:most|least)|exceed|(?:less|greater) than|between"
    r"|(?:max|min)imum|context|reached|range"
)
_PARTS = {
    "parallel_tool_calls": r"parallel.tool.calls",
    "tool_choice": r"tool.choice",
    "response_format": r"response.format|json.(?:schema|object|mode)|structured output",
    "tools": r"\btools\b|tool (?:use|calling)|function.calling|schema for function",
}
"""How an error names each of a question's options."""


def complaint(body: object) -> str:
    """An error's own words, without the request that some servers quote back."""
    if isinstance(body, list):
        return " ".join(map(complaint, body))
    if isinstance(body, dict):
        keys = ("error", "message", "detail", "msg", "loc", "type", "code")
        return complaint([body[key] for key in keys if body.get(key)])
    return str(body)


def is_refusal(message: str) -> bool:
    return bool(
        _REFUSED.search(message)
        or re.search(
            "(?i)requires|that support|invalid (?:schema|param|value)|unavailable", message
        )
    )


class Dialect:
    """The settings that an endpoint takes, learnt from its errors: its name doesn't tell."""

    def __init__(self, name: str, extra: Mapping[str, Any]) -> None:
        self._name, self._extra, self._refused = name, extra, set[str]()
        self._refused_parts, self._taken_parts = set[tuple[str, str]](), set[tuple[str, str]]()
        """By name and value, since an endpoint may take one schema and not another."""

    def body(self, request: Request) -> tuple[dict[str, Any], list[str], list[str]]:
        """The request's body, and the names of the settings and the options that it leaves out."""
        sampling = request.sampling
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        settings = {"temperature": sampling.temperature, limit: sampling.max_tokens}
        settings |= {"seed": request.seed % 2**31} | (
            {"top_p": sampling.top_p} if sampling.top_p < 1 else {}
        )
        theirs = {*self._extra, *(LIMITS if self._extra.keys() & LIMITS else ())}
        settings = {name: value for name, value in settings.items() if name not in theirs}
        messages = [message.to_dict() for message in request.messages]
        body: dict[str, Any] = {"model": self._name, "messages": messages}
        dropped = [name.replace("_completion", "") for name in settings if name in self._refused]
        options = json.loads(request.question.options or "{}")
        options = {name: value for name, value in options.items() if name not in theirs}
        lacking = [n for n, v in options.items() if (n, json.dumps(v)) in self._refused_parts]
        if "tools" in lacking:
            lacking = [name for name in options if name in lacking or "tool" in name]
        body |= {name: value for name, value in options.items() if name not in lacking}
        body |= {name: value for name, value in settings.items() if name not in self._refused}
        return body, dropped, lacking

    def own(self, request: Request) -> dict[str, Any]:
        """What the user adds to a body. It is never left out: that would be another model."""
        if not request.template_args:
            return dict(self._extra)
        given = self._extra.get(_TEMPLATE_ARGS) or {}
        return {**self._extra, _TEMPLATE_ARGS: given | json.loads(request.template_args)}

    def refused_own(self, request: Request, param: str | None, message: str) -> str | None:
        """The field of the user's that an error refuses, if it refuses one."""
        if not _REFUSED.search(message):
            return None
        named, own = [param] if param else re.findall(r"\w+", message), self.own(request)
        return next((name for name in named if name in own), None)

    def learn_part(self, sent: Mapping[str, Any], param: str | None, message: str) -> bool:
        """Whether an error refused one of the question's options, which the next try leaves out."""
        for name in sorted(sent.keys() & OPTIONS, key=list(_PARTS).index):
            part, named = (name, json.dumps(sent[name])), re.search(_PARTS[name], message, re.I)
            refused = (param or "").startswith(name) or (named and is_refusal(message))
            if refused and part not in self._taken_parts:
                self._refused_parts.add(part)
                return True
        return False

    def succeeded(self, sent: Mapping[str, Any]) -> None:
        """An option that was taken once is taken: an error that names it is about one reply."""
        self._taken_parts |= {(name, json.dumps(sent[name])) for name in sent.keys() & OPTIONS}
        self._refused_parts -= self._taken_parts

    def learn(self, sent: Mapping[str, Any], param: str | None, message: str) -> bool:
        """Whether an error refused a setting that was sent, so that another try may succeed."""
        named = [param] if param else re.findall(rf"\b({'|'.join(_SETTINGS)})\b", message)
        if "cannot both" in message:
            named = ["top_p"]
        refused = next((name for name in named if name in _SETTINGS and name in sent), None)
        if not refused or _OUT_OF_RANGE.search(message) or not (param or _REFUSED.search(message)):
            return False
        self._refused.add(refused)
        return True


def refused_attachment(request: Request, message: str) -> Answer | None:
    """The blank that an error stands for, if it is about the question's image, audio or file."""
    kinds = sorted({kind for turn in request.messages for kind in turn.attachments})
    named = re.search("|".join([*map(re.escape, kinds), "modal|vision|content"]), message, re.I)
    return Answer(unanswered="unsupported", not_taken=tuple(kinds)) if kinds and named else None
