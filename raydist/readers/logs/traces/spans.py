"""`Span`: one step of a trace, whichever tool exported it."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from raydist.readers.logs.threads import Place
from raydist.readers.usage import number_in
from raydist.readers.vendors import nested

_YEAR_5000 = 1e11  # In seconds. A larger number is in some smaller unit.


@dataclass(eq=False)
class Span:
    """A span. One with no `attributes` only adds events or scores to the span of its id."""

    place: Place
    trace: str
    id: str
    """Empty in one that stands for its whole trace."""
    parent: str = ""
    name: str = ""
    start: float | None = None
    end: float | None = None
    """In seconds since 1970."""
    has_failed: bool = False
    attributes: dict[str, Any] = field(default_factory=dict)
    """Under dotted names, which are OpenTelemetry's or OpenInference's."""
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)

    def get(self, *names: str) -> Any:
        """The first of these attributes that it has, put together if it was spread over many."""
        for name in names:
            if (value := self.attributes.get(name)) not in (None, "", []):
                return value
            if spread := under(self.attributes, f"{name}."):
                return nested(spread)
        return None


def under(attributes: dict[str, Any], prefix: str) -> dict[str, Any]:
    """The attributes whose names start with the prefix, without it."""
    return {k.removeprefix(prefix): v for k, v in attributes.items() if k.startswith(prefix)}


def seconds_in(time: Any) -> float | None:
    """A time in ISO's form, or as a number in any usual unit. With no zone, it is in UTC."""
    if number := number_in(time):
        while number > _YEAR_5000:
            number /= 1000
        return max(number, 0)
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(str(time))
        return min(max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0), _YEAR_5000)
    return None
