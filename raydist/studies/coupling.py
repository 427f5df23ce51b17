"""Which models share their noise, and so which estimator a study uses."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from raydist.distances.estimators import Scoring
from raydist.errors import InputError
from raydist.keys import digest
from raydist.models.model import Model
from raydist.studies.lab import Records
from raydist.studies.settings import Settings

_KDE_SAMPLES = 4


@dataclass(frozen=True)
class Coupling:
    scoring: Scoring
    streams: dict[str, str]
    obstacle: str | None
    """Why the models aren't coupled."""


def couple(models: Sequence[Model], settings: Settings, distance: str = "") -> Coupling:
    obstacle = None
    if not all(model.vocabulary for model in models):
        obstacle = "an API can't share its sampling noise"
    elif len({model.vocabulary for model in models}) > 1:
        obstacle = "their tokenizers differ"
    if obstacle and distance == "token":
        raise InputError(
            "--distance token needs local models with one tokenizer, and these can't be compared "
            f"token by token, since {obstacle}. Use --distance embedding."
        )
    if settings.independent:
        obstacle = "--independent was given"
    usual = _KDE_SAMPLES if distance == "kde" else 2 if obstacle and distance != "token" else 1
    samples = settings.samples or (usual if settings.temperature else 1)
    if obstacle is None:
        streams = {model.label: "shared" for model in models}
        return Coupling(Scoring("coupled", samples), streams, None)
    # The token distance is between distributions, and has no sampling noise to subtract.
    excess = samples > 1 and distance != "token"
    return Coupling(Scoring("excess" if excess else "raw", samples), _own(models), obstacle)


def check_greedy(records: Records, labels: Iterable[str], settings: Settings) -> None:
    """At temperature 0 one answer is taken to be the only one, which an API may not grant."""
    if settings.temperature or settings.samples:
        return
    usage = records.tally().usage
    for label in labels:
        if label in usage and "temperature" in usage[label].dropped:
            raise InputError(
                f"{label} refuses --temperature 0, so its sampling noise would count as a "
                "difference. Add --samples 2. With this run's folder as --out, no answer is lost."
            )


def _own(models: Sequence[Model]) -> dict[str, str]:
    """A stream for each, which adding a model or moving a server leaves as it is."""
    copies: Counter[str] = Counter()
    streams = {}
    for model in models:
        name = digest(model.identity if model.checkpoint else model.spec.name, model.spec.system)
        streams[model.label] = f"{name}-{copies[name]}"
        copies[name] += 1
    return streams
