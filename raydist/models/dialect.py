"""The body of a chat request, less whatever settings an endpoint has refused."""

import re
from collections.abc import Mapping
from typing import Any

from raydist.models.engine import Request

_SETTINGS = ("max_tokens", "max_completion_tokens", "temperature", "top_p", "seed")
_REFUSED = re.compile(
    r"(?i)unsupported|not (?:be )?(?:support|permit|allow|recogni)|n't support|unknown|unrecogni"
    r"|unexpected|extra.(?:input|forbidden|field)|only the default|cannot find|deprecated"
)


class Dialect:
    """Learnt from errors, since a deployment's name says nothing of the model behind it."""

    def __init__(self, name: str) -> None:
        self._name, self._refused = name, set[str]()

    def body(self, request: Request) -> tuple[dict[str, Any], list[str]]:
        """With the settings that it lacks."""
        sampling = request.sampling
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        settings = {"temperature": sampling.temperature, limit: sampling.max_tokens}
        settings |= {"seed": request.seed % 2**31} | (
            {"top_p": sampling.top_p} if sampling.top_p < 1 else {}
        )
        system = [{"role": "system", "content": request.system}] if request.system else []
        body = {
            "model": self._name,
            "messages": [*system, {"role": "user", "content": request.prompt}],
        }
        dropped = [name.replace("_completion", "") for name in settings if name in self._refused]
        return body | {k: v for k, v in settings.items() if k not in self._refused}, dropped

    def learn(self, sent: Mapping[str, Any], param: str | None, message: str) -> bool:
        """Whether an error refused a setting that was sent, so that another try may succeed."""
        # Some servers quote the request back, and a question may well speak of a temperature.
        for turn in sent["messages"]:
            message = message.replace(turn["content"], "") if len(turn["content"]) > 20 else message
        named = [param] if param else re.findall(rf"\b({'|'.join(_SETTINGS)})\b", message)
        refused = next((name for name in named if name in _SETTINGS and name in sent), None)
        # A limit that is only too high must not be lifted altogether.
        about_size = re.search(
            r"(?i)too (large|high|many)|at most|exceed|less than|context", message
        )
        if not refused or not (_REFUSED.search(message) or (param and not about_size)):
            return False
        self._refused.add(refused)
        return True
