"""How a study says where it is. It imports little, so that progress shows at once."""

import logging
from typing import NamedTuple

STOPPING = "Stopping"
"""The stage of a run that only waits for the replies on their way. It has no time left to show."""


class Activity(NamedTuple):
    """What the models are at."""

    doing: str = ""
    waiting_for: str = ""
    """What is overdue: replies that take long, or an endpoint that is down."""


class Status(NamedTuple):
    """How far a study has come."""

    done: int
    """Questions and answers that are settled, reused ones included."""
    made: int
    activity: str
    waiting_for: str = ""


class Progress:
    """Hears how a study is going. This one says nothing but warnings."""

    def say(self, message: str) -> None:
        """Something that the user should know now."""

    def warn(self, message: str) -> None:
        """Something for which the user may want to stop the run."""
        logging.getLogger(__name__).warning("Warning: %s", message)

    def stage(self, name: str, total: int | None = None) -> None:
        """A stage begins. `total` is the study's questions and answers, as far as is known."""

    def update(self, status: Status) -> None:
        """More work is done. It may be called from another thread."""


class Metrics:
    """Hears of each generation, for a monitoring system. This one keeps nothing."""

    def made(self, model: str, prompt_tokens: int, tokens: int) -> None: ...

    def reused(self, model: str) -> None: ...

    def progress(self, share: float) -> None: ...
