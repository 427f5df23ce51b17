"""The result of `--dry-run`."""

from typing import Literal

from pydantic import Field

from raydist.results.common import Record, Result


class Expected(Record):
    model: str
    role: Literal["answers", "writes", "judges", "explains", "marks"]
    calls: int
    """At most."""
    likely_calls: int | None = None
    prompt_tokens: int
    """Roughly."""
    completion_tokens: int
    """At most."""
    prompts: list[str]
    """A few, as the model would get them."""


class Forecast(Result):
    study: Literal["dry_run"] = "dry_run"
    expected: list[Expected] = Field(default_factory=list)
    coupled: bool | None = None
    hosts: dict[str, str] = Field(default_factory=dict)
    """Each one that will receive text, and what it gets."""
