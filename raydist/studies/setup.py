"""From a search study's settings to its tree, its models and its plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from raydist import keys, search
from raydist.cluster import startup
from raydist.cluster.plan import Plan
from raydist.cluster.work import Pair
from raydist.distances import DistanceSpec
from raydist.distances.estimators import Scoring
from raydist.models.checkpoint import find_checkpoint
from raydist.models.engine import Sampling
from raydist.models.model import Model, resolve
from raydist.models.spec import ModelSpec, labels_for
from raydist.questions.own import customised
from raydist.questions.slot import Slot
from raydist.questions.writer import Writer, default_template
from raydist.results import Estimator, Measure, ModelInfo, Tally
from raydist.studies.confirmation import baseline_slots
from raydist.studies.coupling import couple
from raydist.studies.own_questions import read_own
from raydist.studies.publishing import folder_for
from raydist.studies.settings import SearchSettings, WriterSettings
from raydist.topics import TopicTree, load_topics
from raydist.topics.sampling import check_size


@dataclass(frozen=True)
class Subject:
    """What a study of distances is about, whether its answers are to come or were saved."""

    tree: TopicTree
    measure: Measure
    models: list[ModelInfo]
    writer: ModelInfo | None = None
    obstacle: str | None = None
    """Why the models aren't coupled."""
    notes: Sequence[str] = ()
    could_use_tokens: bool = False

    @property
    def about(self) -> dict[str, Any]:
        """The fields of a result that are known before it starts."""
        return {"measure": self.measure, "models": self.models, "writer": self.writer}

    @property
    def signed(self) -> bool:
        return self.measure.estimator == "excess"

    def names_in(self, tally: Tally) -> dict[str, str]:
        return {id: self.tree.name(id) for ids in tally.unanswered_by_topic.values() for id in ids}


@dataclass(frozen=True, kw_only=True)
class Setup(Subject):
    plan: Plan
    scoring: Scoring
    given: list[Slot] | None
    """The user's own questions, if there is no writer."""

    def sample_slots(self, settings: SearchSettings) -> list[Slot]:
        return [] if self.given else baseline_slots(self.tree, settings.k, 2, settings.seed)

    def search_key(self, settings: SearchSettings) -> str:
        """Covers all that decides a search, but for its models."""
        plan, options = self.plan, (settings.strategy, settings.k, settings.budget)
        assert plan.distance
        assert plan.writer
        return keys.search(
            self.tree, plan.writer.series, *options, plan.distance, plan.sampling, self.scoring
        )

    def pair_key(self, pair: Pair, settings: SearchSettings) -> str:
        """The same whatever the two are called, and whichever models are ranked beside them."""
        models, streams = self.plan.models, self.plan.streams
        sides = [(models[m].identity, models[m].spec.system, streams[m]) for m in pair]
        return keys.pair_search(self.search_key(settings), settings.top, sides)


def set_up(study: str, settings: SearchSettings) -> Setup:
    named = list(zip(settings.models, labels_for(settings.models), strict=True))
    own = writer = None
    if settings.questions:
        own = read_own(settings)
        tree, models = own.tree, resolve_all(named, settings.cluster)
    else:
        tree, writer, models = writing(settings, named)
        search.check(settings.strategy, tree)
    name = settings.distance or "embedding"
    coupling = couple(models, settings, name)
    distance, measure = distance_of(name, settings.embedder, coupling.scoring.estimator)
    plan = Plan(
        location=folder_for(study, settings, Path(settings.models[0].name).name).location,
        models={model.label: model for model in models},
        streams=coupling.streams,
        sampling=Sampling(settings.temperature, settings.top_p, settings.max_tokens),
        seed=settings.seed,
        distance=distance,
        writer=writer,
        questions=own.entries if own else (),
        topics=tree.nodes,
        max_loaded=settings.max_loaded,
    )
    vocabularies = {model.vocabulary for model in models}
    return Setup(
        tree,
        measure,
        [model.info for model in models],
        writer.model.info if writer else None,
        coupling.obstacle,
        own.notes if own else tree.about.notes,
        name != "token" and len(vocabularies) == 1 and all(vocabularies),
        plan=plan,
        scoring=coupling.scoring,
        given=own.slots if own else None,
    )


def writing(
    settings: WriterSettings, named: Sequence[tuple[ModelSpec, str]]
) -> tuple[TopicTree, Writer, list[Model]]:
    """The tree, the writer, and the `named` models, of which the first is the default writer."""
    options = settings.model_dump(include={"include", "exclude", "nonspecific", "implausible"})
    tree = load_topics(settings.topics or "icd10", reading=settings.reading, **options)
    check_size(tree, settings.k)
    if spec := settings.writer:
        *models, author = resolve_all([*named, (spec, spec.label or spec.name)], settings.cluster)
    else:
        models = resolve_all(named, settings.cluster)
        author = models[0].without_system_prompt()
    template = default_template(author, clinical=tree.about.clinical)
    template = customised(template, settings.writer_prompt, settings.writer_examples)
    names = {leaf: tree.told(leaf) for leaf in tree.leaves}
    return tree, Writer(author, template, names, settings.seed, settings.writer_max_tokens), models


def distance_of(name: str, embedder: str, estimator: Estimator) -> tuple[DistanceSpec, Measure]:
    used = embedder if name in ("embedding", "kde") else None
    spec = DistanceSpec(name, find_checkpoint(used, None) if used else None)
    return spec, Measure(distance=name, estimator=estimator, embedder=used)


def resolve_all(named: Sequence[tuple[ModelSpec, str]], address: str | None) -> list[Model]:
    served: dict[tuple[ModelSpec, str], Model] = {}
    if wanted := [item for item in named if item[0].engine == "serve"]:
        address = startup.cluster_address(address) or "auto"
        startup.check_address(address)
        with startup.ray_session(address):
            from raydist.cluster.apps import resolve_served

            served = {item: resolve_served(*item) for item in wanted}
    return [served.get(item) or resolve(*item) for item in named]
