"""The result of `compare`."""

from typing import Literal

from raydist.results.common import DistanceResult, Estimate, Record, Topic, titled

Verdict = Literal["no_difference_found", "differ_evenly", "differ_by_topic"]


class Finding(Record):
    """Something that the search nominated, as measured on fresh questions."""

    distance: Estimate
    confirmed: bool
    p_value: float
    """After Holm's correction over all themes and distinguishers."""


class Distinguisher(Finding):
    """A tuple of topics on which the models may be further apart than usual."""

    topics: list[Topic]

    @property
    def title(self) -> str:
        return " + ".join(titled(topic.name, topic.id) for topic in self.topics)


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
