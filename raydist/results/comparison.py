"""The result of `compare`."""

from typing import Literal

from pydantic import Field

from raydist.results.common import Counts, DistanceResult, Estimate, Record, Topic, titled

ANY = "any"
"""For `--fail-on`: any difference at all."""
SHARE = "of answers"
"""The unit of most traits."""
ON_AVERAGE = "on average"
"""The unit of a function's own values."""
PER_CASE = "times a case"
"""The unit of a share in a replay, where a case's steps are counted."""
OF_WORDS = "of the question's words"
"""The unit of `relevance`."""
Verdict = Literal["no_difference_found", "differ_evenly", "differ_by_topic"]
Group = Literal["does", "costs", "writes"]
"""What a trait is about: what a model does, what it costs, or how it writes. Changes are listed in
that order."""


def covers(named: str, trait: str) -> bool:
    """Whether naming one trait names another too.

    A field stands for any test of its value, and a column for each of its labels.
    """
    tests = ("=", ">", " is ") if named.startswith("field:") else ("=",) * (":" not in named)
    return trait == named or trait.startswith(tuple(named + test for test in tests))


class Difference(Record):
    """The test of whether the models differ at all, on `n` questions."""

    p_value: float
    n: int
    verdict_p_value: float | None = None
    """The one that decided the verdict, and allows for all of the run's tests."""


class Quote(Record):
    """A question, and what each model answered."""

    topics: list[Topic]
    question: str
    answers: dict[str, str]
    """By label."""


class Example(Quote):
    """Answers that are far apart; or, in a conflict, one sentence of each."""

    distance: float


class Illustration(Quote):
    """A question whose answers show a change."""

    marks: dict[str, list[tuple[int, int]]]
    """Where each answer shows the trait, in characters."""


class Change(Record):
    """A trait that the second model shows more or less than the first."""

    trait: str
    group: Group | None = None
    """None in a result that was stored without it."""
    description: str
    topic: Topic | None
    """None for a change that no topic has to itself."""
    a: Estimate
    b: Estimate
    p_value: float
    """It allows for all that the comparison tested."""
    confirmed: bool
    examples: list[Illustration]


class Turn(Quote):
    """A question that one model got right, and the other wrong."""

    gold: str
    now_right: bool


class Turns(Record):
    """What became of the answers to the `n` questions that have a gold."""

    n: int
    right_to_wrong: int
    wrong_to_right: int
    unparsed: dict[str, int]
    """By label."""
    examples: list[Turn]


class Conflicts(Record):
    """Of `n` questions, the `count` on which some answers of the two models conflict."""

    n: int
    count: int
    tested: bool
    """Whether anything shows how often a model contradicts itself."""
    examples: list[Example]


class Detectable(Record):
    """The smallest changes that would be confirmed four times in five; None if none would."""

    length: float | None
    """As a share of the length."""
    share: float | None
    """Of the answers, for a trait that only one of the models has."""


class TraitRow(Record):
    """Both models' mean of each trait, on one topic or on all."""

    topic: Topic | None
    n: int
    values: dict[str, tuple[float, float]]


class Measured(Record):
    """Both models' mean of a score or a cost. It is None for a model that has none on record."""

    trait: str
    a: float | None
    b: float | None
    unit: str
    tested: bool
    """Whether a change in it counts towards the verdict."""


class Split(Record):
    """The two sides of `--unpaired`, and the test of whether they got the same kind of prompts."""

    cases: Counts
    """By label."""
    prompts_p_value: float
    prompts_differ: bool


class Judging(Record):
    """How the judge of `--judge` fared, in pairs of answers."""

    model: str
    compared: int
    """Those that it was given, in both orders."""
    identical: int
    """Those that tied with no call."""
    no_verdict: int
    by_place: int
    """Those for which it picked the same place in both orders."""
    by_answer: int
    """Those for which it favoured the same answer in both."""
    decided: int = 0
    longer_preferred: int = 0
    """Of the `decided` ones, which had a winner."""

    @property
    def with_verdict(self) -> int:
        return self.compared - self.no_verdict

    @property
    def follows_place(self) -> bool:
        """Whether most verdicts followed the place; or many, and nearly all that were no ties."""
        share = self.by_place / max(1, self.with_verdict)
        return share > 1 / 2 or (share > 1 / 5 and self.by_place > 9 * self.by_answer)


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
    stopped_early: bool = False
    """The gate's outcome was settled before all of the questions were asked."""
    measures: list[Measured] = Field(default_factory=list)
    versions: dict[str, Counts] = Field(default_factory=dict)
    """By label: the episodes that each version is said to have served."""
    split: Split | None = None
    """None where the models share their cases."""
    judging: Judging | None = None
    """None without a judge."""
    baseline: Estimate | None
    """None for a split, which has no distances. So is `identical`."""
    self_distance: Estimate | None
    identical: float | None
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
