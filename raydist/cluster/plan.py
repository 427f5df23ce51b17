"""Everything that the cluster needs to know about a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import SecretStr

from raydist.distances import DistanceSpec
from raydist.keys import digest
from raydist.models.checkpoint import Checkpoint
from raydist.models.engine import Sampling
from raydist.models.model import Model
from raydist.models.spec import PACE
from raydist.questions.writer import Writer
from raydist.store.transcript import Entry
from raydist.topics.tree import Node


@dataclass(frozen=True)
class Plan:
    location: str
    """Where the run is kept."""
    models: Mapping[str, Model]
    """By label."""
    streams: Mapping[str, str]
    """By label. Models on one stream get the same noise."""
    sampling: Sampling
    seed: int
    distance: DistanceSpec | None = None
    writer: Writer | None = None
    questions: Sequence[Entry] = ()
    """Without a writer: the user's own. A slot's number is its place here."""
    topics: Sequence[Node] = ()
    inputs: str = ""
    """A digest of the files that the study reads."""
    max_loaded: int | None = None
    max_calls: int | None = None
    keys: Mapping[str, SecretStr] = field(default_factory=dict)
    """API keys, by model identity. They travel in Ray's memory, never in a file or a log."""

    @property
    def name(self) -> str:
        """The prefix of this run's applications and actors on a cluster."""
        return f"raydist-{digest(self.location)[:6]}"

    @property
    def identity(self) -> str:
        """Changes with the weights behind any of its names."""
        models = [model.identity for model in self.models.values()]
        distance, writer = (
            self.distance and self.distance.identity,
            self.writer and self.writer.series,
        )
        return digest(models, distance, writer, self.inputs, self.topics, self.questions)

    @property
    def deployed(self) -> dict[str, Model]:
        """One model for each identity, the writer first: it is the first to be needed."""
        models: dict[str, Model] = {}
        for model in ([self.writer.model] if self.writer else []) + list(self.models.values()):
            first = models.setdefault(model.identity, model)
            # How it is run may have been said of any of its namesakes.
            given = model.spec.model_dump(include={*PACE, "api_key_env"}, exclude_defaults=True)
            merged = first.spec.model_copy(update=given)
            models[model.identity] = replace(
                first, spec=merged, served=first.served or model.served
            )
        return models

    @property
    def checkpoints(self) -> list[Checkpoint]:
        embedder = self.distance.embedder if self.distance else None
        parts = [part for m in self.deployed.values() for part in (m.checkpoint, m.adapter)]
        return list(dict.fromkeys(filter(None, [*parts, embedder])))
