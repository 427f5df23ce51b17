"""Do two models differ, where, and how?"""

from pathlib import Path
from typing import Any

from raydist.analysis.comparison import conclude
from raydist.analysis.confirmation import Measured, split_for_themes
from raydist.analysis.fresh import FreshAnswers
from raydist.errors import InputError
from raydist.launch.planning import plan_comparison
from raydist.launch.publishing import folder_for
from raydist.launch.study import Study
from raydist.models.spec import ModelLike
from raydist.questions.drawing import Nominee, fresh_questions, stand_ins
from raydist.questions.pool import Pool
from raydist.results import Comparison
from raydist.run.again import again_jobs, asked_again
from raydist.run.baseline import baseline_jobs, baseline_size
from raydist.run.confirming import Fresh, confirm, halved_within, likely_questions
from raydist.run.explaining import explained_traits, explainer_jobs
from raydist.run.lab import Lab
from raydist.run.plan import Job, Plan
from raydist.run.progress import Progress
from raydist.run.search import likely_budget, pooled_budget, search_pair, search_pool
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
    (pair,) = plan.comparable_pairs()
    lab.stage("Random topics" if plan.writer else "Measuring")
    finish_baseline = lab.begin_baseline(baseline_jobs(plan, settings))
    if not plan.searches:
        return split_for_themes(tree, finish_baseline()[pair], settings.themes, seed, plan.proof)

    lab.stage("Search")
    fresh: Fresh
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
        fresh = halved_within(strategy.explanation(), fresh, tree) if plan.sparing else fresh

    found, dropped, first = confirm(lab, fresh, baseline := finish_baseline()[pair], settings)
    return Measured(
        plan.proof,
        baseline,
        found,
        searched,
        shows_noise=plan.shows_noise,
        pool=picks.pool if picks else None,
        dropped=dropped,
        first=first,
    )


def prepare(settings: Settings) -> Study[Comparison]:
    """Check the settings, and plan the study."""
    if not settings.has_saved and len(settings.models) != 2:
        raise InputError(
            f"compare takes two models, not {len(settings.models)}. Give them as arguments, or "
            "under `models:` in the --config file."
        )
    plan = plan_comparison(settings)
    cost = f"{len(plan.questions):,} questions: about {{calls}} generations."
    most = likely = 0, 0
    if plan.writer:
        searched, size = pooled_budget(settings.budget, 2), baseline_size(plan, settings)
        nominees = settings.top + settings.themes if searched else 0
        most = searched, nominees * settings.confirm
        likely = (
            likely_budget(searched, settings),
            round(nominees * likely_questions(settings.confirm)),
        )
        rest = f", and up to {searched} to search and {most[1]} to confirm" if searched else ""
        cost = (
            f"{size} questions on random topics{rest}: at most about {{calls}} generations, the "
            "writer's included."
        )
    elif picks := plan.picks:
        most = picks.search, picks.themes * picks.confirm
        likely = (
            picks.search,
            picks.confirm + round((picks.themes - 1) * likely_questions(picks.confirm)),
        )
        cost = (
            f"Of {picks.pool:,} questions, {picks.baseline} at random, and up to {picks.search} to "
            f"search and {most[1]} to confirm: at most about {{calls}} generations."
        )
    jobs, usual = (_jobs(plan, settings, *sizes) for sizes in (most, likely))
    return Study(Comparison, method, settings, plan, folder_for(settings), jobs, cost, usual)


def _jobs(plan: Plan, settings: Settings, searched: int, fresh: int) -> list[Job]:
    """A comparison's jobs, with stand-ins for so many questions to search and to confirm."""
    jobs = baseline_jobs(plan, settings)
    testable = fresh + sum(len(job.questions) for job in jobs)
    if plan.searches:
        pool = plan.questions or stand_ins(max(searched, fresh))
        jobs += [search_job(plan, pool[:searched], settings), plan.job(pool[:fresh], jobs[0].pairs)]
    return [*jobs, *again_jobs(plan, settings), *explainer_jobs(plan, testable)]
