"""Which models share their sampling noise, and so which estimator a study uses."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from raydist import keys
from raydist.dialogue import MISSING, Question
from raydist.distances import DistanceKind
from raydist.models.model import Model
from raydist.results import Estimator
from raydist.run.sources import SavedSource


def why_not_coupled(models: Sequence[Model]) -> str | None:
    """What keeps the models from sharing their noise; None if nothing does."""
    if any(model.spec.function for model in models):
        return "a function can't share its sampling noise"
    if not all(model.vocabulary for model in models):
        return "an API can't share its sampling noise"
    return "their tokenizers differ" if len({model.vocabulary for model in models}) > 1 else None


def noise_streams(models: Sequence[Model], coupled: bool, first_copy: int = 0) -> list[str]:
    """Each model's stream. Adding a model or moving a server leaves the others' as they are."""
    if coupled:
        return [keys.SHARED_STREAM for _ in models]
    copies, streams = Counter[tuple[str, str | None]](), []
    for model in models:
        name = (
            model.configured if model.checkpoint else keys.api_name(model.spec),
            model.spec.system,
        )
        streams.append(keys.own_stream(*name, first_copy + copies[name]))
        copies[name] += 1
    return streams


def usual_samples(kind: DistanceKind, coupled: bool) -> int:
    """The answers that a distance takes from each live model, above temperature 0."""
    return kind.samples or (1 if coupled or kind.needs_probabilities else 2)


def estimator_for(kind: DistanceKind, coupled: bool, samples: int) -> Estimator:
    """The one rule, for live and saved answers: subtract sampling noise wherever it is measured."""
    if coupled:
        return "coupled"
    # Probabilities have no sampling noise to subtract.
    return "excess" if samples > 1 and not kind.needs_probabilities else "raw"


def are_repeated(sources: Sequence[SavedSource], questions: Sequence[Question]) -> bool:
    """Whether, in every pair, both sampled most of the questions that they share more than once."""
    samples = [[source.samples(question) for question in questions] for source in sources]
    asked = np.array([[sum(a != MISSING for a in each) for each in row] for row in samples])
    usable = np.array([[sum(bool(a.text) for a in each) for each in row] for row in samples])

    def in_common(has: np.ndarray) -> np.ndarray:
        """For each pair, the questions of which it holds for both."""
        return np.asarray((has @ has.T.astype(float))[np.triu_indices(len(sources), 1)])

    measurable = in_common(usable > 0)
    mostly = in_common(asked > 1) > in_common(asked > 0) / 2
    enough = in_common(usable > 1) >= np.minimum(2, measurable)
    return bool((mostly & enough)[measurable > 0].all())
