"""From a study's settings and inputs to its `Plan`."""

from collections.abc import Sequence
from dataclasses import replace

from raydist import keys, search
from raydist.cluster import startup
from raydist.distances import (
    DEFAULT_DISTANCE,
    DEFAULTS,
    DISTANCES,
    FASTEST_DISTANCE,
    OWN_DISTANCE,
    SCREEN,
    DistanceKind,
    DistanceSpec,
)
from raydist.distances.encoders import contradiction_label
from raydist.errors import InputError
from raydist.grading.judging import JUDGING, VERDICTS
from raydist.launch.inputs import Inputs, questions_to_ask, sampled
from raydist.launch.saved import check_comparable, read_inputs
from raydist.launch.topics import with_topics
from raydist.models.checkpoint import find_checkpoint
from raydist.models.engine import Sampling
from raydist.models.mappings import apart_from
from raydist.models.model import Model, resolve
from raydist.models.spec import ModelSpec, labels_for
from raydist.questions.own import customised
from raydist.questions.writer import Writer, default_template
from raydist.results import Measure
from raydist.run import estimator
from raydist.run.plan import Explainer, Plan
from raydist.run.sources import LiveSource, SavedSource
from raydist.settings import Settings
from raydist.topics import TopicTree, load_topics
from raydist.topics.sampling import check_size
from raydist.traits import CONTRADICTS, CORRECT, CUT_OFF, TRAITS, built_in, fixed_traits
from raydist.traits.correct import is_markable
from raydist.traits.explainer import EXPLAINING, MARKS

_ONE_ANSWER = (
    "With one answer from {}, every distance includes the chance variation in a model's own "
    "wording. To subtract it, save two or more answers to each question (in a table, numbered in "
    "a column `sample`)."
)
_SHARED_NOISE = (
    "With the same random numbers a model never contradicts itself, so every conflict counts. "
    "--samples 2 sets them against those that other random numbers bring."
)


def plan_answers(settings: Settings, inputs: Inputs) -> Plan:
    """The plan of a study that has sources answer its questions: the saved ones, or its models."""
    inputs = sampled(inputs, settings)
    plan = Plan(inputs.saved, inputs.tree, inputs.questions, notes=inputs.notes)
    plan = replace(plan, joined=inputs.joined, picks=inputs.picks, clusterer=inputs.clusterer)
    if inputs.live:
        plan = _beside_saved(plan, inputs, settings)
    elif inputs.saved:
        plan = replace(plan, samples=inputs.samples, coupled=inputs.coupled or None)
    else:
        plan = _with_models(plan, settings)
    if inputs.clusterer and settings.writer:
        plan = replace(plan, namer=_namer(settings.writer, settings))
    return replace(plan, judge=_judge(settings.judge, settings)) if settings.judge else plan


def plan_distances(settings: Settings, default: str = DEFAULT_DISTANCE) -> Plan:
    """The plan of a study that also measures distances, by `--distance` or else by `default`."""
    own, name = settings.objects.distance, settings.distance or default
    name, kind = (f"{own.name}()", OWN_DISTANCE) if own else (name, DISTANCES[name])
    plan = (_plan_saved if settings.has_saved else _plan_live)(settings, name, kind)
    samples = 1 if plan.single_answers else plan.samples
    used = estimator.estimator_for(kind, bool(plan.coupled), samples)
    embedder = settings.embedder if kind.needs_embedder else None
    nli = settings.nli if kind.needs_nli else None
    names = embedder, nli, SCREEN if nli == DEFAULTS["nli"] else None
    reader, judge, screen = (find_checkpoint(name, None) if name else None for name in names)
    if judge:
        contradiction_label(judge)
    elif settings.nli != DEFAULTS["nli"]:
        raise InputError("--nli is for --distance meaning. Give that too.")
    return replace(
        plan,
        distance=DistanceSpec(name, kind, reader, own, judge, screen),
        measure=Measure(distance=name, estimator=used, embedder=embedder, nli=nli),
    )


def plan_comparison(settings: Settings) -> Plan:
    """The plan of a study of distances that also tests traits. Those are checked first."""
    named = [("--fail-on", name) for name in settings.fail_on]
    named += [("--seek", settings.seek)] if settings.seek is not None else []
    traits = fixed_traits(settings.trait, named, settings.objects.traits.items())
    explainer = _explainer(settings.explainer, settings) if settings.explainer else None
    plan = plan_distances(settings)
    if not _knows_ends(plan):
        del traits[CUT_OFF]
    for name, why_not in _untestable(plan).items():
        if why_not and name not in settings.own_traits:
            if name in settings.named_traits:
                raise InputError(f"{name} can't be tested, since {why_not}.")
            del traits[name]
    if settings.seek == CONTRADICTS and CONTRADICTS not in settings.own_traits:
        raise InputError("--distance meaning searches for conflicts by itself. Leave out --seek.")
    return replace(plan, traits=traits, explainer=explainer)


def plan_ranking(settings: Settings) -> Plan:
    """The plan of a study of distances that also sets each model's traits against the rest's."""
    plan = plan_distances(settings, DEFAULT_DISTANCE if settings.live else FASTEST_DISTANCE)
    left_out = {CORRECT, CONTRADICTS, *[CUT_OFF] * (not _knows_ends(plan))}
    return replace(plan, traits={name: built_in(name) for name in TRAITS if name not in left_out})


def _knows_ends(plan: Plan) -> bool:
    return all(s.knows_ends for s in plan.sources.values() if isinstance(s, SavedSource))


def _untestable(plan: Plan) -> dict[str, str]:
    """For each trait that needs more than answers: what it lacks and the fix, if anything."""
    reasons = dict.fromkeys([CORRECT, CONTRADICTS], "")
    if not any(map(is_markable, plan.questions)):
        reasons[CORRECT] = "no question has a gold answer. Add a column `gold`"
    if not plan.finds_conflicts:
        reasons[CONTRADICTS] = "only --distance meaning finds conflicts. Give that too"
    elif plan.single_answers:
        reasons[CONTRADICTS] = (
            "one answer can't show how often a model contradicts itself. Save two to each "
            "question, or use --fail-above"
        )
    return reasons


def plan_writing(settings: Settings) -> Plan:
    """The plan of a study that only writes, with `--writer` or else its one model."""
    inputs = _topics_to_write_on(settings)
    models = [] if settings.writer else _resolve(settings.models[:1], settings)
    return Plan({}, inputs.tree, writer=_writer(models, inputs.tree, settings), notes=inputs.notes)


def _plan_saved(settings: Settings, distance: str, kind: DistanceKind) -> Plan:
    """Saved answers, which may or may not show their sampling noise."""
    if kind.needs_probabilities:
        others = ", ".join(name for name, d in DISTANCES.items() if not d.needs_probabilities)
        raise InputError(f"--distance {distance} needs the models themselves. Use one of {others}.")
    inputs = with_topics(read_inputs(settings), settings)
    check_comparable(inputs, settings)
    plan = plan_answers(settings, inputs)
    sources = list(inputs.saved.values())
    if plan.coupled:
        return plan
    if estimator.are_repeated(sources * 2 if len(sources) == 1 else sources, plan.questions):
        if inputs.live and not settings.samples:
            return _beside_saved(plan, inputs, settings, estimator.usual_samples(kind, False))
        if plan.samples > 1 or not inputs.live:
            return plan
    once = [s.label for s in sources if not estimator.are_repeated([s, s], plan.questions)]
    whose = ", ".join(once) if 0 < len(once) < len(sources) else "each model"
    # A ranking of single answers is the usual case, and its report says that the figures are raw.
    if settings.study == "compare" or plan.samples > 1:
        plan = replace(plan, notes=[_ONE_ANSWER.format(whose), *plan.notes])
    return replace(plan, single_answers=True)


def _plan_live(settings: Settings, distance: str, kind: DistanceKind) -> Plan:
    """Live models, asked for the samples and the probabilities that the distance needs."""
    if settings.questions:
        inputs = with_topics(questions_to_ask(settings), settings)
    else:
        inputs = _topics_to_write_on(settings)
        search.check(settings.strategy, inputs.tree)
    plan = plan_answers(settings, inputs)
    reason = estimator.why_not_coupled([source.model for source in plan.live.values()])
    if kind.needs_probabilities:
        if reason:
            raise InputError(
                f"--distance {distance} needs local models with one tokenizer, and these can't be "
                f"compared token by token, since {reason}. Use --distance embedding."
            )
        plan = replace(plan, sources={m: replace(s, traced=True) for m, s in plan.live.items()})
    elif settings.study == "compare" and not reason:
        plan = replace(plan, notes=[*(d.tip for d in DISTANCES.values() if d.tip), *plan.notes])
    if kind.needs_nli and plan.coupled and settings.samples == 1 and settings.temperature:
        plan = replace(plan, notes=[_SHARED_NOISE, *plan.notes])
    if settings.samples:
        return plan
    if not any(s.body.get("temperature", settings.temperature) for s in settings.models):
        return replace(plan, greedy=True)
    return replace(plan, samples=estimator.usual_samples(kind, bool(plan.coupled)))


def _topics_to_write_on(settings: Settings) -> Inputs:
    """The inputs of a study whose questions are written."""
    if settings.max_questions:
        raise InputError(
            "--max-questions is for your own --questions. For written ones, set --budget, "
            "--baseline and --confirm."
        )
    options = settings.model_dump(include={"include", "exclude", "nonspecific", "implausible"})
    tree = load_topics(settings.topics or "icd10", reading=settings.reading, **options)
    check_size(tree, settings.k)
    return Inputs(notes=tree.about.notes, tree=tree)


def _with_models(plan: Plan, settings: Settings) -> Plan:
    """The plan with the study's models as its sources, and a writer if it has no questions."""
    models = _resolve(settings.models, settings)
    uncoupled = (
        "--independent was given" if settings.independent else estimator.why_not_coupled(models)
    )
    sampling = Sampling(settings.temperature, settings.top_p, settings.max_tokens)
    streams = estimator.noise_streams(models, coupled=not uncoupled)
    return replace(
        plan,
        sources={
            model.label: LiveSource(model, sampling, settings.seed, stream)
            for model, stream in zip(models, streams, strict=True)
        },
        writer=None if plan.questions else _writer(models, plan.tree, settings),
        samples=settings.samples or 1,
        coupled=not uncoupled,
        uncoupled=uncoupled if len(models) > 1 else None,
    )


def _beside_saved(plan: Plan, inputs: Inputs, settings: Settings, samples: int = 1) -> Plan:
    """The plan with live models among its saved sources."""
    models = _resolve(list(inputs.live.values()), settings, list(inputs.live))
    asked, samples = settings.model_copy(update=inputs.sampling), settings.samples or samples
    sampling = Sampling(asked.temperature, asked.top_p, asked.max_tokens)
    # With a snapshot's own noise, a model that has not changed gives its answers again. But to
    # subtract sampling noise, the two sides' must be independent.
    alone = samples == 1 and not (settings.independent or estimator.why_not_coupled(models))
    streams = estimator.noise_streams(models, coupled=alone, first_copy=int(samples > 1))
    live = {
        model.label: LiveSource(model, sampling, settings.seed, stream)
        for model, stream in zip(models, streams, strict=True)
    }
    sources = {label: live.get(label) or inputs.saved[label] for label in inputs.order}
    plan = replace(plan, sampling=inputs.sampling, day=inputs.day)
    return replace(plan, sources=sources, samples=samples, coupled=False)


def _namer(spec: ModelSpec, settings: Settings) -> LiveSource:
    (model,) = _resolve([spec], settings, [f"{spec.label or spec.name} (writer)"])
    sampling = Sampling(0, 1, settings.writer_max_tokens)
    return LiveSource(model, sampling, settings.seed, keys.NAMER_STREAM)


def _judge(spec: ModelSpec, settings: Settings) -> LiveSource:
    (model,) = _resolve([spec], settings, [f"{spec.label or spec.name} (judge)"])
    return LiveSource(model, JUDGING, settings.seed, keys.JUDGE_STREAM, choices=VERDICTS)


def _explainer(spec: ModelSpec, settings: Settings) -> Explainer:
    labels = [f"{spec.label or spec.name} ({role})" for role in ("explainer", "marker")]
    (model,) = _resolve([spec], settings, labels[:1])
    marker = replace(model, label=labels[1])
    return Explainer(
        LiveSource(model, EXPLAINING, settings.seed, keys.PROPOSER_STREAM),
        LiveSource(marker, EXPLAINING, settings.seed, keys.MARKER_STREAM, choices=MARKS),
    )


def _writer(models: Sequence[Model], tree: TopicTree, settings: Settings) -> Writer:
    """`--writer`, or else the first of the study's `models`."""
    if spec := settings.writer:
        (model,) = _resolve([spec], settings, [spec.label or spec.name])
    else:
        is_limited = "writer_max_tokens" in settings.model_fields_set
        model = models[0].without("system", *["max_tokens"] * is_limited)
    template = default_template(model, clinical=tree.about.clinical)
    template = customised(template, settings.writer_prompt, settings.writer_examples)
    names = {leaf: tree.told(leaf) for leaf in tree.leaves}
    return Writer(model, template, names, settings.seed, settings.writer_max_tokens)


def _resolve(
    specs: Sequence[ModelSpec], settings: Settings, labels: Sequence[str] = ()
) -> list[Model]:
    """Pin each model to its revision. For one that is already served, that takes its cluster."""
    named = list(zip(specs, labels or labels_for(specs), strict=True))
    served: dict[tuple[ModelSpec, str], Model] = {}
    if wanted := [(spec, label) for spec, label in named if spec.kind.deployed]:
        address = startup.cluster_address(settings.cluster) or "auto"
        startup.check_address(address)
        with startup.ray_session(address):
            from raydist.cluster.apps import resolve_served

            served = {item: resolve_served(*item) for item in wanted}
    return [served.get(item) or _by_its_headers(resolve(*item), settings) for item in named]


def _by_its_headers(model: Model, settings: Settings) -> Model:
    """Headers are no part of an identity, unless they alone tell two of a study's models apart."""
    if not (headers := model.spec.headers):
        return model
    apis = (spec for spec in settings.specs if spec.engine == model.spec.engine)
    rivals = [spec.headers for spec in apis if keys.remote_model(spec) == model.identity]
    if not (own := apart_from(headers, rivals)):
        return model
    return replace(model, identity=keys.headed_model(model.identity, own))
