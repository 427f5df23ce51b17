"""How two models differ: the parts of a comparison that rest on traits."""

from raydist.results.common import Estimate, Record, Topic

ANY = "any"
"""For `--fail-on`: any difference at all."""
SHARE = "of answers"
"""The unit of most traits."""


def covers(named: str, trait: str) -> bool:
    """Whether naming one trait names another too. A field stands for any test of its value."""
    tests = tuple(named + test for test in ("=", ">", " is "))
    return trait == named or (named.startswith("field:") and trait.startswith(tests))


class Difference(Record):
    """The test of whether the models differ at all, on `n` questions."""

    p_value: float
    n: int


class Illustration(Record):
    """A question whose answers show a change."""

    topics: list[Topic]
    question: str
    answers: dict[str, str]
    """By label."""
    marks: dict[str, list[tuple[int, int]]]
    """Where each answer shows the trait, in characters."""


class Change(Record):
    """A trait that the second model shows more or less than the first."""

    trait: str
    description: str
    topic: Topic | None
    """None for a change that no topic has to itself."""
    a: Estimate
    b: Estimate
    p_value: float
    """It allows for all that the comparison tested."""
    confirmed: bool
    examples: list[Illustration]


class Turn(Record):
    """A question that one model got right, and the other wrong."""

    topics: list[Topic]
    question: str
    answers: dict[str, str]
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


class Conflict(Record):
    """Two sentences that seem to conflict."""

    topics: list[Topic]
    question: str
    answers: dict[str, str]
    """Each model's sentence."""
    distance: float


class Conflicts(Record):
    """Of `n` questions, the `count` on which some answers of the two models conflict."""

    n: int
    count: int
    tested: bool
    """Whether anything shows how often a model contradicts itself."""
    examples: list[Conflict]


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
