"""`relevance`: the share of a question's content words that its answer takes up."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from statistics import fmean
from typing import NamedTuple

import regex

from raydist.cases import aligned_parts
from raydist.dialogue import Answer
from raydist.results.comparison import OF_WORDS
from raydist.structure import prose_in
from raydist.texts.words import UNSPACED, bare_words, is_content, words_in
from raydist.traits.base import EpisodeTrait, Run

_STEM, _KOREAN_STEM = 5, 2  # Letters, and syllables. A word's ending may differ beyond these.
_ROOM = 5  # An answer of fewer words has no room for the question's.
_LEFT_BY_APOSTROPHES = frozenset("don doesn didn isn aren wasn couldn shouldn wouldn".split())
_ENGLISH_ENDING = regex.compile(r"(?<=[a-z]{3})(?:(?<=([a-z]))\1?(?:ing|ed)|ies|e?s|[ey])$")
_TAKES_PREFIXES = regex.compile(rf"[\p{{Arabic}}\p{{Hebrew}}{UNSPACED}]")


class Turn(NamedTuple):
    """The stems of a user's content words, and all of the words in the reply to those."""

    asked: frozenset[str]
    said: str

    @property
    def taken_up(self) -> float:
        return sum(map(f" {self.said} ".__contains__, self.asked)) / len(self.asked)


Cut = Callable[[Sequence[str], int], Sequence[str]]
"""Keeps so many of an answer's words."""


class Relevance(EpisodeTrait):
    """An episode has the mean over its user's turns. One with no prose has no value."""

    unit, ways = OF_WORDS, ("Addresses more of the question", "Addresses less of the question")

    @property
    def is_share(self) -> bool:
        return True

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        if any(run.episode.is_replay for run in runs):
            return _in_a_replay(runs)
        shares = ([turn.taken_up for turn in _turns(run)] for run in runs)
        return [fmean(own) if own else math.nan for own in shares]


def _in_a_replay(runs: Sequence[Run]) -> list[float]:
    """Each run's sum over the steps at which it and its counterpart both have prose.

    A replay allows only sums. So that they average to a share, all have one divisor.
    """
    shares: dict[int, list[float]] = defaultdict(list)
    for _, case in groupby(range(len(runs)), lambda at: runs[at].question):
        rows = [*case]
        sides = ([at for at in rows if runs[at].is_first is is_first] for is_first in (True, False))
        for pair in zip(*sides, strict=False):
            for parts in aligned_parts(runs[pair[0]].episode, runs[pair[1]].episode):
                both = [[*_turns(runs[at], part)] for at, part in zip(pair, parts, strict=True)]
                for at, turns in zip(pair, both, strict=True) if all(both) else ():
                    shares[at].append(fmean(turn.taken_up for turn in turns))
    usual = fmean([*map(len, shares.values())] or [1])
    return [sum(shares[at]) / usual if at in shares else math.nan for at in range(len(runs))]


def gaps_at_equal_length(first: Run, second: Run) -> tuple[float, float]:
    """The second run's gap over the first, once the longer one's replies are cut to the other's.

    They are cut in two ways: to their first words, and to words from all through them.
    """
    sides = [[*_turns(run)] for run in (first, second)]
    if not all(sides):
        return math.nan, math.nan
    most = round(min(fmean(len(turn.said.split()) for turn in side) for side in sides))
    if most < _ROOM:
        return 0, 0

    def gap(cut: Cut) -> float:
        a, b = (
            [Turn(asked, " ".join(cut(said.split(), most))) for asked, said in side]
            for side in sides
        )
        return fmean(turn.taken_up for turn in b) - fmean(turn.taken_up for turn in a)

    return gap(lambda words, count: words[:count]), gap(_spread)


def _spread(words: Sequence[str], count: int) -> Sequence[str]:
    return [words[len(words) * at // count] for at in range(count)]


def _turns(run: Run, part: slice = slice(None)) -> Iterator[Turn]:
    """The steps that reply to one message of the user's are one turn."""
    steps = run.episode.steps[part]
    turns: Iterable[tuple[str, Iterable[Answer]]] = [(run.question.text, steps)]
    if run.episode.places:
        asked = zip((q.text for q in run.episode.prompts(run.question, part)), steps, strict=True)
        turns = ((q, [step for _, step in own]) for q, own in groupby(asked, itemgetter(0)))
    for question, own in turns:
        if (said := " ".join(map(_words, own)).strip()) and (stems := _stems_of(question)):
            yield Turn(stems, said)


def _words(step: Answer) -> str:
    """Those of its prose. A step that only calls tools, or is JSON of short values, has none."""
    return bare_words(prose_in(step.abridged().text))


@lru_cache(maxsize=100)
def _stems_of(question: str) -> frozenset[str]:
    words = set(words_in(question)) - _LEFT_BY_APOSTROPHES
    return frozenset(filter(None, map(_stem, words)))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    """What an answer must have of a word, with a space where that must begin or end one."""
    if not is_content(word):
        return ""
    if word[0].isdigit():
        return f" {word} "
    if _TAKES_PREFIXES.match(word):
        return (word[2:] if word.startswith("ال") and len(word) > 4 else word)[:_STEM]
    is_korean = "가" <= word[0] <= "힣"
    return f" {_ENGLISH_ENDING.sub('', word)[: _KOREAN_STEM if is_korean else _STEM]}"
