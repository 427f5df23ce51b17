"""`Rule`: one thing that a gate asks of the evidence; and `Ruling`: what came of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from raydist.errors import InputError
from raydist.results.common import Outcome, Topic
from raydist.traits.base import Trait

WRONG_PASS = 0.05
"""The chance that a change right at its margin passes. A gate needs every rule to pass, so this
needs no correction for their number."""
USUAL_POINTS, USUAL_PERCENT = 0.1, 0.2
"""The margins of `--fail-on`, for a share and for an amount."""
NEW_HABIT = 1 / 3
"""`--fail-on any` passes only if a trait that is new in this share of the answers would show."""
_AMOUNTS = ("cost", "latency")


class Option(StrEnum):
    """The options that make rules."""

    MAX_RISE = "--max-rise"
    MAX_DROP = "--max-drop"
    NEVER = "--never"
    FAIL_ON = "--fail-on"
    FAIL_ABOVE = "--fail-above"


@dataclass(frozen=True)
class Rule:
    option: Option
    term: str
    """The option's value, as the user gave it."""
    trait: str = ""
    margin: float = 0
    is_percent: bool = False
    """The margin was given with a per cent sign, so that for an amount it is relative."""

    def __str__(self) -> str:
        return f"{self.option} {self.term}"

    @property
    def signs(self) -> tuple[int, ...]:
        """The directions of change that it forbids."""
        return {Option.MAX_DROP: (-1,), Option.FAIL_ON: (1, -1)}.get(self.option, (1,))

    @property
    def points(self) -> float:
        """Its margin, if its trait is a share."""
        return USUAL_POINTS if self.option is Option.FAIL_ON else self.margin

    def is_in_points(self, trait: Trait) -> bool:
        """Whether the trait is a share. Small costs are not, nor a count that is seldom above 1."""
        is_count = self.margin >= 1 and not self.is_percent
        return trait.is_share and not (trait.name in _AMOUNTS or is_count)

    def check_margin(self, trait: Trait) -> None:
        """Raise if no change in the trait could be beyond the margin."""
        is_whole = trait.is_share or (self.is_percent and self.option is Option.MAX_DROP)
        if is_whole and self.margin >= 1:
            fix = "Lower it." if self.is_percent else f"For points, write {self.term}%."
            raise InputError(f"{self} could never fail, since that margin is 100% or more. {fix}")


@dataclass(frozen=True)
class Terms:
    """A study's gate, as its plan holds it. It has no rules if the user asked for none."""

    rules: Sequence[Rule] = ()
    ordered: bool = True
    """Whether the user said which model is the first."""
    default_limited: Collection[str] = ()
    """The models whose token limit the user did not set."""
    functions: Collection[str] = ()
    """The models that are functions. One that takes no tools may well have its own."""
    record_calls: Collection[str] = ()
    """The saved models whose files would show a tool call."""
    unread_tools: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By label: the names of spans in which a tool ran that no answer calls."""
    bounded_distance: bool = True
    """Whether the distance is at most 1. One of the user's own need not be."""

    @property
    def limit(self) -> float | None:
        return next((rule.margin for rule in self.rules if rule.option is Option.FAIL_ABOVE), None)


class Why(Enum):
    """The ground for a ruling."""

    BOUND = auto()
    """The bound on the overall change is within the margin, or is not."""
    BEYOND = auto()
    CONFIRMED = auto()
    """A change is confirmed, or the models are shown to differ."""
    FLOOR = auto()
    COUNT = auto()
    """So many episodes have what none may."""
    POWER = auto()
    """A new habit would have been seen, or would not."""
    NO_VALUES = auto()
    VALUES_LOST = auto()
    NO_CALLS = auto()
    NO_STEPS = auto()
    UNREAD_TOOL = auto()
    NO_SUCH_PART = auto()
    NO_MARKS = auto()
    OTHER_LANGUAGE = auto()
    NEAR_MISSES = auto()
    """A change shows in sentences that are nearly, but not quite, like the rule's."""
    UNJUDGED = auto()
    NEW_TOOL = auto()
    NO_ROOM = auto()
    """The margin is 0, which no bound can be within."""
    UNREAD = auto()
    UNFINISHED = auto()


class Figures(NamedTuple):
    """Both models' mean on `n` cases, and the worst change that those leave open."""

    a: float
    b: float
    n: int
    unit: str
    worst: float | None = None
    """From the first model to the second, with its sign."""
    is_relative: bool = False
    margin: float | None = None
    """In the same terms as `worst`."""
    counted_against: int = 0
    """The cases on which only the first model has a value."""


class Ruling(NamedTuple):
    rule: Rule | None
    """None for the check of blank answers that every gate makes."""
    outcome: Outcome
    why: Why
    figures: Figures | None = None
    subject: str = ""
    """The trait, model or pair that it is about."""
    topic: Topic | None = None
    answers: int = 0
    """How many have what it is about."""
    more_cases: int | None = None
    case: str = ""
    """The id of a case that has it, where a run's opening alone would not find that."""


def outcome_of(outcomes: Collection[Outcome]) -> Outcome:
    """A gate's outcome from those of its rules."""
    if "failed" in outcomes:
        return "failed"
    return "inconclusive" if "inconclusive" in outcomes else "passed"


def further(needed: int | None, cases: int) -> int | None:
    """The cases to add to those at hand, rounded up to two figures since it is an estimate."""
    if needed is None:
        return None
    more = max(1, needed - cases)
    step = 10 ** max(0, len(str(more)) - 2)
    return int(-(-more // step) * step)
