"""The body of a chat request, less whatever settings an endpoint has refused."""

import re
from collections.abc import Mapping
from typing import Any

from raydist.models.engine import Request

_SETTINGS = ("max_tokens", "max_completion_tokens", "temperature", "top_p", "seed")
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


def complaint(body: object) -> str:
    """An error's own words, without the request that some servers quote back."""
    if isinstance(body, list):
        return " ".join(map(complaint, body))
    if isinstance(body, dict):
        keys = ("error", "message", "detail", "msg", "loc", "type", "code")
        return complaint([body[key] for key in keys if body.get(key)])
    return str(body)


class Dialect:
    """The settings that an endpoint takes, learnt from its errors: its name doesn't tell."""

    def __init__(self, name: str) -> None:
        self._name, self._refused = name, set[str]()

    def body(self, request: Request) -> tuple[dict[str, Any], list[str]]:
        """The request's body, and the names of the settings that it leaves out."""
        sampling = request.sampling
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        settings = {"temperature": sampling.temperature, limit: sampling.max_tokens}
        settings |= {"seed": request.seed % 2**31} | (
            {"top_p": sampling.top_p} if sampling.top_p < 1 else {}
        )
        body = {"model": self._name, "messages": [m._asdict() for m in request.messages]}
        dropped = [name.replace("_completion", "") for name in settings if name in self._refused]
        return body | {k: v for k, v in settings.items() if k not in self._refused}, dropped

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
