"""Do two models differ, where, and how?

The method is that of *On Unsupervised Comparisons of Large Language Models*, with confirmation:

1. **Baseline.** Measure the distance between the models' answers on random tuples of topics.
2. **Search** the tuples for large distances, by Bayesian optimisation. That only nominates.
3. **Confirmation.** Measure each nominee again, on questions that the search has not seen.
4. **Test** the fresh answers, within one error rate: for any difference, for each trait in each
   place, and for each nominee against the baseline.
5. **Gate.** Pass, fail or leave open each of the user's rules.

Where all of the user's questions are asked, they are the baseline, and a part of them nominates.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.errors import InputError
from raydist.evidence.findings import Findings
from raydist.evidence.fresh import FreshCases
from raydist.evidence.roles import Roles
from raydist.evidence.table import Evidence
from raydist.lab.lab import Lab
from raydist.models.spec import ModelLike
from raydist.plan.plan import Job
from raydist.plan.sources import SavedSource, Source
from raydist.plan.topics import inputs_with_topics
from raydist.progress import Progress
from raydist.report.measures import measures_of
from raydist.results.comparison import Comparison
from raydist.settings import Settings
from raydist.settings.gathering import gather
from raydist.studies.baseline import baseline_of, begin_baseline
from raydist.studies.compare.baseline import baseline_jobs, looks_at, parts_of, second_answers
from raydist.studies.compare.conclusion import conclude, judged, split_of
from raydist.studies.compare.confirmation import confirm
from raydist.studies.compare.cost import workload
from raydist.studies.compare.explainer import explained_traits
from raydist.studies.compare.judge import judge_cases
from raydist.studies.compare.roles import search_roles, split_roles
from raydist.studies.compare.search import search_pair
from raydist.studies.compare.sentences import stock_sentences, with_sentences_heard
from raydist.studies.publishing import common_fields, folder_for
from raydist.studies.study import Study, planner_for
from raydist.traits import PREFERRED, VERSION
from raydist.traits.recorded import Version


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


def method(lab: Lab) -> Comparison:
    """Gather the evidence and test it: once, or with `--stop-early` until the gate is settled."""
    plan = lab.plan
    for evidence, roles, look in _looks(lab):
        found = _findings(
            lab, FreshCases(evidence, roles, plan.segments, unpaired=plan.unpaired), look
        )
        is_last = plan.searches or roles.baseline == len(plan.cases)
        split = split_of(plan, found)
        floor, gate = judged(plan, found, split, is_last=is_last)
        if gate and gate.outcome != "inconclusive":
            break
    fields: dict[str, object] = {
        "floor": floor,
        "gate": gate,
        "stopped_early": not is_last,
        "split": split,
    }
    fields["measures"] = measures_of(found)
    return conclude(plan, found, common_fields(lab, evidence) | fields)


def _findings(lab: Lab, fresh: FreshCases, look: float) -> Findings:
    """Let some of the evidence nominate traits, and test all traits on the rest."""
    plan, explained = lab.plan, explained_traits(lab, fresh)
    verdicts = judge_cases(lab, fresh)
    lab.stage("Testing")
    traits = {t.name: t for t in with_sentences_heard(lab, fresh.evidence, plan.traits.values())}
    # A shift between versions that both models had shows only in each version's own share.
    served = fresh.versions() if isinstance(traits.get(VERSION), Version) else []
    nominees = [*explained, *stock_sentences(lab, fresh, traits), *fresh.mined_phrases()]
    for trait in [*served, *fresh.tools_and_fields(), *nominees]:
        traits.setdefault(trait.name, trait)
    fresh.evidence.add(traits.values())
    named = [*plan.named_traits, *([PREFERRED] if verdicts else [])]
    return Findings.of(fresh, [*traits.values()], named, plan.seed, plan.alpha, look, verdicts)


def _looks(lab: Lab) -> Iterator[tuple[Evidence, Roles, float]]:
    """The evidence so far at each look, with its roles and that look's share of the error rate."""
    if (plan := lab.plan).searches:
        yield *searched_evidence(lab), 1
        return
    if plan.unpaired:
        questions = baseline_of(plan)
        own = {m: [q for q in questions if _has(s, q)] for m, s in plan.sources.items()}
        lab.ask([Job([label], asked) for label, asked in own.items()])
        yield (evidence := lab.evidence(questions)), split_roles(plan, evidence), 1
        return
    (pair,) = plan.comparable_pairs()
    jobs, measured = baseline_jobs(plan), dict[Question, Measurement]()
    for end, look in looks_at(plan):
        part = parts_of(jobs, len(measured), end)
        if measured:
            lab.stage("Measuring")
        measured |= (lab.measure(part) if measured else begin_baseline(lab, part)())[pair]
        again = second_answers(lab, measured) if end == len(plan.cases) else {}
        evidence = lab.evidence([*measured], {pair: {**measured, **again}})
        yield evidence, split_roles(plan, evidence), look


def _has(source: Source, question: Question) -> bool:
    return isinstance(source, SavedSource) and source.has_rows(question.id)


def searched_evidence(lab: Lab) -> tuple[Evidence, Roles]:
    """Ask the baseline, the search and the confirmation. Returns the table, and its roles."""
    plan, (pair,) = lab.plan, lab.plan.comparable_pairs()
    finish_baseline = begin_baseline(lab, baseline_jobs(plan))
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
    return Study(Comparison, method, workload, settings, planner, folder_for(settings))
