"""How far apart are many models, and in what order do they stand?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from raydist import search
from raydist.cluster.progress import Progress
from raydist.cluster.work import Job, Pair
from raydist.distances.estimators import Measurement
from raydist.errors import DeadEndError, InputError
from raydist.keys import digest, seed_of
from raydist.models.spec import ModelLike
from raydist.questions.slot import Slot
from raydist.ranking.blocks import BlockMeans
from raydist.ranking.pairs import choose_pairs
from raydist.ranking.words import WordOverlap
from raydist.report import wording
from raydist.results import PairResult, Ranking
from raydist.stats.intervals import estimate_mean
from raydist.studies.confirmation import baseline_slots, fresh_slots, topics_of
from raydist.studies.coupling import check_greedy
from raydist.studies.forecast import Cost
from raydist.studies.lab import Lab
from raydist.studies.pooled import PooledCampaign, pooled_budget
from raydist.studies.rank_saved import rank_saved
from raydist.studies.run import run_study
from raydist.studies.settings import RankSettings
from raydist.studies.setup import Setup, set_up
from raydist.studies.standings import Cells, check_order, pairs_floor, standings
from raydist.topics import Topics

Found = Mapping[Pair, Mapping[Slot, float]]


def rank(*models: ModelLike, config: str | Path | None = None, **options: Any) -> Ranking:
    """Measure the distances between `models`, complete their matrix, and order them.

    The options are those of `raydist rank`, with underscores. With `answers=FILE` it ranks saved
    answers, and loads no model. Raises `InputError` or `RunError`, as `compare` does.
    """
    return run_rank(RankSettings.gather(models, config, options), Progress())


def run_rank(settings: RankSettings, progress: Progress) -> Ranking:
    if settings.answers:
        return rank_saved(settings, progress)
    if len(settings.models) < 2:
        raise InputError("rank takes two or more models, or --answers FILE.")
    if not settings.questions and (settings.budget < 2 or not settings.top):
        raise InputError("A cell is measured on a pair's top tuples. Raise --budget and --top.")
    setup = set_up("rank", settings)
    settings = settings.with_labels(setup.plan.models)
    labels = list(setup.plan.models)
    check_order(labels, settings, has_answers=True)

    def method(lab: Lab) -> Ranking:
        cells = (measure_given if setup.given else measure_pairs)(lab, setup, settings)
        tally = lab.tally()
        names = setup.names_in(tally)
        cells.notes.extend(wording.tally_notes(tally, names, setup.obstacle) + list(setup.notes))
        fields = {**setup.about, **dict(tally), "topic_names": names}
        return standings(cells, settings, settings.seed, fields)

    count = len(choose_pairs(labels, settings.pairs, settings.seed))
    total = _generations(setup, settings, count)
    written = settings.baseline + _pool_size(settings) + count * settings.top * settings.confirm
    text = (
        f"The pairs ({count}) share {settings.baseline} baseline and {_pool_size(settings)} search "
        f"questions, and each takes up to {settings.top * settings.confirm} to confirm: at most "
        f"about {total:,} generations, the writer's included."
    )
    if setup.given:
        text, written = f"{len(setup.given):,} questions: about {total:,} generations.", 0
    calls = dict.fromkeys(labels, (total - written) // len(labels))
    cost = Cost(text, calls, written, setup.obstacle, setup.sample_slots(settings))
    return run_study(Ranking, method, settings, setup.plan, progress, cost)


def measure_given(lab: Lab, setup: Setup, settings: RankSettings) -> Cells:
    """A cell is the mean over the user's own questions."""
    labels, slots = list(setup.plan.models), tuple(setup.given or ())
    pairs = choose_pairs(labels, settings.pairs, settings.seed)
    lab.stage("Answering", _generations(setup, settings, len(pairs)))
    found = _baseline(lab, [Job(pair, slots, setup.scoring) for pair in pairs], settings)
    return _cells(lab, setup, slots, found, found, {})


def measure_pairs(lab: Lab, setup: Setup, settings: RankSettings) -> Cells:
    """Measure random tuples; search for each pair's top tuples; then measure those afresh."""
    labels, tree, scoring = list(setup.plan.models), setup.tree, setup.scoring
    keys = {pair: setup.pair_key(pair, settings) for pair in choose_pairs(labels, 1, 0)}
    searched = {pair: record for pair, key in keys.items() if (record := lab.recall(key))}
    pairs = choose_pairs(labels, settings.pairs, settings.seed, searched)

    lab.stage("Baseline", _generations(setup, settings, len(pairs)))
    slots = tuple(baseline_slots(tree, settings.k, settings.baseline, settings.seed))
    baseline = _baseline(lab, [Job(pair, slots, scoring) for pair in pairs], settings)

    lab.stage("Search")
    _recount(lab, searched, setup)
    if new := [pair for pair in pairs if pair not in searched]:
        searched |= _search(lab, {pair: keys[pair] for pair in new}, setup, settings)
    tops: dict[Pair, list[Topics]] = {p: list(map(tuple, searched[p]["top"])) for p in pairs}

    lab.stage("Confirmation")
    jobs = []
    for pair, top in tops.items():
        fresh = fresh_slots(tree, settings.k, top, settings.confirm, settings.seed)
        jobs.append(Job(pair, tuple(slot for each in fresh.values() for slot in each), scoring))
    return _cells(lab, setup, slots, baseline, _measure(lab, jobs), tops)


def _baseline(lab: Lab, jobs: Sequence[Job], settings: RankSettings) -> Found:
    if sum(map(len, (found := _measure(lab, jobs)).values())) < 2:
        raise DeadEndError(wording.nothing_measured(lab.tally()))
    check_greedy(lab, (label for job in jobs for label in job.pair), settings)
    return found


def _cells(
    lab: Lab,
    setup: Setup,
    slots: Sequence[Slot],
    baseline: Found,
    confirmed: Found,
    tops: Mapping[Pair, list[Topics]],
) -> Cells:
    """`slots` are the baseline's."""
    labels = list(setup.plan.models)
    cells, usual = _block_means(labels, confirmed), _block_means(labels, baseline)
    results = [
        PairResult(
            a=a,
            b=b,
            distance=distance,
            baseline=estimate_mean(baseline[a, b].values(), signed=setup.signed),
            tuples=[topics_of(setup.tree, topics) for topics in tops.get((a, b), ())],
        )
        for a, b in confirmed
        if (distance := estimate_mean(confirmed[a, b].values(), signed=setup.signed))
    ]
    words = WordOverlap(labels, (lab.transcript(labels, slot)[1] for slot in slots))
    floor = pairs_floor({p: list(v.values()) for p, v in confirmed.items()}, signed=setup.signed)
    return Cells(
        labels, cells.mean(), lambda w, _: cells.mean(w), results, words, usual.mean(), floor
    )


def _search(
    lab: Lab, keys: Mapping[Pair, str], setup: Setup, settings: RankSettings
) -> dict[Pair, dict[str, Any]]:
    """Each pair's top tuples, stored so that models added later leave them as they are."""
    options = {"k": settings.k, "budget": _pool_size(settings), "seed": settings.seed}
    strategies = {pair: search.create(settings.strategy, setup.tree, **options) for pair in keys}
    pool = digest(sorted(keys.values()))
    common = setup.search_key(settings)
    campaign = PooledCampaign(strategies, setup.scoring, lab, common, pool)
    lab.search(campaign)
    lab.stage("Nominating")
    found = {pair: {"pool": pool, "top": strategies[pair].best(settings.top)} for pair in keys}
    lab.remember({pool: campaign.slots} | {keys[pair]: found[pair] for pair in keys})
    return found


def _recount(lab: Lab, searched: Mapping[Pair, dict[str, Any]], setup: Setup) -> None:
    """Look over finished searches, so that the run's counts include their answers and blanks."""
    pools: dict[str, list[Pair]] = defaultdict(list)
    for pair, record in searched.items():
        pools[record["pool"]].append(pair)
    for pool, pairs in pools.items():
        slots = tuple(Slot(tuple(topics), *rest) for topics, *rest in lab.recall(pool))
        lab.supply([Job(pair, slots, setup.scoring) for pair in pairs])


def _measure(lab: Lab, jobs: Sequence[Job]) -> Found:
    def known(job: Job, found: Sequence[Measurement]) -> dict[Slot, float]:
        both = zip(job.slots, found, strict=True)
        return {slot: m.distance for slot, m in both if m.distance is not None}

    return {job.pair: known(job, found) for job, found in zip(jobs, lab.measure(jobs), strict=True)}


def _block_means(labels: list[str], found: Found) -> BlockMeans:
    means = BlockMeans(len(labels))
    for (a, b), values in found.items():
        i, j = labels.index(a), labels.index(b)
        for slot, value in values.items():
            means.add_pair(seed_of(slot.topics) + slot.number, i, j, value)
    return means


def _pool_size(settings: RankSettings) -> int:
    return pooled_budget(settings.budget, len(settings.models))


def _generations(setup: Setup, settings: RankSettings, pairs: int) -> int:
    samples = setup.scoring.samples
    if setup.given:
        passes = len(setup.plan.models) + 2 * pairs * (settings.passes - 1)
        return len(setup.given) * samples * passes
    shared = (settings.baseline + _pool_size(settings)) * (1 + len(setup.plan.models) * samples)
    followed = (settings.baseline + _pool_size(settings)) * 2 * samples * (settings.passes - 1)
    confirming = settings.top * settings.confirm * (1 + 2 * samples * settings.passes)
    return shared + pairs * (followed + confirming)
