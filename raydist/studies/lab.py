"""All that a study needs of the machinery under it."""

from collections.abc import Sequence
from typing import Any, Protocol

from raydist.cluster.work import Campaign, Job, Status
from raydist.distances.estimators import Measurement
from raydist.questions.slot import Slot
from raydist.results import Tally


class Lab(Protocol):
    def measure(self, jobs: Sequence[Job]) -> list[list[Measurement]]:
        """Write each job's questions, have its pair answer them, and score the answers."""
        ...

    def search(self, campaign: Campaign) -> None:
        """Measure the campaign's rounds until it has no more."""
        ...

    def transcript(self, labels: Sequence[str], slot: Slot) -> tuple[str, dict[str, str]]:
        """A measured question, and the answers to it."""
        ...

    def recall(self, key: str) -> Any: ...

    def remember(self, key: str, value: Any) -> None: ...

    def tally(self) -> Tally: ...


class Progress:
    """Hears how a study is going. This one says nothing."""

    def say(self, message: str) -> None:
        """Something that the user should know now."""

    def stage(self, name: str, total: int | None = None) -> None:
        """`total` is the study's questions and answers in all, as far as is known."""

    def update(self, status: Status) -> None:
        """Called from another thread."""
