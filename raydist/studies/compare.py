"""Do two models differ, where, and how?"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from raydist.analysis.comparison import conclude
from raydist.analysis.confirmation import Measured, split_for_themes
from raydist.analysis.fresh import FreshAnswers
from raydist.dialogue import Question
from raydist.errors import InputError
from raydist.launch.planning import plan_comparison
from raydist.launch.publishing import folder_for
from raydist.launch.study import Study
from raydist.models.spec import ModelLike
from raydist.questions.drawing import Nominee, fresh_questions, stand_ins
from raydist.questions.pool import Pool
from raydist.results import Comparison
from raydist.run.again import again_jobs, asked_again
from raydist.run.baseline import baseline_jobs
from raydist.run.explaining import explained_traits, explainer_jobs
from raydist.run.lab import Lab
from raydist.run.progress import Progress
from raydist.run.search import pooled_budget, search_pair, search_pool
from raydist.run.seeking import search_job
from raydist.search.themes import nominate_themes
from raydist.settings import Settings
from raydist.settings.gathering import gather


def compare(
    a: ModelLike | None = None,
    b: ModelLike | None = None,
    *,
    config: str | Path | None = None,
    **options: Any,
) -> Comparison:
    """Find whether, where and how model `b` differs from `a`, and confirm it on fresh questions.

    The options are those of `raydist compare`, with underscores: `budget=200, max_tokens=64`.
    They override the YAML file `config`, which may also name the models. The same call resumes a
    run that was stopped, and repeats a finished one with no model call.

    Raises `InputError` for a bad option or model, and `RunError` if the study could not finish.
    """
    models = [model for model in (a, b) if model is not None]
    return prepare(gather("compare", models, config, options)).run(Progress())


def method(lab: Lab, settings: Settings) -> Comparison:
    """Find where to look, let some answers nominate traits, and test all on the other answers."""
    measured = asked_again(lab, find_differences(lab, settings), settings)
    fresh = FreshAnswers(measured, lab.plan.tree, lab.exchange)
    explained = explained_traits(lab, fresh, [*measured.nominating.values()])
    lab.stage("Testing")
    mined = [phrase for phrase in fresh.mined() if phrase.name not in lab.plan.traits]
    parts = [part for part in fresh.parts() if part.name not in lab.plan.traits]
    traits = [*lab.plan.traits.values(), *parts, *explained, *mined]
    return conclude(measured, fresh, traits, lab.first_answers, lab.result_fields(), settings)


def find_differences(lab: Lab, settings: Settings) -> Measured:
    """Measure random questions, search, and measure what the search nominated on fresh ones.

    Where all of the user's questions are asked, some nominate themes, and the others confirm.
    """
    plan, tree, seed = lab.plan, lab.plan.tree, settings.seed
    (pair,) = pairs = plan.comparable_pairs()
    lab.stage("Random topics" if plan.writer else "Measuring")
    baseline = lab.measure_baseline(baseline_jobs(plan, settings))[pair]
    if not plan.searches:
        return split_for_themes(tree, baseline, settings.themes, seed, plan.proof)

    lab.stage("Search")
    fresh: Mapping[Nominee, list[Question]]
    if picks := plan.picks:
        strategy, searched = search_pool(
            lab, pair, pool := Pool(plan.questions, tree, picks, seed), settings
        )
        themes = nominate_themes(pool.tree, strategy.evidence, picks.themes, pool.confirmable())
        fresh = {theme: pool.to_confirm(theme, picks.confirm) for theme in themes}
    else:
        strategy, searched = search_pair(lab, pair, settings)
        themes = nominate_themes(tree, strategy.evidence, settings.themes)
        nominees: list[Nominee] = [*themes, *strategy.best(settings.top)]
        fresh = fresh_questions(tree, settings.k, nominees, settings.confirm, seed)

    jobs = [plan.job(questions, pairs) for questions in fresh.values()]
    lab.expect([*jobs, *explainer_jobs(plan, len(baseline) + sum(map(len, fresh.values())))])
    lab.stage("Confirmation")
    found = lab.measure(jobs)
    confirmation = {nominee: {q: found[pair][q] for q in fresh[nominee]} for nominee in fresh}
    return Measured(
        plan.proof,
        baseline,
        confirmation,
        searched,
        shows_noise=plan.shows_noise,
        pool=picks.pool if picks else None,
    )


def prepare(settings: Settings) -> Study[Comparison]:
    """Check the settings, and plan the study."""
    if not settings.has_saved and len(settings.models) != 2:
        raise InputError(
            f"compare takes two models, not {len(settings.models)}. Give them as arguments, or "
            "under `models:` in the --config file."
        )
    plan = plan_comparison(settings)
    jobs, testable = baseline_jobs(plan, settings), len(plan.questions)
    cost = f"{len(plan.questions):,} questions: about {{calls}} generations."
    if plan.writer:
        searched = pooled_budget(settings.budget, 2)
        fresh = (settings.top + settings.themes) * settings.confirm if searched else 0
        jobs += [search_job(plan, stand_ins(searched), settings)]
        jobs += [plan.job(stand_ins(fresh), jobs[0].pairs)]
        testable = settings.baseline + fresh
        cost = (
            f"Up to {settings.baseline} questions on random topics, {searched} to search and "
            f"{fresh} to confirm: about {{calls}} generations, the writer's included."
        )
    elif picks := plan.picks:
        fresh = picks.themes * picks.confirm
        jobs += [search_job(plan, plan.questions[: picks.search], settings)]
        jobs += [plan.job(plan.questions[:fresh], jobs[0].pairs)]
        testable = picks.baseline + fresh
        cost = (
            f"Of {picks.pool:,} questions, {picks.baseline} at random, and up to {picks.search} to "
            f"search and {fresh} to confirm: about {{calls}} generations."
        )
    jobs += [*again_jobs(plan, settings), *explainer_jobs(plan, testable)]
    return Study(Comparison, method, settings, plan, folder_for(settings), jobs, cost)
