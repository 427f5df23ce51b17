"""`Scorer`: a study's distance and its embedders, each of which loads when it is first needed."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from raydist.distances.base import AnswerPair, Distance
from raydist.distances.encoders import Encoders
from raydist.distances.estimators import Measurement, Scoring
from raydist.imports import bulk_load
from raydist.models.checkpoint import Checkpoint

if TYPE_CHECKING:
    from raydist.distances.embedding import EmbeddingDistance


class Scorer:
    """There is one in each process that measures answers."""

    def __init__(self, load: Callable[[Encoders | None], Distance]) -> None:
        """`load` makes the distance with other models than the study's own, or else with those."""
        self._load, self._distances = load, dict[Encoders | None, Distance]()
        self._embeddings: dict[Checkpoint, EmbeddingDistance] = {}

    def measure(self, cases: Sequence[AnswerPair], scoring: Scoring) -> list[Measurement]:
        """Each case goes to the distance with its models. With none, the study's own loads."""
        found: dict[int, Measurement] = {}
        for encoders in dict.fromkeys(case.encoders for case in cases) or [None]:
            own = {at: case for at, case in enumerate(cases) if case.encoders == encoders}
            found |= zip(
                own, self._distance(encoders).measure([*own.values()], scoring), strict=True
            )
        return [found[at] for at in range(len(cases))]

    def embed(self, embedder: Checkpoint, work: Callable[..., Any], *arguments: object) -> Any:
        """Call `work` with an embedder, which is the distance's own if that has loaded."""
        with bulk_load():
            from raydist.distances.embedding import EmbeddingDistance

        if embedder not in self._embeddings:
            loaded = (
                each for each in self._distances.values() if isinstance(each, EmbeddingDistance)
            )
            same = next((each for each in loaded if each.embedder == embedder), None)
            self._embeddings[embedder] = same or EmbeddingDistance(embedder)
        return work(self._embeddings[embedder], *arguments)

    def _distance(self, encoders: Encoders | None) -> Distance:
        if encoders not in self._distances:
            self._distances[encoders] = self._load(encoders)
        return self._distances[encoders]


Task = Callable[[Scorer], Any]
"""Work for a scorer, which can be pickled."""
