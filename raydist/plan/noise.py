"""How a study deals with sampling noise: models share it, or it is subtracted, or it stays."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from raydist.dialogue import MISSING, Question
from raydist.distances import DistanceKind
from raydist.models.identity import api_name
from raydist.models.model import Model
from raydist.plan import keys
from raydist.plan.inputs import Inputs
from raydist.plan.sources import SavedSource
from raydist.results.common import Estimator

_ONE_ANSWER = (
    "With one answer from {}, every distance includes the chance variation in a model's own "
    "wording. To subtract it, save two or more answers to each question (in a table, numbered in "
    "a column `sample`)."
)
_UNCHECKED = (
    "Warning: this run was begun with one answer to each question. If a model varies even at "
    "temperature 0, that is in every distance. --samples 2 subtracts it, and keeps these answers."
)
_SHARED_NOISE = (
    "With the same random numbers a model never contradicts itself, so every conflict counts. "
    "--samples 2 sets them against those that other random numbers bring."
)


@dataclass(frozen=True)
class Noise:
    """How many samples each model gives, and whose random numbers each one draws."""

    samples: int
    is_given: bool
    """Whether the user set `--samples`. If not, some cases may get a second answer."""
    coupled: bool | None
    """Whether the models share their sampling noise. None for saved answers that don't say."""
    streams: Sequence[str] = ()
    """Each live model's stream of random numbers. Local models on one stream are coupled."""
    uncoupled: str | None = None
    """Why live models don't share their noise."""
    greedy: bool = False
    """The study relies on temperature 0 to make each model's first answer its only one."""
    single_answers: bool = False
    """Most cases have one saved answer, so the noise can't be measured."""
    notes: Sequence[str] = ()

    def measured(self, kind: DistanceKind) -> "Noise":
        """This noise, where temperature 0 has turned out not to remove it."""
        return replace(self, samples=_usual_samples(kind, coupled=False), greedy=False)

    def unchecked(self) -> "Noise":
        """This noise, in a run whose models are not asked whether they repeat themselves."""
        return replace(self, greedy=False, notes=[_UNCHECKED]) if self.greedy else self

    def estimator(self, kind: DistanceKind) -> Estimator:
        """The one rule, for live and saved answers: subtract the noise wherever it is measured."""
        if self.coupled:
            return "coupled"
        is_measured = self.samples > 1 and not self.single_answers
        # Probabilities have no sampling noise to subtract.
        return "excess" if is_measured and not kind.needs_probabilities else "raw"


def among_live(
    models: Sequence[Model],
    kind: DistanceKind | None,
    samples: int | None,
    temperature: float,
    *,
    independent: bool,
) -> Noise:
    """The noise of live models, under `--samples`, for a distance of that `kind` or for none."""
    reason = "--independent was given" if independent else why_not_coupled(models)
    has_noise = any(model.spec.body.get("temperature", temperature) for model in models)
    hides_conflicts = kind and kind.needs_nli and not reason and samples == 1 and temperature
    return Noise(
        samples or (_usual_samples(kind, not reason) if kind and has_noise else 1),
        is_given=bool(samples),
        coupled=not reason,
        streams=_streams(models, coupled=not reason),
        uncoupled=reason if len(models) > 1 else None,
        greedy=bool(kind) and not (samples or has_noise),
        notes=[_SHARED_NOISE] if hides_conflicts else [],
    )


def with_saved(
    inputs: Inputs,
    models: Sequence[Model],
    kind: DistanceKind | None,
    given: int | None,
    *,
    independent: bool,
    is_comparison: bool,
) -> Noise:
    """The noise of saved answers and any live `models` beside them. `given` is `--samples`."""
    coupled = False if models else inputs.coupled or None
    samples, is_single, notes = (given or 1) if models else inputs.samples, False, []
    if inputs.is_replay:
        # Each logged step gets one answer. Its stream is the one that it would have as a case.
        is_repeated = given > 1 if given else _are_last_steps_repeated(*inputs.saved.values())
        is_shared = not (is_repeated or independent or why_not_coupled(models))
        streams = _streams(models, coupled=is_shared, first_copy=int(is_repeated))
        return Noise(1, bool(given), coupled, streams, single_answers=True)
    if kind and not coupled:
        sources, questions = list(inputs.saved.values()), inputs.questions
        is_repeated = _are_repeated(sources * 2 if len(sources) == 1 else sources, questions)
        if is_repeated and models and not given:
            samples = _usual_samples(kind, coupled=False)
        is_single = not is_repeated or (bool(models) and samples == 1)
        # A ranking of single answers is the usual case, and its report says that they are raw.
        if is_single and (is_comparison or samples > 1):
            once = [s.label for s in sources if not _are_repeated([s, s], questions)]
            whose = ", ".join(once) if 0 < len(once) < len(sources) else "each model"
            notes.append(_ONE_ANSWER.format(whose))
    # With a snapshot's own noise, a model that has not changed gives its answers again. But to
    # subtract sampling noise, the two sides' must be independent.
    is_shared = samples == 1 and not (independent or why_not_coupled(models))
    streams = _streams(models, coupled=is_shared, first_copy=int(samples > 1))
    return Noise(samples, bool(given), coupled, streams, single_answers=is_single, notes=notes)


def why_not_coupled(models: Sequence[Model]) -> str | None:
    """What keeps the models from sharing their noise; None if nothing does."""
    if any(model.spec.function for model in models):
        return "a function can't share its sampling noise"
    if not all(model.vocabulary for model in models):
        return "an API can't share its sampling noise"
    return "their tokenizers differ" if len({model.vocabulary for model in models}) > 1 else None


def _streams(models: Sequence[Model], coupled: bool, first_copy: int = 0) -> list[str]:
    """Each model's stream. Adding a model or moving a server leaves the others' as they are."""
    if coupled:
        return [keys.SHARED_STREAM for _ in models]
    copies, streams = Counter[tuple[str, str | None]](), []
    for model in models:
        name = (model.configured if model.checkpoint else api_name(model.spec), model.spec.system)
        streams.append(keys.own_stream(*name, first_copy + copies[name]))
        copies[name] += 1
    return streams


def _usual_samples(kind: DistanceKind, coupled: bool) -> int:
    """The answers that a distance takes from each live model, above temperature 0."""
    return kind.samples or (1 if coupled or kind.needs_probabilities else 2)


def _are_repeated(sources: Sequence[SavedSource], questions: Sequence[Question]) -> bool:
    """Whether, in every pair, both sampled most of the questions that they share more than once."""
    if len(sources) > 1 and all(len(own) < 2 for s in sources for own in s.by_case.values()):
        return False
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


def _are_last_steps_repeated(log: SavedSource) -> bool:
    """Whether most of the prompts with which a log's episodes end were answered more than once."""
    counts = Counter(
        (id, episode.prompt(-1) if episode.places else None)
        for id, own in log.by_case.items()
        for episode in own
    )
    return sum(count > 1 for count in counts.values()) > len(counts) / 2
