"""All that a study needs of the machinery under it."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from raydist.cluster.work import Ask, Campaign, Job
from raydist.distances.estimators import Measurement
from raydist.models.engine import Reply
from raydist.questions.slot import Slot
from raydist.results import Tally


class Records(Protocol):
    """What has been measured, by models here or before."""

    def transcript(self, labels: Sequence[str], slot: Slot) -> tuple[str, dict[str, str]]:
        """A measured question, and the answers to it."""
        ...

    def tally(self) -> Tally: ...


class Lab(Records, Protocol):
    def stage(self, name: str, total: int | None = None) -> None:
        """Say what comes next. `total` is the study's questions and answers in all."""
        ...

    def write(self, slots: Sequence[Slot]) -> list[str | None]: ...

    def answer(self, asks: Sequence[Ask]) -> list[Reply]: ...

    def supply(self, jobs: Sequence[Job]) -> None:
        """Write each job's questions and have its pair answer them, without scoring."""
        ...

    def measure(self, jobs: Sequence[Job]) -> list[list[Measurement]]:
        """Write each job's questions, have its pair answer them, and score the answers."""
        ...

    def search(self, campaign: Campaign) -> None:
        """Measure the campaign's rounds until it has no more."""
        ...

    def recall(self, key: str) -> Any: ...

    def remember(self, values: Mapping[str, Any]) -> None: ...

    def keep(self, key: str) -> None:
        """Store the transcript of all that was asked."""
        ...
