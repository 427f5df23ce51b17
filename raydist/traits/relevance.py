"""`relevance`: the share of a question's content words that its answer takes up."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from raydist.dialogue import Answer
from raydist.results.comparison import OF_WORDS
from raydist.structure import prose_in
from raydist.texts.words import is_content, words_in
from raydist.traits.base import EpisodeTrait, Run

_STEM, _KOREAN_STEM = 5, 2  # Letters, and syllables. A word's ending may differ beyond these.
_ROOM = 5  # An answer of fewer words has no room for the question's.
_LEFT_BY_APOSTROPHES = frozenset("don doesn didn isn aren wasn couldn shouldn wouldn".split())


class Turn(NamedTuple):
    """The stems of a user's content words, and all of the words in the reply to those."""

    asked: set[str]
    said: Sequence[str]

    @property
    def taken_up(self) -> float:
        return len(self.asked.intersection(map(_stem, {*self.said}))) / len(self.asked)


Cut = Callable[[Sequence[str], int], Sequence[str]]
"""Keeps so many of an answer's words."""


class Relevance(EpisodeTrait):
    """An episode has the mean over its user's turns. One with no prose has no value."""

    unit, ways = OF_WORDS, ("Addresses more of the question", "Addresses less of the question")

    @property
    def is_share(self) -> bool:
        return True

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        """A replay allows only sums over a case's steps, so all its cases share one divisor."""
        is_replay = any(run.episode.is_replay for run in runs)
        shares = [[turn.taken_up for turn in _turns(run, is_replay)] for run in runs]
        usual = fmean([len(own) for own in shares if own] or [1])
        return [
            sum(own) / (usual if is_replay else len(own)) if own else math.nan for own in shares
        ]


def gaps_at_equal_length(first: Run, second: Run) -> tuple[float, float]:
    """The second run's gap over the first, once the longer one's replies are cut to the other's.

    They are cut in two ways: to their first words, and to words from all through them.
    """
    sides = [[*_turns(run, is_replay=False)] for run in (first, second)]
    if not all(sides):
        return math.nan, math.nan
    most = round(min(fmean(len(turn.said) for turn in side) for side in sides))
    if most < _ROOM:
        return 0, 0

    def gap(cut: Cut) -> float:
        a, b = ([turn._replace(said=cut(turn.said, most)) for turn in side] for side in sides)
        return fmean(turn.taken_up for turn in b) - fmean(turn.taken_up for turn in a)

    return gap(lambda words, count: words[:count]), gap(_spread)


def _spread(words: Sequence[str], count: int) -> Sequence[str]:
    return [words[len(words) * at // count] for at in range(count)]


def _turns(run: Run, is_replay: bool) -> Iterator[Turn]:
    """The steps that reply to one message are one turn, but in a replay each was asked apart."""
    episode = run.episode
    asked = [episode.prompt(at).text for at in range(len(episode.places))]
    steps = zip(asked or [run.question.text] * len(episode.steps), episode.steps, strict=True)
    for (question, _), own in groupby(
        enumerate(steps), lambda each: (each[1][0], each[0] if is_replay else 0)
    ):
        said = [word for _, (_, step) in own for word in _words(step)]
        if said and (stems := _stems_of(question)):
            yield Turn(stems, said)


def _words(step: Answer) -> list[str]:
    """Those of its prose. A step that only calls tools, or is JSON of short values, has none."""
    return words_in(prose_in(step.abridged().text))


def _stems_of(question: str) -> set[str]:
    words = set(words_in(question)) - _LEFT_BY_APOSTROPHES
    return {_stem(word) for word in words if is_content(word)}


def _stem(word: str) -> str:
    if "가" <= word[0] <= "힣":
        return word[:_KOREAN_STEM]
    return word if word[0].isdigit() else (word.removesuffix("s") or word)[:_STEM]
