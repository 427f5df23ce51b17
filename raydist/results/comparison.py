"""The result of `compare`."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from raydist.results.changes import (
    ANY,
    SHARE,
    Change,
    Conflicts,
    Detectable,
    Difference,
    TraitRow,
    Turns,
    covers,
)
from raydist.results.common import DistanceResult, Estimate, Record, Topic, titled

Verdict = Literal["no_difference_found", "differ_evenly", "differ_by_topic"]


class Finding(Record):
    """Something that the search nominated, as measured on fresh questions."""

    distance: Estimate
    confirmed: bool
    p_value: float
    """It allows for all that the comparison tested."""
    dropped: bool = False
    """It was given up early. Its p-value is then 1, and its distance on the low side."""


class Distinguisher(Finding):
    """A tuple of topics on which the models may be further apart than usual."""

    topics: list[Topic]

    @property
    def title(self) -> str:
        return " + ".join(topic.title for topic in self.topics)


class Theme(Finding):
    """A subtree on which the models may be further apart than usual."""

    id: str
    name: str

    @property
    def title(self) -> str:
        return titled(self.name, self.id)


class Example(Record):
    topics: list[Topic]
    question: str
    answers: dict[str, str]
    """By label."""
    distance: float


class Comparison(DistanceResult):
    study: Literal["compare"] = "compare"
    verdict: Verdict
    difference: Difference | None = None
    """None in a result that was stored without it."""
    changes: list[Change] = Field(default_factory=list)
    detectable_change: Detectable | None = None
    trait_grid: list[TraitRow] = Field(default_factory=list)
    turns: Turns | None = None
    """None where the questions have no golds."""
    conflicts: Conflicts | None = None
    """None unless the distance finds them."""
    units: dict[str, str] = Field(default_factory=dict)
    """Of the traits whose values are not shares of the answers."""
    pool: int | None = None
    """The user's questions, where a search picked among them."""
    baseline: Estimate
    self_distance: Estimate | None
    identical: float
    """The share of baseline questions that got the same answer from both."""
    detectable_effect: float | None
    themes: list[Theme]
    distinguishers: list[Distinguisher]
    examples: list[Example]

    @property
    def findings(self) -> list[Theme | Distinguisher]:
        return [*self.themes, *self.distinguishers]

    @property
    def searched(self) -> bool:
        """Whether the baseline is a random sample, beside which a search picked other questions."""
        return bool(self.writer or self.pool)

    def unit(self, trait: str) -> str:
        return self.units.get(trait, SHARE)

    def tripped(self, watched: Iterable[str]) -> list[str]:
        """Those of `--fail-on`'s traits in which a change is confirmed."""
        changed = {change.trait for change in self.changes if change.confirmed}
        differ = self.verdict != "no_difference_found"
        return [
            name
            for name in watched
            if any(covers(name, trait) for trait in changed) or (name == ANY and differ)
        ]
