"""From a study's settings and inputs to its `Plan`."""

from collections.abc import Sequence
from dataclasses import replace

from raydist import keys, search
from raydist.cluster import startup
from raydist.distances import DEFAULT_DISTANCE, DISTANCES, DistanceSpec
from raydist.errors import InputError
from raydist.grading.judging import JUDGING, VERDICTS
from raydist.launch.inputs import Inputs, questions_to_ask
from raydist.launch.saved import check_comparable, saved_answers
from raydist.launch.topics import with_topics
from raydist.models.checkpoint import find_checkpoint
from raydist.models.engine import Sampling
from raydist.models.model import Model, resolve
from raydist.models.spec import ModelSpec, labels_for
from raydist.questions.own import customised
from raydist.questions.writer import Writer, default_template
from raydist.results import Measure
from raydist.run import estimator
from raydist.run.plan import Plan
from raydist.run.sources import LiveSource, SavedSource, Source
from raydist.settings import Settings
from raydist.topics import TopicTree, load_topics
from raydist.topics.sampling import check_size

_ONE_ANSWER = (
    "With one answer from each model, sampling noise can't be told from a difference. Save two "
    "or more, numbered in a column `sample`, or sample at temperature 0."
)


def plan_answers(settings: Settings, inputs: Inputs) -> Plan:
    """The plan of a study that has sources answer its questions: the saved ones, or its models."""
    specs = () if inputs.saved else settings.models
    named = list(zip(specs, labels_for(specs), strict=True))
    if other := settings.judge or (None if inputs.questions else settings.writer):
        named.append((other, f"{other.label or other.name}{' (judge)' if settings.judge else ''}"))
    resolved = _resolve(named, settings.cluster)
    models, judge, writer = resolved[: len(specs)], None, None
    if settings.judge:
        judge = LiveSource(
            resolved[-1], JUDGING, settings.seed, keys.JUDGE_STREAM, choices=VERDICTS
        )
    elif not inputs.questions:
        writer = _writer(
            resolved[-1] if other else models[0].without_system_prompt(), inputs.tree, settings
        )
    uncoupled = estimator.why_not_coupled(models)
    if models and settings.independent:
        uncoupled = "--independent was given"
    sampling = Sampling(settings.temperature, settings.top_p, settings.max_tokens)
    sources: dict[str, Source] = dict(inputs.saved)
    for model, stream in zip(models, estimator.noise_streams(models, not uncoupled), strict=True):
        sources[model.label] = LiveSource(model, sampling, settings.seed, stream)
    samples = inputs.samples if inputs.saved else settings.samples or 1
    return Plan(
        sources, inputs.tree, inputs.questions, writer, judge,
        samples=samples, uncoupled=uncoupled, notes=inputs.notes,
    )  # fmt: skip


def plan_distances(settings: Settings, default: str = DEFAULT_DISTANCE) -> Plan:
    """The plan of a study that also measures distances, by `--distance` or else by `default`."""
    kind = DISTANCES[name := settings.distance or default]
    if settings.answers and kind.needs_probabilities:
        raise InputError(
            f"--distance {name} needs the models themselves. Use embedding or lexical."
        )
    if settings.answers or settings.questions:
        read = saved_answers if settings.answers else questions_to_ask
        inputs = with_topics(read(settings), settings)
        check_comparable(inputs, settings)
    else:
        inputs = _topics_to_write_on(settings)
        search.check(settings.strategy, inputs.tree)
    plan = plan_answers(settings, inputs)
    models = [source.model for source in plan.live.values()]
    if kind.needs_probabilities:
        if reason := estimator.why_not_coupled(models):
            raise InputError(
                f"--distance {name} needs local models with one tokenizer, and these can't be "
                f"compared token by token, since {reason}. Use --distance embedding."
            )
        plan = replace(plan, sources={m: replace(s, traced=True) for m, s in plan.live.items()})
    elif models and settings.study == "compare" and not estimator.why_not_coupled(models):
        plan = replace(plan, notes=[*(d.tip for d in DISTANCES.values() if d.tip), *plan.notes])
    if inputs.saved:
        plan = _with_saved_noise(plan, list(inputs.saved.values()), settings)
    elif not settings.samples:
        usual = estimator.usual_samples(kind, bool(plan.coupled)) if settings.temperature else 1
        plan = replace(plan, samples=usual, greedy=not settings.temperature)
    used = estimator.estimator_for(
        kind, bool(plan.coupled), 1 if plan.single_answers else plan.samples
    )
    embedder = settings.embedder if kind.needs_embedder else None
    spec = DistanceSpec(name, kind, find_checkpoint(embedder, None) if embedder else None)
    return replace(
        plan, distance=spec, measure=Measure(distance=name, estimator=used, embedder=embedder)
    )


def plan_writing(settings: Settings) -> Plan:
    """The plan of a study that only writes, with `--writer` or else its one model."""
    models = () if settings.writer else settings.models[:1]
    plan = plan_answers(
        settings.model_copy(update={"models": models}), _topics_to_write_on(settings)
    )
    return Plan({}, plan.tree, writer=plan.writer, notes=plan.notes)


def _topics_to_write_on(settings: Settings) -> Inputs:
    """The inputs of a study whose questions are written."""
    options = settings.model_dump(include={"include", "exclude", "nonspecific", "implausible"})
    tree = load_topics(settings.topics or "icd10", reading=settings.reading, **options)
    check_size(tree, settings.k)
    return Inputs(notes=tree.about.notes, tree=tree)


def _with_saved_noise(plan: Plan, sources: Sequence[SavedSource], settings: Settings) -> Plan:
    """The plan, marked and with a note if the saved answers don't show their sampling noise."""
    if estimator.are_repeated(sources, plan.questions):
        return plan
    # A ranking of single answers is the usual case, and its report says that the figures are raw.
    matters = settings.study == "compare" or plan.samples > 1
    return replace(
        plan, single_answers=True, notes=[_ONE_ANSWER, *plan.notes] if matters else plan.notes
    )


def _writer(model: Model, tree: TopicTree, settings: Settings) -> Writer:
    template = default_template(model, clinical=tree.about.clinical)
    template = customised(template, settings.writer_prompt, settings.writer_examples)
    names = {leaf: tree.told(leaf) for leaf in tree.leaves}
    return Writer(model, template, names, settings.seed, settings.writer_max_tokens)


def _resolve(named: Sequence[tuple[ModelSpec, str]], address: str | None) -> list[Model]:
    """Pin each model under its label. For one that is already served, that takes its cluster."""
    served: dict[tuple[ModelSpec, str], Model] = {}
    if wanted := [item for item in named if item[0].kind.deployed]:
        address = startup.cluster_address(address) or "auto"
        startup.check_address(address)
        with startup.ray_session(address):
            from raydist.cluster.apps import resolve_served

            served = {item: resolve_served(*item) for item in wanted}
    return [served.get(item) or resolve(*item) for item in named]
