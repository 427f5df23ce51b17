"""The body of a request as one API of an endpoint takes it, which is learnt from its errors."""

import json
import re
from collections.abc import Mapping
from typing import Any

from raydist.dialogue import OPTIONS, Answer
from raydist.models.complaints import refuses_a_field
from raydist.models.earlier_turns import Fit, fit_for
from raydist.models.request import Request
from raydist.models.spec import LIMITS

_SETTINGS = (*LIMITS, "temperature", "top_p", "seed")
_TEMPLATE_ARGS = "chat_template_kwargs"  # As vLLM, SGLang and llama.cpp name them.
# Such a value is the user's to correct. Leaving it out could lift a limit that they wanted lower.
_OUT_OF_RANGE = re.compile(
    r"(?i)too (?:large|high|many|low|small)|at (?:most|least)|exceed|(?:less|greater) than|between"
    r"|(?:max|min)imum|context|reached|range"
)
_TOOLS = r"\btools\b|tool.(?:use|call|choice)|function.calling"
_FORMAT = r"(?:response|text).format|json.(?:schema|object|mode)|structured output"
_INCAPABLE = re.compile(
    r"(?i)(?:not|n't) (?:be |yet )?(?:support|enabled|available)|unsupported|unavailable"
    r"|requires --|that support"
)


class Dialect:
    """Its bodies have the form of a chat completion's, whichever API they are for."""

    def __init__(self, name: str, extra: Mapping[str, Any], *, is_responses: bool) -> None:
        self._name, self._extra, self.is_responses = name, extra, is_responses
        self._refused, self._fits = set[str](), list[Fit]()
        self._taken: set[tuple[str, str]] = set()
        """The options of questions that were answered, by name and value."""

    def body(self, request: Request) -> tuple[dict[str, Any], list[str]]:
        """The request's body, and the names of the user's settings that it leaves out."""
        sampling = request.sampling
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        settings = {
            "temperature": sampling.temperature,
            "max_output_tokens" if self.is_responses else limit: sampling.max_tokens,
            "seed": request.seed % 2**31,
            "top_p": sampling.top_p,  # Even 1: a server's own default may be lower.
        }
        theirs = {*self._extra, *(LIMITS if self._extra.keys() & LIMITS else ())}
        settings = {name: value for name, value in settings.items() if name not in theirs}
        # Nothing is lost with these: OpenAI's Responses have no seed, and its top_p is 1 anyway.
        unmissed = {"seed": self.is_responses, "top_p": sampling.top_p == 1}
        dropped = [name for name in settings if name in self._refused and not unmissed.get(name)]
        messages = [message.to_dict() for message in request.messages]
        for fit in self._fits:
            for message in messages:
                fit(message)
        options = json.loads(request.question.options or "{}")
        body: dict[str, Any] = {"model": self._name, "messages": messages}
        body |= {name: value for name, value in options.items() if name not in theirs}
        body |= {name: value for name, value in settings.items() if name not in self._refused}
        return body, ["max_tokens" if name in LIMITS else name for name in dropped]

    def own(self, request: Request) -> dict[str, Any]:
        """What the user adds to a body. It is never left out: that would be another model."""
        if not request.template_args:
            return dict(self._extra)
        given = self._extra.get(_TEMPLATE_ARGS) or {}
        return {**self._extra, _TEMPLATE_ARGS: given | json.loads(request.template_args)}

    def refused_own(self, request: Request, param: str | None, said: str) -> str | None:
        """The field of the user's that an error refuses, if it refuses one."""
        if not refuses_a_field(said):
            return None
        named = (
            [param.replace(".", "_"), param.split(".")[0]] if param else re.findall(r"\w+", said)
        )
        own = self.own(request)
        return next((name for name in named if name in own), None)

    def refused_option(self, sent: Mapping[str, Any], param: str | None, said: str) -> str | None:
        """`tools` or `response_format`, if an error says that the endpoint can't do that."""
        if not _INCAPABLE.search(said):
            return None
        untried = {name for name, _ in _options(sent) - self._taken}
        if untried - {"response_format"} and re.search(_TOOLS, f"{param} {said}", re.I):
            return "tools"
        is_the_format = "response_format" in untried and re.search(_FORMAT, f"{param} {said}", re.I)
        return "response_format" if is_the_format else None

    def succeeded(self, sent: Mapping[str, Any]) -> None:
        """An option that was taken once is taken: an error that names it is about one reply."""
        self._taken |= _options(sent)

    def leave_out(self, setting: str) -> None:
        self._refused.add(setting)

    def learn(
        self, request: Request, sent: Mapping[str, Any], param: str | None, said: str
    ) -> bool:
        """Whether an error has shown how to send a request otherwise, so that it may succeed."""
        if (fit := fit_for(f"{param} {said}")) and fit not in self._fits:
            self._fits.append(fit)
        if refused := _refused_setting(sent, param, said):
            self.leave_out(refused)
        return self.body(request)[0] != sent


def _options(body: Mapping[str, Any]) -> set[tuple[str, str]]:
    return {(name, json.dumps(body[name])) for name in body.keys() & OPTIONS}


def _refused_setting(sent: Mapping[str, Any], param: str | None, said: str) -> str | None:
    if "cannot both" in said or (sent.get("top_p") == 1 and re.search(r"(?i)top.?p\b", said)):
        return "top_p"
    if _OUT_OF_RANGE.search(said) or not (param or refuses_a_field(said)):
        return None
    named = [param] if param else re.findall(r"\w+", said)
    return next((name for name in named if name in _SETTINGS and name in sent), None)


def refused_attachment(request: Request, said: str) -> Answer | None:
    """The blank that an error stands for, if it is about the question's image, audio or file."""
    kinds = sorted({kind for turn in request.messages for kind in turn.attachments})
    named = re.search("|".join([*map(re.escape, kinds), "modal|vision|content"]), said, re.I)
    return Answer(unanswered="unsupported", not_taken=tuple(kinds)) if kinds and named else None
