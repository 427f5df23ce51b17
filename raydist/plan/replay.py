"""Asking a live model each step of a log again, with the log's history up to there."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from raydist.cases import Episode
from raydist.dialogue import Question, Span
from raydist.plan.sources import SavedSource


@dataclass(frozen=True)
class Replay:
    """The questions that stand for a case of a log whose episodes have several steps."""

    log: SavedSource

    def calls(self, question: Question) -> int:
        """The most that a case takes of the live model."""
        return 1 if question.span else sum(len(e.steps) for e in self.log.episodes(question))

    def opening(self, question: Question) -> Question:
        """The question for a case's very first step."""
        return replace(question, span=Span(0, 0, 1))

    def parts(self, question: Question, first: Episode | None = None) -> list[list[Question]]:
        """For each logged episode of a case, the questions that ask it again.

        `first` is a function's reply to the `opening`. One that runs its own tools is asked only
        at the user's turns, and one that plays the user too, only once.
        """
        found, seen = [], Counter[Question]()
        for number, episode in enumerate(self.log.episodes(question)):
            found.append(own := list[Question]())
            for start, stop in pairwise([*_starts(episode, first), len(episode.steps)]):
                # The case's own question stands for its first prompt. It may have gained choices.
                is_later = episode.places and (number or start)
                asked = question.worded_as(episode.prompt(start)) if is_later else question
                own.append(replace(asked, span=Span(number, start, stop, seen[asked])))
                seen[asked] += 1
        return found


def _starts(logged: Episode, first: Episode | None) -> list[int]:
    """The logged steps at which the live model is asked."""
    if not (first and first.places and logged.places):
        return [*range(len(logged.steps))]
    if first.user_turns > 1:
        return [0]

    def turn(step: int) -> object:
        which, length = logged.places[step]
        return sum(m.role == "user" for m in logged.conversations[which].messages[:length]), which

    return [next(steps) for _, steps in groupby(range(len(logged.steps)), turn)]
