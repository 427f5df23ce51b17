"""Do two models differ, where, and how?

The method is that of *On Unsupervised Comparisons of Large Language Models*, with confirmation:

1. **Baseline.** Measure the distance between the models' answers on random tuples of topics.
2. **Search** the tuples for large distances, by Bayesian optimisation. That only nominates.
3. **Confirmation.** Measure each nominee again, on questions that the search has not seen.
4. **Test** the fresh answers, within one error rate: for any difference, for each trait in each
   place, and for each nominee against the baseline.

Where all of the user's questions are asked, they are the baseline, and a part of them nominates.
"""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from raydist.errors import InputError
from raydist.evidence.fresh import FreshCases
from raydist.evidence.roles import Roles
from raydist.evidence.table import Evidence
from raydist.lab.lab import Lab
from raydist.models.spec import ModelLike
from raydist.plan.topics import inputs_with_topics
from raydist.progress import Progress
from raydist.results.comparison import Comparison
from raydist.settings import Settings
from raydist.settings.gathering import gather
from raydist.studies.baseline import begin_baseline
from raydist.studies.compare.baseline import baseline_jobs, second_answers
from raydist.studies.compare.conclusion import conclude
from raydist.studies.compare.confirmation import confirm
from raydist.studies.compare.cost import workload
from raydist.studies.compare.explainer import explained_traits
from raydist.studies.compare.roles import search_roles, split_roles
from raydist.studies.compare.search import search_pair
from raydist.studies.publishing import common_fields, folder_for
from raydist.studies.study import Study, planner_for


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


def method(lab: Lab, named: Collection[str], *, ordered: bool) -> Comparison:
    """Gather the evidence, let some of it nominate traits, and test all traits on the rest.

    `named` are the traits that the user asked about, and `ordered` says that the user chose which
    model is the first.
    """
    fresh = FreshCases(*gather_evidence(lab))
    explained = explained_traits(lab, fresh)
    lab.stage("Testing")
    traits = dict(lab.plan.traits)
    for trait in [*fresh.tools_and_fields(), *explained, *fresh.mined_phrases()]:
        traits.setdefault(trait.name, trait)
    fresh.evidence.add(traits.values())
    fields = common_fields(lab, fresh.evidence)
    return conclude(lab.plan, fresh, [*traits.values()], named, fields, ordered=ordered)


def gather_evidence(lab: Lab) -> tuple[Evidence, Roles]:
    """Ask the baseline, the search and the confirmation. Returns the table, and its roles."""
    plan, (pair,) = lab.plan, lab.plan.comparable_pairs()
    finish_baseline = begin_baseline(lab, baseline_jobs(plan))
    if not plan.searches:
        baseline = finish_baseline()[pair]
        evidence = lab.evidence([*baseline], {pair: {**baseline, **second_answers(lab, baseline)}})
        return evidence, split_roles(plan, evidence)

    searched, nominees = search_pair(lab, pair)
    baseline = finish_baseline()[pair]
    confirmation = confirm(lab, nominees, baseline)
    fresh = {q: m for part in (baseline, *confirmation.found.values()) for q, m in part.items()}
    again = second_answers(lab, fresh)
    evidence = lab.evidence([*fresh, *searched], {pair: {**fresh, **again}})
    return evidence, search_roles(plan, fresh, baseline, searched, confirmation, again)


def prepare(settings: Settings) -> Study[Comparison]:
    """Check the settings, and read the study's files."""
    if not settings.has_saved and len(settings.models) != 2:
        raise InputError(
            f"compare takes two models, not {len(settings.models)}. Give them as arguments, or "
            "under `models:` in the --config file."
        )
    planner = planner_for(settings, inputs_with_topics)
    ordered = len(settings.models) == 2 or isinstance(settings.answers, tuple)
    own = partial(method, named=settings.named_traits, ordered=ordered)
    return Study(Comparison, own, workload, settings, planner, folder_for(settings))
