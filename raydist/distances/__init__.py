"""Distances between answers, and the estimators that turn them into a question's distance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from raydist.distances.lexical import LexicalDistance
from raydist.models.checkpoint import Checkpoint


class Distance(Protocol):
    def between(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Symmetric, 0 for equal texts, and the same to the last bit in any batch."""
        ...


@dataclass(frozen=True)
class DistanceSpec:
    name: str
    embedder: Checkpoint | None = None
    revision: int = 0

    @property
    def identity(self) -> list[str | None]:
        return [self.name, self.embedder.revision if self.embedder else None]

    @property
    def by_token(self) -> bool:
        """Then the models themselves give it, and there is nothing to load."""
        return self.name == "token"

    def load(self) -> Distance:
        if self.embedder is None:
            return LexicalDistance()
        from raydist.distances.embedding import EmbeddingDistance  # It loads torch.

        return EmbeddingDistance(self.embedder)
