"""What every trait takes and gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raydist.cases import Episode
from raydist.dialogue import STEP_BREAK, Answer, Question, whole_text
from raydist.results.comparison import SHARE, Group

Span = tuple[int, int]
"""Where a stretch of a text starts and ends."""
Values = NDArray[np.float64]


class Reply(NamedTuple):
    """One answer with its question. Nothing here tells which model gave it."""

    question: Question
    answer: Answer


class Replies(list[Reply]):
    """Some replies, whose texts all traits can search as one column."""

    @cached_property
    def texts(self) -> pl.Series:
        return pl.Series([whole_text(answer.text) for _, answer in self], dtype=pl.String)


class Run(NamedTuple):
    """One episode with its case's question."""

    question: Question
    episode: Episode
    is_first: bool
    """Whether it is the first model's."""


class Reads(Enum):
    """What a trait is given of an episode with several steps."""

    STEPS = auto()
    """Each step. An episode has a share if any step does, and an amount is the steps' sum."""
    WHOLE = auto()
    """All steps as one text."""
    LAST = auto()


class Trait:
    """A batched function of one answer. Most are 1 where the answer shows them, and otherwise 0."""

    group: Group = "does"
    whole, weight = False, 1.0
    """For these three, see `TraitKind`."""
    nominated = False
    """It was picked by reading answers, so it may be tested only on other questions."""
    in_words = False
    """A model judges it, and can't say where in the text it is."""
    is_part = False
    """It is about one tool or one field, which says more than that the length changed."""
    of_pairs = False
    """It is read off pairs of answers, by a distance, and can only rise."""
    is_judged = False
    """A judge gives it to one of two answers, which it reads side by side."""
    is_recorded = False
    """A log or a provider gives it, once for the whole episode."""
    cue = ""
    """A pattern for polars, which every text that has `spans` matches. Only those are then read."""
    cue_within: int | None = None
    """The characters, from the text's start, in which the cue lies."""
    unit, reads = SHARE, Reads.STEPS
    ways = ("", "")
    """For an amount: what a model with more of it does, and one with less."""

    def __init__(self, name: str, habit: str) -> None:
        self.name, self.habit = name, habit

    @property
    def is_share(self) -> bool:
        """Whether its values all lie from 0 to 1, so that a margin for it is in points."""
        return self.unit == SHARE

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        """Each reply's value, or NaN where it has none. By default, whether it has any `spans`."""
        replies = replies if isinstance(replies, Replies) else Replies(replies)
        text = pl.col("text")
        is_given, is_cued = pl.DataFrame({"text": replies.texts}).select(
            given=text != "",
            cued=(text != "") & text.str.slice(0, self.cue_within).str.contains(self.cue),
        )
        values, places = np.where(is_given, 0.0, np.nan), is_cued.arg_true().to_list()
        values[places] = [any(self.spans(replies[place].answer.text)) for place in places]
        return list(values.tolist())

    def spans(self, text: str) -> Iterable[Span]:
        """Where a text shows the trait, in order. Reports mark these."""
        return ()

    def gaps(self, a: Values, b: Values) -> Values:
        """How much more B shows it than A, from -1 to 1. Swapping the two changes only the sign."""
        return b - a


class EpisodeTrait(Trait):
    """A trait of how an episode went, or of what is on record about it, and not of its text."""

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        """Each run's value, or NaN where it has none. For a share, the steps that have it."""
        raise NotImplementedError


def in_each_step(find: Callable[[str], Iterable[Span]], text: str) -> Iterator[Span]:
    """What `find` gives for each step of an episode's text, at its place in the whole."""
    at = 0
    for step in text.split(STEP_BREAK):
        yield from ((at + start, at + end) for start, end in find(step))
        at += len(step) + len(STEP_BREAK)


def relative_gaps(a: Values, b: Values) -> Values:
    """Gaps between amounts, such that a few large ones can't outweigh all the others."""
    return np.asarray((b - a) / np.where(total := abs(a) + abs(b), total, 1))


def scaled_gaps(a: Values, b: Values) -> Values:
    """Gaps on the scale of most of the values, whatever that is."""
    sizes = abs(np.concatenate([a, b]))
    scale = np.quantile(sizes[sizes > 0], 0.9) if (sizes > 0).any() else 1
    return np.clip((b - a) / scale, -1, 1)


class Found(Trait):
    """A trait that an answer has if `finder` finds it anywhere."""

    def __init__(self, name: str, habit: str, finder: Callable[[str], Iterable[Span]]) -> None:
        super().__init__(name, habit)
        self._finder = finder

    def spans(self, text: str) -> Iterable[Span]:
        return self._finder(text)
