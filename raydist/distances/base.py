"""What every distance takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from raydist.dialogue import Answer
from raydist.distances.estimators import Measurement, Scoring, Texts, estimate_distance
from raydist.distances.structured import by_structure
from raydist.structure import respelt

if TYPE_CHECKING:
    from raydist.distances.encoders import Encoders
    from raydist.models.checkpoint import Checkpoint


class AnswerPair(NamedTuple):
    """Two models' samples for one question."""

    a: Sequence[Answer]
    b: Sequence[Answer]
    crossed: Sequence[tuple[Answer, Answer]] = ()
    """For a distance that needs probabilities: b's along each of a's answers, and a's along b's."""
    encoders: "Encoders | None" = None
    """The models that read these answers, if the study's own can't."""


class Distance(ABC):
    """A batched function of two models' answers."""

    def __init__(self, embedder: "Checkpoint | None" = None) -> None:
        self.embedder = embedder

    @abstractmethod
    def measure(self, cases: Sequence[AnswerPair], scoring: Scoring) -> list[Measurement]:
        """Each case's measurement, which must not depend on its batch."""


class TextDistance(Distance):
    """A distance between two texts, from which the estimators make one between two models."""

    @abstractmethod
    def between(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Each pair's distance. It is symmetric, and 0 for equal texts."""

    def measure(self, cases: Sequence[AnswerPair], scoring: Scoring) -> list[Measurement]:
        between = by_structure(self.between)
        return [estimate_distance(between, texts(c.a), texts(c.b), scoring) for c in cases]


def texts(answers: Sequence[Answer]) -> Texts:
    return [respelt(answer.text) or None for answer in answers]
