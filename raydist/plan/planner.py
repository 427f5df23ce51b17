"""`Planner`: from a study's settings and inputs to its `Plan`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from raydist.distances import DistanceSpec
from raydist.errors import InputError
from raydist.evidence.rules import Terms
from raydist.grading.judging import JUDGING, VERDICTS
from raydist.models.ignored import check_applied
from raydist.models.model import Model
from raydist.models.request import Sampling
from raydist.plan import keys
from raydist.plan.history import History, limit_in_use, recalled
from raydist.plan.inputs import Inputs, sampled, with_segments
from raydist.plan.measures import (
    chosen_distance,
    distance_tips,
    requested_traits,
    sentence_embedder,
    untestable_traits,
)
from raydist.plan.noise import Noise, among_live, with_saved
from raydist.plan.pinning import FindServed, pin_models
from raydist.plan.plan import Explainer, Plan, Search
from raydist.plan.recorded import OwnColumns
from raydist.plan.replay import Replay
from raydist.plan.rules import (
    check_judging,
    check_margins,
    check_pairing,
    check_reach,
    check_stopping,
    rules_of,
)
from raydist.plan.sampling import SHORT_LIMIT, WHOLE_LIMIT, ample_limit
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
from raydist.traits.recorded import Label, Score

_BASELINES = {"compare": 100, "rank": 200}
"""The default of `--baseline`."""
_UNMEASURED = Measure(distance="none", estimator="raw", embedder=None)


class Planner:
    """Checks a study in its constructor, so that bad input is refused before any folder is made.

    The plan itself also depends on what the run's folder holds, so `opened` builds it. A dry run
    opens no folder, and takes `preview` instead.
    """

    def __init__(
        self, settings: Settings, read: Callable[[Settings], Inputs], find_served: FindServed
    ) -> None:
        """`read` gives the study's inputs. It is called after the options have been checked."""
        self._settings, self._rules = settings, rules_of(settings)
        check_stopping(settings, self._rules)
        check_pairing(settings)
        self._distance = chosen_distance(settings)
        inputs = sampled(read(settings), settings.max_questions, settings.seed)
        self.inputs = with_segments(inputs, settings.by)
        columns = OwnColumns(self.inputs)
        check_margins(self._rules, traits := requested_traits(settings, self._rules, columns))
        recorded = [trait for trait in traits.values() if isinstance(trait, Score | Label)]
        self._own = {*settings.own_traits, *(trait.name.partition("=")[0] for trait in recorded)}
        check_reach(settings, self._rules, self.inputs)
        check_judging(settings, self._own)
        self._usual_limit = WHOLE_LIMIT if self._rules or inputs.cases else SHORT_LIMIT
        self._models = pin_models(settings, self.inputs, find_served)
        for model in self._models.compared:
            check_applied(model.spec, self.inputs.questions)
        self._noise = self._chosen_noise()
        self._notes = list[str]()
        if self._distance and not self.inputs.saved:
            tips = distance_tips(self._distance, self._models.compared)
            self._notes += tips if settings.study == "compare" else []
        if settings.takes("measure"):
            used = [*settings.by, *(name for trait in recorded for name in trait.columns)]
            self._notes += columns.note_on_unused([*used, settings.join or "task_id"])
        self._traits = self._testable(traits)
        self._embedder = sentence_embedder(settings, self._distance, traits)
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
        limit = self._usual_limit
        with recalled(folder, self._models, inputs.day, limit, fresh=settings.fresh) as history:
            if inputs.clusterer:
                with folder.store() as store:
                    inputs = clustered(inputs, store, settings.seed, progress)
            plan = self._plan(inputs, history)
            is_given = settings.max_tokens or "max_tokens" in inputs.sampling
            if inputs.saved and self._models.compared and not is_given:
                with folder.store() as store:
                    used = limit_in_use(store, plan)
                if used and used != plan.sampling.max_tokens:
                    plan = self._plan(inputs, history, used)
            yield plan

    def _plan(self, inputs: Inputs, history: History, limit: int | None = None) -> Plan:
        settings, models, distance = self._settings, self._models, self._distance
        given = Sampling(settings.temperature, settings.top_p, settings.max_tokens or SHORT_LIMIT)
        usual = history.token_limit or self._usual_limit
        limit = settings.max_tokens or limit or max(usual, ample_limit(inputs.saved.values()))
        sampling = replace(given, **{"max_tokens": limit, **inputs.sampling})
        seed = settings.seed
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
        noise = self._noise.unchecked() if history.trusts_temperature else self._noise
        judge, namer = models.judge, models.namer
        naming = Sampling(0, 1, settings.writer_max_tokens)
        return Plan(
            sources={label: sources[label] for label in self.labels},
            tree=inputs.tree,
            cases=inputs.cases,
            seed=seed,
            sampling=sampling,
            noise=noise,
            search=self._search(given),
            picks=inputs.picks,
            writer=writer,
            judge=helper(judge, JUDGING, keys.JUDGE_STREAM, *VERDICTS) if judge else None,
            explainer=explainer,
            namer=helper(namer, naming, keys.NAMER_STREAM) if namer else None,
            traits=self._traits,
            distance=distance,
            measure=self._measure(distance)
            if distance
            else _UNMEASURED
            if settings.unpaired
            else None,
            embedder=self._embedder,
            named_traits=settings.named_traits,
            segments=settings.by,
            alpha=settings.alpha,
            gate=self._gate(sampling.max_tokens),
            stops_early=settings.stop_early,
            joined=inputs.joined,
            notes=[*noise.notes, *self._notes, *inputs.notes, *history.notes],
            askings=history.askings,
            day=history.day,
            finished_on=history.finished_on,
            repaired=[model.label for model in models.compared if history.is_repaired(model)],
            replay=Replay(*inputs.saved.values()) if inputs.is_replay else None,
            unpaired=settings.unpaired,
            own_traits=self._own,
        )

    def _gate(self, token_limit: int) -> Terms:
        """A limit that was taken from a log is the user's own, unless it is one of our defaults."""
        settings = self._settings
        is_logged = "max_tokens" in self.inputs.sampling
        is_set = settings.max_tokens or (
            is_logged and token_limit not in (SHORT_LIMIT, WHOLE_LIMIT)
        )
        limited = [
            m for m in self._models.compared if not (is_set or m.spec.limit or m.spec.function)
        ]
        return Terms(
            self._rules,
            ordered=len(settings.models) == 2 or isinstance(settings.answers, tuple),
            default_limited=[model.label for model in limited],
            functions=[model.label for model in self._models.compared if model.spec.function],
            record_calls=[
                label for label, source in self.inputs.saved.items() if source.knows_calls
            ],
            unread_tools={m: sorted(each.unread_tools) for m, each in self.inputs.saved.items()},
            bounded_distance=not settings.objects.distance,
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
        left_out = untestable_traits(settings, self.inputs, self._distance, self._noise)
        left_out = {name: why for name, why in left_out.items() if name not in self._own}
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
