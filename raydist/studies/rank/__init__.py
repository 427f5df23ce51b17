"""How far apart are many models, and in what order do they stand?

The method is that of *On Unsupervised Comparisons of Large Language Models*, with confirmation:

1. **Baseline.** Measure some pairs of models on random tuples of topics.
2. **Search** for each pair's top tuples, in one pool of questions that all the models answer.
3. **Confirmation.** A pair's cell is its mean distance on fresh questions on those tuples.
4. **Complete** the matrix for the pairs that were not measured, and **order** the models.

On the user's own questions there is no search, and a cell is the mean over them all.
"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from raydist.cases import Pair
from raydist.errors import InputError
from raydist.evidence.distinctions import MOST_ANSWERS, standouts
from raydist.evidence.gate import ranking_gate
from raydist.evidence.matrix import distances_by_pair, measured_cells
from raydist.lab.lab import Lab
from raydist.models.spec import ModelLike
from raydist.plan.plan import Plan, Workload
from raydist.plan.topics import inputs_with_topics
from raydist.progress import Progress
from raydist.questions.drawing import stand_ins
from raydist.ranking.pairs import check_connected, choose_pairs, within
from raydist.report.gate import gate_of
from raydist.report.ranking import distinction
from raydist.results.ranking import Ranking
from raydist.settings import Settings
from raydist.settings.gathering import gather
from raydist.studies.baseline import baseline_of, begin_baseline
from raydist.studies.publishing import common_fields, folder_for
from raydist.studies.rank.confirmation import measure_cells, most_for_a_pair
from raydist.studies.rank.search import finished_searches, search_pairs
from raydist.studies.rank.standings import Order, standings
from raydist.studies.rounds import pooled_budget
from raydist.studies.study import Study, planner_for


def rank(*models: ModelLike, config: str | Path | None = None, **options: Any) -> Ranking:
    """Measure the distances between `models`, complete their matrix, and order them.

    The options are those of `raydist rank`, with underscores. With `answers=FILE` it ranks saved
    answers, and loads no model. Raises `InputError` or `RunError`, as `compare` does.
    """
    return prepare(gather("rank", models, config, options)).run(Progress())


def method(lab: Lab, share: float, order: Order) -> Ranking:
    """Measure a `share` of the pairs, set each model's traits against the rest's, and rank."""
    plan, questions = lab.plan, baseline_of(lab.plan)
    pairs = _pairs(plan, share, finished_searches(lab) if plan.writer else ())
    finish_baseline = begin_baseline(lab, [plan.job(questions, pairs)])
    if plan.writer:
        pools = search_pairs(lab, pairs)
        baseline = lab.evidence(questions, finish_baseline())
        in_cells, tuples = measure_cells(lab, pools)
    else:
        baseline = in_cells = lab.evidence(questions, finish_baseline())
        tuples = {}

    lab.stage("Ranking")
    cells = measured_cells(
        baseline,
        in_cells,
        {pair: tuples.get(pair, ()) for pair in pairs},
        plan.alpha,
        signed=plan.scoring().estimator == "excess",
        with_baselines=not plan.is_saved,
    )
    sample = lab.evidence(questions[: MOST_ANSWERS // len(plan.sources)])
    found = standouts(sample, [*plan.traits.values()], plan.seed, plan.alpha)
    fields = common_fields(lab) | {"changes": [*map(distinction, found)]}
    if plan.gate.rules:
        decision = ranking_gate(
            plan.gate, baseline, distances_by_pair(in_cells), cells.floor, found
        )
        fields["gate"] = gate_of(decision, plan.gate.limit, cells.floor, plan.sampling.max_tokens)
    return standings(cells, order, plan.seed, fields)


def workload(plan: Plan, share: float) -> Workload:
    """The most that a ranking may ask."""
    pairs, models = _pairs(plan, share), len(plan.sources)
    jobs = [plan.job(baseline_of(plan), pairs)]
    if not plan.writer:
        return Workload(jobs, f"{len(plan.cases):,} questions: about {{calls}} generations.")
    pool = stand_ins(pooled_budget(plan.search.budget, models))
    fresh = stand_ins(most_for_a_pair(models, plan.search))
    return Workload(
        [*jobs, plan.job(pool, pairs), *(plan.job(fresh, [pair]) for pair in pairs)],
        f"The pairs ({len(pairs)}) share {plan.search.baseline} questions on random topics and "
        f"{len(pool)} to search, and to confirm they take up to {len(fresh) * len(pairs):,} "
        "more: at most about {calls} generations, the writer's included.",
    )


def _pairs(plan: Plan, share: float, finished: Iterable[Pair] = ()) -> list[Pair]:
    """The pairs to measure: about a `share` of all, among them those with a `finished` search."""
    labels, possible = list(plan.sources), plan.comparable_pairs()
    check_connected(labels, possible, "They answered no question in common.")
    return within(choose_pairs(labels, share, plan.seed, finished), possible)


def prepare(settings: Settings) -> Study[Ranking]:
    """Check the settings, and read the study's files."""
    if settings.answers and settings.models:
        raise InputError("--answers ranks the models in its file. Leave out the other models.")
    if not settings.has_saved and len(settings.models) < 2:
        raise InputError("rank takes two or more models, or --answers FILE.")
    if not (settings.has_saved or settings.questions) and (settings.budget < 2 or not settings.top):
        raise InputError("A cell is measured on a pair's top tuples. Raise --budget and --top.")
    planner = planner_for(settings, inputs_with_topics)
    folder, settings = folder_for(settings), settings.with_known_models_labelled()
    order = Order(settings.order, settings.strong, settings.weak)
    order.method_for(planner.labels, has_answers=True)
    own = partial(method, share=settings.pairs, order=order)
    return Study(Ranking, own, partial(workload, share=settings.pairs), settings, planner, folder)
