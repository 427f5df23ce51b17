"""Where do two models disagree?"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from raydist import search
from raydist.cluster.progress import Progress
from raydist.cluster.work import Job, Pair
from raydist.distances.estimators import Scoring
from raydist.errors import InputError
from raydist.models.spec import ModelLike
from raydist.questions.slot import Slot
from raydist.results import Comparison
from raydist.search.themes import nominate_themes
from raydist.studies.compare_saved import compare_saved
from raydist.studies.conclusion import check_baseline, conclude
from raydist.studies.confirmation import (
    Measured,
    Measurements,
    Nominee,
    baseline_slots,
    fresh_slots,
)
from raydist.studies.coupling import check_greedy
from raydist.studies.forecast import Cost
from raydist.studies.lab import Lab
from raydist.studies.own_questions import split_for_themes
from raydist.studies.pooled import PooledCampaign
from raydist.studies.run import run_study
from raydist.studies.settings import CompareSettings
from raydist.studies.setup import set_up
from raydist.topics import TopicTree


def compare(
    a: ModelLike | None = None,
    b: ModelLike | None = None,
    *,
    config: str | Path | None = None,
    **options: Any,
) -> Comparison:
    """Find where models `a` and `b` disagree, and confirm it on fresh questions.

    The options are those of `raydist compare`, with underscores: `budget=200, max_tokens=64`.
    They override the YAML file `config`, which may also name the models. The same call resumes a
    run that was stopped, and repeats a finished one with no model call.

    Raises `InputError` for a bad option or model, and `RunError` if the study could not finish.
    """
    models = [model for model in (a, b) if model is not None]
    return run_compare(CompareSettings.gather(models, config, options), Progress())


def run_compare(settings: CompareSettings, progress: Progress) -> Comparison:
    if settings.answers:
        return compare_saved(settings, progress)
    if len(settings.models) != 2:
        raise InputError(
            f"compare takes two models, not {len(settings.models)}. Give them as arguments, or "
            "under `models:` in the --config file."
        )
    setup = set_up("compare", settings)
    a, b = setup.plan.models
    scoring, nominees = setup.scoring, _most_nominees(settings)
    if given := setup.given:
        total = _answers(len(given), len(given), settings, scoring)
        cost = f"{len(given):,} questions: about {total:,} generations."
    else:
        total = _generations(settings, scoring, nominees)
        cost = (
            f"Up to {settings.baseline} baseline, {settings.budget} search and "
            f"{nominees * settings.confirm} confirmation questions: about {total:,} generations, "
            "the writer's included."
        )

    def method(lab: Lab) -> Comparison:
        if given:
            lab.stage("Answering", total)
            found = measure_baseline(lab, given, (a, b), scoring, settings)
            measured = split_for_themes(setup.tree, found, settings.themes, settings.seed)
        else:
            key = setup.pair_key((a, b), settings)
            measured = find_differences(lab, setup.tree, (a, b), scoring, settings, key)
        return conclude(measured, lab, setup, settings)

    written = 0 if given else settings.baseline + settings.budget + nominees * settings.confirm
    calls = dict.fromkeys((a, b), (total - written) // 2)
    expected = Cost(cost, calls, written, setup.obstacle, setup.sample_slots(settings))
    return run_study(Comparison, method, settings, setup.plan, progress, expected)


def find_differences(
    lab: Lab,
    tree: TopicTree,
    pair: Pair,
    scoring: Scoring,
    settings: CompareSettings,
    key: str,
) -> Measured:
    """Measure random tuples; search; then measure what the search nominated, afresh."""
    k, seed = settings.k, settings.seed

    lab.stage("Baseline", _generations(settings, scoring, _most_nominees(settings)))
    slots = baseline_slots(tree, k, settings.baseline, seed)
    baseline = measure_baseline(lab, slots, pair, scoring, settings)

    lab.stage("Search")
    strategy = search.create(settings.strategy, tree, k=k, budget=settings.budget, seed=seed)
    lab.search(PooledCampaign({pair: strategy}, scoring, lab, key, key))
    nominees: Sequence[Nominee] = [
        *nominate_themes(tree, strategy.evidence, settings.themes),
        *strategy.best(settings.top),
    ]

    lab.stage("Confirmation", _generations(settings, scoring, len(nominees)))
    fresh: dict[Nominee, list[Slot]] = fresh_slots(tree, k, nominees, settings.confirm, seed)
    found = lab.measure([Job(pair, tuple(slots), scoring) for slots in fresh.values()])
    confirmation = {
        nominee: dict(zip(slots, measurements, strict=True))
        for (nominee, slots), measurements in zip(fresh.items(), found, strict=True)
    }
    return Measured(baseline, strategy.evidence, confirmation)


def measure_baseline(
    lab: Lab, slots: Sequence[Slot], pair: Pair, scoring: Scoring, settings: CompareSettings
) -> Measurements:
    twice = _answered_twice(len(slots), settings, scoring)
    jobs = [
        Job(pair, tuple(slots[:twice]), replace(scoring, with_self=True)),
        Job(pair, tuple(slots[twice:]), scoring),
    ]
    baseline = dict(zip(slots, (m for found in lab.measure(jobs) for m in found), strict=True))
    check_baseline(baseline, lab)
    check_greedy(lab, pair, settings)
    return baseline


def _most_nominees(settings: CompareSettings) -> int:
    return settings.top + settings.themes if settings.budget > 1 else 0


def _answered_twice(baseline: int, settings: CompareSettings, scoring: Scoring) -> int:
    """The baseline questions that measure each model against itself.

    A few give the scale. But a raw distance is above 0 for equal models too, and then it takes
    the whole baseline to tell whether these differ.
    """
    if settings.distance == "token":
        return 0
    if scoring.estimator == "coupled" and scoring.samples == 1:
        return min(baseline, 40, max(10, baseline // 5))
    return baseline


def _answers(questions: int, baseline: int, settings: CompareSettings, scoring: Scoring) -> int:
    again = _answered_twice(baseline, settings, scoring) if scoring.samples == 1 else 0
    return 2 * (questions * scoring.samples * settings.passes + again)


def _generations(settings: CompareSettings, scoring: Scoring, nominees: int) -> int:
    questions = settings.baseline + settings.budget + nominees * settings.confirm
    return questions + _answers(questions, settings.baseline, settings, scoring)
