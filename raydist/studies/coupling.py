"""Which models share their noise, and so which estimator a study uses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from raydist.distances.estimators import Scoring
from raydist.keys import digest
from raydist.models.model import Model
from raydist.studies.settings import Settings


@dataclass(frozen=True)
class Coupling:
    scoring: Scoring
    streams: dict[str, str]
    obstacle: str | None
    """Why the models aren't coupled."""


def couple(models: Sequence[Model], settings: Settings) -> Coupling:
    obstacle = None
    if settings.independent:
        obstacle = "--independent was given"
    elif not all(model.vocabulary for model in models):
        obstacle = "an API can't share its sampling noise"
    elif len({model.vocabulary for model in models}) > 1:
        obstacle = "their tokenizers differ"
    if obstacle is None:
        streams = {model.label: "shared" for model in models}
        return Coupling(Scoring("coupled", settings.samples or 1), streams, None)
    samples = settings.samples or (2 if settings.temperature else 1)
    return Coupling(Scoring("excess" if samples > 1 else "raw", samples), _own(models), obstacle)


def _own(models: Sequence[Model]) -> dict[str, str]:
    """A stream for each, which adding a model or moving a server leaves as it is."""
    copies: Counter[str] = Counter()
    streams = {}
    for model in models:
        name = digest(model.identity if model.checkpoint else model.spec.name, model.spec.system)
        streams[model.label] = f"{name}-{copies[name]}"
        copies[name] += 1
    return streams
