"""Pinning the models in each of a study's roles to their weights or their endpoints."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from raydist.models.identity import headed_model, remote_model
from raydist.models.mappings import apart_from
from raydist.models.model import Model, resolve
from raydist.models.spec import ModelSpec, labels_for
from raydist.plan.inputs import Inputs
from raydist.settings import Settings

Named = tuple[ModelSpec, str]
"""A model as the user gave it, and its label."""
FindServed = Callable[[Sequence[Named]], Sequence[Model]]
"""Looks up models that are already deployed, which takes their cluster."""


class PinnedModels(NamedTuple):
    """A study's live models, by role."""

    compared: Sequence[Model]
    writer: Model | None
    namer: Model | None
    judge: Model | None
    explainer: Model | None

    @property
    def answering(self) -> list[Model]:
        """All but the writer, whose replies are drafts and not answers."""
        return [*self.compared, *filter(None, [self.namer, self.judge, self.explainer])]

    @property
    def all(self) -> list[Model]:
        return [*filter(None, [self.writer]), *self.answering]


def pin_models(settings: Settings, inputs: Inputs, find_served: FindServed) -> PinnedModels:
    """The models of each role that the study has. The writer is by default the first model."""

    def pinned(named: Sequence[Named]) -> list[Model]:
        wanted = [(spec, label) for spec, label in named if spec.kind.deployed]
        served = dict(zip(wanted, find_served(wanted) if wanted else (), strict=True))
        return [
            served.get(each) or _by_its_headers(resolve(*each), settings.specs) for each in named
        ]

    def in_role(spec: ModelSpec | None, role: str = "") -> Model | None:
        return pinned([(spec, (spec.label or spec.name) + role)])[0] if spec else None

    specs, only_writes = settings.live, settings.study == "write"
    if only_writes:
        specs = [] if settings.writer else [*settings.models[:1]]
    labels = [label for label in inputs.labels if label not in inputs.saved] or labels_for(specs)
    compared, writer = pinned([*zip(specs, labels, strict=True)]), None
    if not (inputs.cases or inputs.saved):
        # The first model writes without its system prompt, and within the writer's own limit.
        limit = ["max_tokens"] if "writer_max_tokens" in settings.model_fields_set else []
        writer = in_role(settings.writer) or compared[0].without("system", *limit)
    return PinnedModels(
        [] if only_writes else compared,
        writer,
        in_role(settings.writer, " (writer)") if inputs.clusterer else None,
        in_role(settings.judge, " (judge)"),
        in_role(settings.explainer, " (explainer)"),
    )


def _by_its_headers(model: Model, specs: Sequence[ModelSpec]) -> Model:
    """The model, with its headers in its identity if they alone tell it from another of `specs`."""
    if not (headers := model.spec.headers):
        return model
    apis = (spec for spec in specs if spec.engine == model.spec.engine)
    rivals = [spec.headers for spec in apis if remote_model(spec) == model.identity]
    if not (own := apart_from(headers, rivals)):
        return model
    return replace(model, identity=headed_model(model.identity, own))
