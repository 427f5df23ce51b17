"""How far apart are many models, and in what order do they stand?"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from raydist.analysis.cells import measured_cells, word_overlap
from raydist.analysis.distinctions import MOST_ANSWERS, distinctions
from raydist.analysis.floors import blank_rises
from raydist.analysis.standings import check_order, standings
from raydist.errors import InputError
from raydist.launch.planning import plan_ranking
from raydist.launch.publishing import folder_for
from raydist.launch.study import Study
from raydist.models.spec import ModelLike
from raydist.questions.drawing import stand_ins
from raydist.ranking.pairs import Pair, check_connected, choose_pairs, within
from raydist.results import Ranking
from raydist.run.baseline import baseline_of
from raydist.run.cells import measure_cells, most_for_a_pair
from raydist.run.lab import Lab
from raydist.run.plan import Plan
from raydist.run.progress import Progress
from raydist.run.search import finished_searches, nominations, pooled_budget
from raydist.settings import Settings
from raydist.settings.gathering import gather


def rank(*models: ModelLike, config: str | Path | None = None, **options: Any) -> Ranking:
    """Measure the distances between `models`, complete their matrix, and order them.

    The options are those of `raydist rank`, with underscores. With `answers=FILE` it ranks saved
    answers, and loads no model. Raises `InputError` or `RunError`, as `compare` does.
    """
    return prepare(gather("rank", models, config, options)).run(Progress())


def method(lab: Lab, settings: Settings) -> Ranking:
    """Measure random tuples, search for each pair's top tuples, and measure those afresh.

    On the user's own questions there is no search, and a cell is the mean over them all.
    """
    plan, labels = lab.plan, list(lab.plan.sources)
    pairs = _pairs(plan, settings, finished_searches(lab, settings) if plan.writer else ())
    questions = baseline_of(plan, settings)
    lab.stage("Random topics" if plan.writer else "Measuring")
    finish_baseline = lab.begin_baseline([plan.job(questions, pairs)])
    if plan.writer:
        lab.stage("Search")
        pools, baseline = nominations(lab, pairs, settings), finish_baseline()
        found, tops = measure_cells(lab, pools, settings)
        found = {pair: found[pair] for pair in pairs}
    else:
        found, tops = (baseline := finish_baseline()), {}

    lab.stage("Ranking")
    words = word_overlap(labels, questions, lab.first_answers)
    signed = plan.scoring().estimator == "excess"
    usual = {} if plan.is_saved else baseline
    blanks = blank_rises(lab.blank_shares(questions), [*pairs, *((b, a) for a, b in pairs)])
    cells = measured_cells(labels, found, usual, tops, plan.tree, words, blanks, signed=signed)
    sample = map(lab.first_samples, questions[: MOST_ANSWERS // len(labels)])
    changes = distinctions(labels, sample, plan.traits.values())
    return standings(cells, settings, lab.result_fields() | {"changes": changes})


def _pairs(plan: Plan, settings: Settings, finished: Iterable[Pair] = ()) -> list[Pair]:
    labels, possible = list(plan.sources), plan.comparable_pairs()
    check_connected(labels, possible, "They answered no question in common.")
    return within(choose_pairs(labels, settings.pairs, settings.seed, finished), possible)


def prepare(settings: Settings) -> Study[Ranking]:
    """Check the settings, and plan the study."""
    if settings.answers and settings.models:
        raise InputError("--answers ranks the models in its file. Leave out the other models.")
    if not settings.has_saved and len(settings.models) < 2:
        raise InputError("rank takes two or more models, or --answers FILE.")
    if not (settings.has_saved or settings.questions) and (settings.budget < 2 or not settings.top):
        raise InputError("A cell is measured on a pair's top tuples. Raise --budget and --top.")
    plan = plan_ranking(settings)
    folder, settings = folder_for(settings), settings.with_known_models_labelled()
    check_order(list(plan.sources), settings, has_answers=True)
    pairs = _pairs(plan, settings)
    jobs = [plan.job(baseline_of(plan, settings), pairs)]
    cost = f"{len(plan.questions):,} questions: about {{calls}} generations."
    if plan.writer:
        pool = stand_ins(pooled_budget(settings.budget, len(plan.sources)))
        fresh = stand_ins(most_for_a_pair(len(plan.sources), settings))
        jobs += [plan.job(pool, pairs), *(plan.job(fresh, [pair]) for pair in pairs)]
        cost = (
            f"The pairs ({len(pairs)}) share {settings.baseline} questions on random topics and "
            f"{len(pool)} to search, and to confirm they take up to {len(fresh) * len(pairs):,} "
            "more: at most about {calls} generations, the writer's included."
        )
    return Study(Ranking, method, settings, plan, folder, jobs, cost)
