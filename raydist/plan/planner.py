"""`Planner`: from a study's settings and inputs to its `Plan`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from raydist.distances import DistanceSpec
from raydist.errors import InputError
from raydist.grading.judging import JUDGING, VERDICTS
from raydist.models.model import Model
from raydist.models.request import Sampling
from raydist.plan import keys
from raydist.plan.history import History, recalled
from raydist.plan.inputs import Inputs, sampled
from raydist.plan.measures import (
    chosen_distance,
    distance_tips,
    requested_traits,
    untestable_traits,
)
from raydist.plan.noise import Noise, among_live, with_saved
from raydist.plan.pinning import FindServed, pin_models
from raydist.plan.plan import Explainer, Plan, Search
from raydist.plan.sources import LiveSource, Source
from raydist.plan.topics import clustered
from raydist.progress import Progress
from raydist.questions.own import customised
from raydist.questions.writer import Writer, default_template
from raydist.results.common import Measure
from raydist.settings import Settings
from raydist.store import RunFolder
from raydist.traits import CONDITIONAL
from raydist.traits.base import Trait
from raydist.traits.explainer import EXPLAINING, MARKS

_BASELINES = {"compare": 100, "rank": 200}
"""The default of `--baseline`."""


class Planner:
    """Checks a study in its constructor, so that bad input is refused before any folder is made.

    The plan itself also depends on what the run's folder holds, so `opened` builds it. A dry run
    opens no folder, and takes `preview` instead.
    """

    def __init__(
        self, settings: Settings, read: Callable[[Settings], Inputs], find_served: FindServed
    ) -> None:
        """`read` gives the study's inputs. It is called after the options have been checked."""
        self._settings, traits = settings, requested_traits(settings)
        self._distance = chosen_distance(settings)
        self.inputs = sampled(read(settings), settings.max_questions, settings.seed)
        self._models = pin_models(settings, self.inputs, find_served)
        self._noise = self._chosen_noise()
        self._notes = [*self._noise.notes]
        if self._distance and not self.inputs.saved:
            tips = distance_tips(self._distance, self._models.compared)
            self._notes += tips if settings.study == "compare" else []
        self._traits = self._testable(traits)
        self._template = None
        if writer := self._models.writer:
            template = default_template(writer, clinical=self.inputs.tree.about.clinical)
            self._template = customised(template, settings.writer_prompt, settings.writer_examples)

    @property
    def labels(self) -> list[str]:
        """The labels of the models under study, in order."""
        return [*self.inputs.labels] or [model.label for model in self._models.compared]

    def preview(self) -> Plan:
        """The plan as it would be in an empty folder, but for the tree of `--topics auto`."""
        return self._plan(self.inputs, History())

    @contextmanager
    def opened(self, folder: RunFolder, progress: Progress) -> Iterator[Plan]:
        """The plan of the run in a claimed folder. The folder's history is updated afterwards."""
        inputs, settings = self.inputs, self._settings
        with recalled(folder, self._models, inputs.day, fresh=settings.fresh) as history:
            if inputs.clusterer:
                with folder.store() as store:
                    inputs = clustered(inputs, store, settings.seed, progress)
            yield self._plan(inputs, history)

    def _plan(self, inputs: Inputs, history: History) -> Plan:
        settings, models, distance = self._settings, self._models, self._distance
        given = Sampling(settings.temperature, settings.top_p, settings.max_tokens)
        sampling, seed = replace(given, **inputs.sampling), settings.seed
        traced = bool(distance and distance.kind.needs_probabilities)
        sources: dict[str, Source] = dict(inputs.saved)
        for model, stream in zip(models.compared, self._noise.streams, strict=True):
            sources[model.label] = LiveSource(
                history.applied_to(model), sampling, seed, stream, traced
            )

        def helper(model: Model, how: Sampling, stream: str, *choices: str) -> LiveSource:
            return LiveSource(history.applied_to(model), how, seed, stream, choices=choices)

        writer = explainer = None
        if models.writer and self._template:
            names = {leaf: inputs.tree.told(leaf) for leaf in inputs.tree.leaves}
            model = history.applied_to(models.writer)
            writer = Writer(model, self._template, names, seed, settings.writer_max_tokens)
        if proposer := models.explainer:
            marker = replace(
                proposer, label=proposer.label.removesuffix("(explainer)") + "(marker)"
            )
            explainer = Explainer(
                helper(proposer, EXPLAINING, keys.PROPOSER_STREAM),
                helper(marker, EXPLAINING, keys.MARKER_STREAM, *MARKS),
            )
        judge, namer = models.judge, models.namer
        naming = Sampling(0, 1, settings.writer_max_tokens)
        return Plan(
            sources={label: sources[label] for label in self.labels},
            tree=inputs.tree,
            cases=inputs.cases,
            seed=seed,
            sampling=sampling,
            noise=self._noise,
            search=self._search(given),
            picks=inputs.picks,
            writer=writer,
            judge=helper(judge, JUDGING, keys.JUDGE_STREAM, *VERDICTS) if judge else None,
            explainer=explainer,
            namer=helper(namer, naming, keys.NAMER_STREAM) if namer else None,
            traits=self._traits,
            distance=distance,
            measure=self._measure(distance) if distance else None,
            joined=inputs.joined,
            notes=[*self._notes, *inputs.notes, *history.notes],
            askings=history.askings,
            day=history.day,
        )

    def _chosen_noise(self) -> Noise:
        settings, models = self._settings, self._models.compared
        kind, samples = self._distance.kind if self._distance else None, settings.samples
        if not self.inputs.saved:
            temperature = settings.temperature
            return among_live(models, kind, samples, temperature, independent=settings.independent)
        return with_saved(
            self.inputs,
            models,
            kind,
            samples,
            independent=settings.independent,
            is_comparison=settings.study == "compare",
        )

    def _testable(self, traits: Mapping[str, Trait]) -> dict[str, Trait]:
        """The traits less those that can't be tested. Raises if the user named one of those."""
        settings = self._settings
        left_out = untestable_traits(self.inputs, self._distance, self._noise)
        left_out = {name: why for name, why in left_out.items() if name not in settings.own_traits}
        for name, why in left_out.items():
            if name in settings.named_traits:
                raise InputError(f"{name} can't be tested, since {why}.")
        unused = [*left_out] if settings.study == "compare" else [*left_out, *CONDITIONAL]
        return {name: trait for name, trait in traits.items() if name not in unused}

    def _measure(self, distance: DistanceSpec) -> Measure:
        return Measure(
            distance=distance.name,
            estimator=self._noise.estimator(distance.kind),
            embedder=self._settings.embedder if distance.embedder else None,
            nli=self._settings.nli if distance.nli else None,
        )

    def _search(self, given: Sampling) -> Search:
        settings, seek = self._settings, self._settings.seek
        return Search(
            **settings.model_dump(include={"strategy", "k", "budget", "top", "themes", "confirm"}),
            baseline=settings.baseline or _BASELINES.get(settings.study, 0),
            seek=seek,
            sought=settings.own_traits.get(seek or "", seek),
            given_sampling=given,
        )
