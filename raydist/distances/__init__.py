"""The registry of distances between answers.

To add one, write a subclass of `base.TextDistance` in a file of its own, and give it an entry in
`DISTANCES`. The options, the help, the cost and the contract suite all follow from the entry.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from raydist.imports import bulk_load

if TYPE_CHECKING:
    from raydist.distances.base import Distance
    from raydist.distances.encoders import Encoders
    from raydist.distances.scorer import Scorer
    from raydist.functions import Function
    from raydist.models.checkpoint import Checkpoint


@dataclass(frozen=True)
class DistanceKind:
    """Where a distance is implemented, and what it needs."""

    path: str
    """Its class, as `module:name`. It is imported on use, since some take seconds."""
    needs_embedder: bool = False
    needs_nli: bool = False
    """It finds the sentences that conflict, so that `contradicts` can be tested."""
    needs_probabilities: bool = False
    """It compares the probabilities that two local models give each token of both answers. That
    leaves no sampling noise to subtract, and costs each model a pass over the other's answer."""
    samples: int | None = None
    """The answers that it takes from each model by default, if it needs more than usual."""
    revision: int = 0
    """Raise it whenever the method's values change, so that stored ones are measured again."""
    explanation: str = ""
    """Tells a report's reader what the figures are, in place of the estimator's sentence."""
    scale: str = "Distances run from 0, for the same answer, to about 1."
    tip: str = ""
    """Recommends it in a comparison of models that share a tokenizer."""


DISTANCES = {
    "embedding": DistanceKind("raydist.distances.embedding:EmbeddingDistance", needs_embedder=True),
    "meaning": DistanceKind(
        "raydist.distances.meaning:MeaningDistance",
        needs_embedder=True,
        needs_nli=True,
        samples=2,
        scale="Two answers are at 0 if no claims of theirs conflict, and near 1 if one does.",
    ),
    "lexical": DistanceKind("raydist.distances.lexical:LexicalDistance"),
    "token": DistanceKind(
        "raydist.distances.token:TokenDistance",
        needs_probabilities=True,
        explanation="A distance here is the chance, at each step of an answer, that the two models "
        "must pick different tokens. Equal models are at 0.",
        tip="These models share a tokenizer, so --distance token can compare the odds that they "
        "give each token. That is far more precise.",
    ),
    "kde": DistanceKind("raydist.distances.kde:KdeDistance", needs_embedder=True, samples=4),
}
OWN_DISTANCE = DistanceKind("raydist.distances.own:FunctionDistance")
DEFAULT_DISTANCE, FASTEST_DISTANCE = "embedding", "lexical"
DEFAULTS = {
    "embedder": "sentence-transformers/all-MiniLM-L6-v2",
    "nli": "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
}
SCREEN = "cross-encoder/nli-deberta-v3-xsmall"
MULTILINGUAL = {
    "embedder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "nli": "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
}
"""What stands in for each default, on the texts that it can't read."""


@dataclass(frozen=True)
class DistanceSpec:
    """A study's distance, with its models pinned. It is small, and can be sent to a scorer."""

    name: str
    kind: DistanceKind
    embedder: "Checkpoint | None" = None
    function: "Function | None" = None
    """The user's own, which is called in their process, and whose values are never reused."""
    nli: "Checkpoint | None" = None
    screen: "Checkpoint | None" = None

    @property
    def encoders(self) -> "Encoders":
        from raydist.distances.encoders import Encoders

        return Encoders(self.embedder, self.nli, self.screen)

    def load(self) -> "Scorer":
        from raydist.distances.scorer import Scorer

        return Scorer(self._load)

    def _load(self, others: "Encoders | None") -> "Distance":
        models = filter(None, [self.function, *(others or self.encoders)])
        with bulk_load():
            distance: Distance = resolve_name(self.kind.path)(*models)
        return distance
