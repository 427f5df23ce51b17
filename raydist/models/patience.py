"""How long to wait for an endpoint's reply, and how long to go on trying when it fails."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from time import monotonic
from typing import NamedTuple

from raydist.errors import RunError

LONGEST_OUTAGE = 360.0
"""Seconds. Five minutes, and time to notice that they are over."""

_STRIKES = 6.0
_FIRST_WAIT, _LONGEST_WAIT, _BETWEEN_PROBES = 0.25, 15.0, 3.0
_TRIES_BEFORE_AN_OUTAGE = 3
_TIMEOUT, _TOKENS_A_SECOND, _LONGEST_TIMEOUT = 120.0, 10, 1800.0


class Fault(Enum):
    ERROR = auto()
    RATE_LIMIT = auto()
    SILENCE = auto()


_WEIGHTS = {Fault.ERROR: 1.0, Fault.RATE_LIMIT: 0.6, Fault.SILENCE: 2.0}


class Retry(NamedTuple):
    """A try that failed, in a way that may pass."""

    failure: RunError
    """To raise, if this was the last try."""
    reason: str
    fault: Fault = Fault.ERROR
    wait: float | None = None
    """The seconds that the server asked for."""


@dataclass
class Tries:
    """One request's failures."""

    count: int = 0
    strikes: float = 0
    """The weight of those that were its own fault."""
    sent: float = 0
    """When the latest try was."""
    since: float = 0
    """From when on the endpoint may have been down."""
    last: float = 0
    """When a try last failed."""


class Patience:
    """Tells a request that keeps failing from an endpoint that is down.

    A failure counts against its request only if the endpoint has answered others since that
    request's last one, or has never answered at all. Otherwise it is an outage, and is waited out.
    """

    def __init__(self, timeout: float | None) -> None:
        self._timeout, self._slowest = timeout, 0.0
        self._answered_at: float | None = None
        self._over, self._probing = asyncio.Event(), asyncio.Lock()
        self._down: tuple[float, str] | None = None

    def timeout(self, max_tokens: int, strikes: float = 0) -> float:
        """The model's own. Or else one that grows for a slow endpoint, and with each try."""
        usual = max(_TIMEOUT + max_tokens / _TOKENS_A_SECOND, 4 * self._slowest)
        return self._timeout or max(usual, min(usual * 2 ** (strikes / 2), _LONGEST_TIMEOUT))

    @property
    def has_answered(self) -> bool:
        return self._answered_at is not None

    def answered(self, seconds: float) -> None:
        self._answered_at, self._slowest = monotonic(), max(self._slowest, seconds)
        self._down = None
        self._over.set()

    def failed(self, tries: Tries, retry: Retry) -> float:
        """The seconds to wait before the next try. Raises if there is to be none."""
        if not (is_down := self.is_down(tries)):
            tries.strikes += _WEIGHTS[retry.fault]
            tries.since = max(tries.sent, self._answered_at or 0)
        tries.count, tries.last = tries.count + 1, monotonic()
        if tries.strikes >= _STRIKES - 1e-9 or (retry.wait or 0) > LONGEST_OUTAGE:
            raise retry.failure
        # By when the try was sent: one that hung says nothing of the time after.
        seconds = tries.sent - (self._down[0] if self._down else tries.since)
        if seconds > LONGEST_OUTAGE:
            self._over.set()
            minutes = f"{(seconds + tries.last - tries.sent) / 60:.0f} minutes"
            raise RunError(f"{retry.failure} It has answered nothing for {minutes}.")
        if is_down and tries.count >= _TRIES_BEFORE_AN_OUTAGE:
            self._down = self._down or (tries.since, retry.reason)
            self._over.clear()
        return retry.wait or min(_LONGEST_WAIT, _FIRST_WAIT * 2.0 ** min(tries.count, 10))

    def is_down(self, tries: Tries) -> bool:
        """Whether an endpoint that once answered has not done so since this request last failed."""
        return self._answered_at is not None and self._answered_at < tries.last

    def doubts(self, tries: Tries, fault: Fault) -> bool:
        """Whether it is time to ask if the outage is only this request's, as the last one left."""
        has_one_left = tries.count + 1 == _STRIKES // _WEIGHTS[fault]
        return has_one_left and self.is_down(tries)

    def blame(self, tries: Tries) -> None:
        """The endpoint is up, so the request gets one more try."""
        tries.strikes = _STRIKES

    async def rest(self, seconds: float) -> None:
        """Wait for the next try. In an outage, requests take turns, and all go once it is over."""
        if not self._down:
            await asyncio.sleep(seconds)
            return
        async with self._probing:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._over.wait(), min(seconds, _BETWEEN_PROBES))

    @property
    def outage(self) -> str:
        """In words, if there is one."""
        if not self._down:
            return ""
        since, reason = self._down
        return (
            f"has been down for {monotonic() - since:.0f} s, and is tried for "
            f"{LONGEST_OUTAGE:.0f} s ({reason})"
        )
