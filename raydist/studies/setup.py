"""From a search study's settings to its tree, its models and its plan."""

from dataclasses import dataclass
from typing import Any

from raydist.cluster.plan import Plan
from raydist.distances import DistanceSpec
from raydist.models.checkpoint import find_checkpoint
from raydist.models.engine import Sampling
from raydist.models.model import resolve
from raydist.models.spec import labels_for
from raydist.questions.writer import Writer, default_template
from raydist.results import Measure
from raydist.studies.coupling import Coupling, couple
from raydist.studies.run import folder_for
from raydist.studies.settings import SearchSettings
from raydist.topics import TopicTree, load_topics
from raydist.topics.sampling import check_size


@dataclass(frozen=True)
class Setup:
    tree: TopicTree
    plan: Plan
    coupling: Coupling
    measure: Measure

    @property
    def about(self) -> dict[str, Any]:
        """The fields of a result that are known before it starts."""
        return {
            "measure": self.measure,
            "models": [model.info for model in self.plan.models.values()],
            "writer": self.plan.writer.model.info,
        }


def set_up(study: str, settings: SearchSettings) -> Setup:
    tree = load_topics(
        settings.topics,
        include=settings.include,
        exclude=settings.exclude,
        nonspecific=settings.nonspecific,
    )
    check_size(tree, settings.k)
    labels = labels_for(settings.models)
    models = [resolve(spec, label) for spec, label in zip(settings.models, labels, strict=True)]
    if spec := settings.writer:
        author = resolve(spec, spec.label or spec.name)
    else:
        author = models[0].without_system_prompt()
    names = {leaf: tree.name(leaf) for leaf in tree.leaves}
    coupling = couple(models, settings)
    embedder = settings.embedder if settings.distance == "embedding" else None
    plan = Plan(
        store=folder_for(study, settings).store_path,
        models={model.label: model for model in models},
        streams=coupling.streams,
        sampling=Sampling(settings.temperature, settings.top_p, settings.max_tokens),
        seed=settings.seed,
        distance=DistanceSpec(
            settings.distance, find_checkpoint(embedder, None) if embedder else None
        ),
        writer=Writer(
            author, default_template(author), names, settings.seed, settings.writer_max_tokens
        ),
    )
    measure = Measure(
        distance=settings.distance, estimator=coupling.scoring.estimator, embedder=embedder
    )
    return Setup(tree, plan, coupling, measure)
