"""A search as its runner sees it: rounds to ask for, and measurements to tell."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import count
from typing import NamedTuple

from raydist.cases import Pair
from raydist.dialogue import Question
from raydist.lab.handover import Handover
from raydist.lab.lab import Begun, Lab
from raydist.lab.workers import Measurements
from raydist.plan.plan import Job


class Share(NamedTuple):
    """The questions of a round that one pair proposed."""

    pair: Pair
    questions: Sequence[Question]


class Round(NamedTuple):
    number: int
    shares: Sequence[Share]
    job: Job


class Rounds(ABC):
    """A search whose rounds overlap, and whose course does not depend on which ends first.

    A round is proposed while the `lag` rounds before it may still be under way, and from the rounds
    before those alone. So the models have work while a slow reply is awaited.
    """

    measures = True
    """Whether it needs its questions' distances."""

    def __init__(self, lab: Lab, lag: int) -> None:
        self.lab, self._lag, self._numbers = lab, lag, count(1)
        self._unlearnt: deque[Round] = deque()
        self._told: dict[int, Measurements] = {}
        self._has_asked_all = False

    @property
    def is_finished(self) -> bool:
        return self._has_asked_all and not self._unlearnt

    def ask(self) -> Round | None:
        """The next round. None if there is no other, or if an earlier one must be told first."""
        if not self._can_propose:
            return None
        round = None
        if shares := self._propose():
            job = self._job([question for share in shares for question in share.questions])
            self._unlearnt.append(round := Round(next(self._numbers), shares, job))
        self._has_asked_all = not shares
        self._catch_up()
        return round

    def tell(self, round: Round, found: Measurements) -> None:
        """Take a round's measurements. Rounds may be told in any order."""
        self._told[round.number] = found
        self._catch_up()

    def begin(self, round: Round) -> Begun:
        """Have the lab do a round, as far as its store lacks it."""
        return self.lab.begin([round.job], measure=self.measures)

    def handovers(self) -> dict[Future[Handover | None], Round]:
        """Ask for the rounds that can be proposed now, and have the lab prepare them for trials."""
        asked = iter(self.ask, None)
        return {self.lab.hand_over(round.job, measure=self.measures): round for round in asked}

    def play(self) -> None:
        under_way: deque[tuple[Round, Begun]] = deque()
        while True:
            under_way += ((round, self.begin(round)) for round in iter(self.ask, None))
            if not under_way:
                return
            round, begun = under_way.popleft()
            self.tell(round, self.lab.finish(begun))

    @property
    def _can_propose(self) -> bool:
        return not self._has_asked_all and len(self._unlearnt) <= self._lag

    def _catch_up(self) -> None:
        """Learn from the rounds that the next proposal is to see, in their order."""
        while not self._can_propose and self._unlearnt and self._unlearnt[0].number in self._told:
            round = self._unlearnt.popleft()
            self._learn(round.job, self._told.pop(round.number))

    @abstractmethod
    def _propose(self) -> Sequence[Share]:
        """The next round's questions, or none if the search is over."""

    @abstractmethod
    def _job(self, questions: Sequence[Question]) -> Job: ...

    @abstractmethod
    def _learn(self, job: Job, found: Measurements) -> None: ...
