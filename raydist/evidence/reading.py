"""Reading traits off episodes, which may have many steps."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from raydist.cases import joined
from raydist.dialogue import Answer
from raydist.results.comparison import SHARE
from raydist.stats.permutation import Array
from raydist.structure import comparable
from raydist.traits.base import EpisodeTrait, Reads, Replies, Reply, Run, Trait


class Reader:
    """Gives a trait's value on each of some runs.

    In a replay, the number of steps depends on the logged model, and the live one answers each
    with no memory of its others. Whether *any* step has a trait then differs between equal models,
    and only the sum over the steps does not. So there, a share's value is a count of steps.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        self.is_replay = any(run.episode.is_replay for run in runs)
        self._sizes = np.array([len(run.episode.steps) for run in runs], dtype=int)
        self.has_steps = bool(self._sizes.max(initial=1) > 1)
        """Whether any run has several steps."""
        self.starts = np.concatenate([[0], self._sizes.cumsum()])
        """Where each run's steps begin in `steps`, and where the last one's end."""

    @cached_property
    def steps(self) -> Replies:
        """Every step as traits read it: in one spelling, and cut down if it is a runaway."""
        return Replies(
            Reply(question, comparable(step.abridged()))
            for question, episode, _ in self.runs
            for step in episode.steps
        )

    def steps_of(self, run: int) -> list[Answer]:
        return [reply.answer for reply in self.steps[self.starts[run] : self.starts[run + 1]]]

    @cached_property
    def wholes(self) -> Replies:
        """Each run's steps as one answer."""
        if not self.has_steps:
            return self.steps
        return Replies(
            Reply(run.question, joined(self.steps_of(n))) for n, run in enumerate(self.runs)
        )

    @cached_property
    def lasts(self) -> list[Reply]:
        return [self.steps[end - 1] for end in self.starts[1:]]

    @cached_property
    def for_a_model(self) -> list[Reply]:
        """What a model reads to mark a trait. In a replay, only first steps are on equal terms."""
        return [self.steps[start] for start in self.starts[:-1]] if self.is_replay else self.wholes

    def values(self, trait: Trait, counted: NDArray[np.bool] | None = None) -> Array:
        """NaN stands for no value. A replay's sums take only the steps that are `counted`."""
        if isinstance(trait, EpisodeTrait):
            values = np.array(trait.of_runs(self.runs), dtype=float)
            return values.clip(max=1) if trait.unit == SHARE and not self.is_replay else values
        if trait.in_words:
            return np.array(trait.measure(self.for_a_model), dtype=float)
        if not (self.is_replay or (trait.reads is Reads.STEPS and self.has_steps)):
            replies = self.lasts if trait.reads is Reads.LAST else self.wholes
            return np.array(trait.measure(replies), dtype=float)
        values = np.array(trait.measure(self.steps), dtype=float)
        if not self.is_replay:
            return self._gathered(values, np.fmax if trait.unit == SHARE else np.add)
        if trait.reads is Reads.WHOLE:  # Such as a field, in a step that calls another tool.
            has_text = [bool(reply.answer.text) for reply in self.steps]
            values = np.where(has_text, np.nan_to_num(values), values)
        if counted is not None:
            values = np.where(counted, values, np.nan)
        return self._gathered(values, np.add)

    def _gathered(self, values: Array, how: np.ufunc) -> Array:
        """From the steps' values to the runs'. A run has none if none of its steps has."""
        is_known = np.logical_or.reduceat(~np.isnan(values), self.starts[:-1])
        return np.where(is_known, how.reduceat(np.nan_to_num(values), self.starts[:-1]), np.nan)

    def answered_by_both(self, pairs: Sequence[tuple[int, int]]) -> NDArray[np.bool]:
        """For each step, whether it and its counterpart in these pairs of runs are not blank."""
        answers = (reply.answer for reply in self.steps)
        is_given = np.array([bool(a.text) or a.unanswered == "refused" for a in answers])
        for pair in pairs:
            first, second = (slice(self.starts[run], self.starts[run + 1]) for run in pair)
            if self._sizes[pair[0]] == self._sizes[pair[1]]:
                is_given[first] = is_given[second] = is_given[first] & is_given[second]
        return is_given
