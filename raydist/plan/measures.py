"""Choosing what a study measures: its distance, and the traits that it can test."""

from collections.abc import Mapping, Sequence

from raydist.distances import (
    DEFAULT_DISTANCE,
    DEFAULTS,
    DISTANCES,
    FASTEST_DISTANCE,
    OWN_DISTANCE,
    SCREEN,
    DistanceSpec,
)
from raydist.distances.encoders import contradiction_label
from raydist.errors import InputError
from raydist.evidence.rules import Option, Rule
from raydist.models.checkpoint import Checkpoint, find_checkpoint
from raydist.models.model import Model
from raydist.plan.inputs import Inputs
from raydist.plan.noise import Noise, why_not_coupled
from raydist.plan.recorded import OwnColumns
from raydist.plan.sources import SavedSource
from raydist.settings import Settings
from raydist.traits import (
    CONTRADICTS,
    CORRECT,
    CUT_OFF,
    DRIFTING,
    PREFERRED,
    RELEVANCE,
    VERSION,
    fixed_traits,
)
from raydist.traits.base import Trait
from raydist.traits.correct import is_markable
from raydist.traits.says import Says


def chosen_distance(settings: Settings) -> DistanceSpec | None:
    """The study's distance, with the models that it needs pinned. None if it measures none."""
    if not settings.takes("distance") or settings.unpaired:
        return None
    is_quick = settings.study == "rank" and not settings.live
    name = settings.distance or (FASTEST_DISTANCE if is_quick else DEFAULT_DISTANCE)
    own = settings.objects.distance
    name, kind = (f"{own.name}()", OWN_DISTANCE) if own else (name, DISTANCES[name])
    if kind.needs_probabilities and settings.has_saved:
        others = ", ".join(other for other, d in DISTANCES.items() if not d.needs_probabilities)
        raise InputError(f"--distance {name} needs the models themselves. Use one of {others}.")
    if not kind.needs_nli and settings.nli != DEFAULTS["nli"]:
        raise InputError("--nli is for --distance meaning. Give that too.")
    embedder = find_checkpoint(settings.embedder, None) if kind.needs_embedder else None
    if not kind.needs_nli:
        return DistanceSpec(name, kind, embedder, own)
    contradiction_label(nli := find_checkpoint(settings.nli, None))
    screen = find_checkpoint(SCREEN, None) if settings.nli == DEFAULTS["nli"] else None
    return DistanceSpec(name, kind, embedder, own, nli, screen)


def sentence_embedder(
    settings: Settings, distance: DistanceSpec | None, traits: Mapping[str, Trait]
) -> Checkpoint | None:
    """The distance's embedder. Without one, a study gets one only for a `says:` that is named."""
    if distance and distance.embedder:
        return distance.embedder
    is_needed = any(isinstance(trait, Says) for trait in traits.values())
    return find_checkpoint(settings.embedder, None) if is_needed else None


def distance_tips(distance: DistanceSpec, models: Sequence[Model]) -> list[str]:
    """Notes on distances that would suit these live models better. Raises if theirs can't."""
    reason = why_not_coupled(models)
    if distance.kind.needs_probabilities and reason:
        raise InputError(
            f"--distance {distance.name} needs local models with one tokenizer, and these can't be "
            f"compared token by token, since {reason}. Use --distance embedding."
        )
    if reason or distance.kind.needs_probabilities:
        return []
    return [kind.tip for kind in DISTANCES.values() if kind.tip]


def requested_traits(
    settings: Settings, rules: Sequence[Rule], columns: OwnColumns
) -> dict[str, Trait]:
    """The built-in traits, the user's own, the answers' scores, and any that an option names."""
    named = [
        (str(rule.option), rule.trait) for rule in rules if rule.option is not Option.FAIL_ABOVE
    ]
    if settings.seek is not None:
        named.append(("--seek", settings.seek))
    if settings.seek == CONTRADICTS and CONTRADICTS not in settings.own_traits:
        raise InputError("--distance meaning searches for conflicts by itself. Leave out --seek.")
    recorded = []
    if settings.takes("measure"):
        names = [name for _, name in named]
        recorded = columns.traits(settings.measure, names, settings.own_traits)
    named += [("--measure", name) for name in settings.measure]
    return fixed_traits(settings.trait, named, settings.objects.traits.items(), recorded)


def untestable_traits(
    settings: Settings, inputs: Inputs, distance: DistanceSpec | None, noise: Noise
) -> dict[str, str]:
    """The built-in traits that these inputs can't show, each with the reason and the fix."""
    reasons = {}
    if unknown := [label for label, source in inputs.saved.items() if not source.knows_ends]:
        reasons[CUT_OFF] = (
            f"the file of {unknown[0]} does not say which answers were cut off. Add a column "
            "`cut_off` or `finish_reason`"
        )
    if not any(map(is_markable, inputs.questions)):
        reasons[CORRECT] = "no question has a gold answer. Add a column `gold`"
    if inputs.cases and not any(question.text for question in inputs.questions):
        reasons[RELEVANCE] = "the questions' texts are not on record. Add a column `question`"
    if not settings.judge:
        reasons[PREFERRED] = "it is a judge's verdict. Add --judge MODEL"
    for name in DRIFTING:
        if lacking := [m for m, source in inputs.saved.items() if not _records(source, name)]:
            absent = f"the file of {lacking[0]} does not give it. Add a column `{name}`"
            reasons[name] = inputs.saved[lacking[0]].unread_costs.get(name, absent)
    if not (distance and distance.kind.needs_nli):
        reasons[CONTRADICTS] = "only --distance meaning finds conflicts. Give that too"
    elif noise.single_answers:
        reasons[CONTRADICTS] = (
            "one answer can't show how often a model contradicts itself. Save two to each "
            "question, or use --fail-above"
        )
    return reasons


def _records(source: SavedSource, name: str) -> bool:
    episodes = source.all_episodes
    return any(e.versions if name == VERSION else e.total(name) is not None for e in episodes)
