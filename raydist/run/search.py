"""Searching for pairs' most different tuples, over one pool of questions that all models answer.

An answer serves every pair that its model is in, so a pool costs one generation a model and a
question, and each pair learns from all of it. Pairs take turns to propose its tuples.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from raydist import keys, search
from raydist.analysis.confirmation import ByQuestion, Proof
from raydist.dialogue import Question
from raydist.questions.drawing import baseline_questions
from raydist.questions.pool import Pool
from raydist.ranking.pairs import Pair
from raydist.run.lab import Lab
from raydist.run.nominating import Nomination, nominate, share_for
from raydist.run.plan import Plan
from raydist.run.rounds import PooledSearch, PoolSupply, Supply
from raydist.run.seeking import ChangeSearch, TraitSearch
from raydist.search.strategy import QUESTIONS_PER_EVALUATION, Strategy
from raydist.settings import Settings
from raydist.store import Store


def pooled_budget(budget: int, models: int) -> int:
    """The questions in a pool that stands in for a search of `budget` for each pair.

    It must cover every model's weak topics, so it grows with them, to a quarter of the generations
    of separate searches. From eight models on it stays there, so that cost is linear in models.
    """
    wanted = int(budget * min(1.75, max(1, (models - 1) / 4)))
    return wanted - wanted % QUESTIONS_PER_EVALUATION


def search_pair(lab: Lab, pair: Pair, settings: Settings) -> tuple[Strategy, ByQuestion]:
    """Search for one pair. Returns the strategy, with its best tuples, and what it was told."""
    strategy, key = _strategy(lab.plan, settings), pair_keys(lab.plan, [pair], settings)[pair]
    return _run(lab, pair, strategy, key, Supply(), settings)


def search_pool(
    lab: Lab, pair: Pair, pool: Pool, settings: Settings
) -> tuple[Strategy, ByQuestion]:
    """As `search_pair`, among the user's own questions."""
    plan, seed = lab.plan, settings.seed
    assert plan.picks
    assert plan.measure
    budget = QUESTIONS_PER_EVALUATION * min(plan.picks.search, pool.searchable)
    strategy = search.create(settings.strategy, pool.tree, k=1, budget=budget, seed=seed)
    sampling = [getattr(settings, name) for name in ("temperature", "top_p", "max_tokens")]
    method = [
        settings.strategy,
        seed,
        plan.picks,
        plan.measure.model_dump(exclude={"nli"} if not plan.measure.nli else None),
        plan.samples,
        sampling,
    ]
    key = keys.pool_search(plan.tree, plan.questions, method)
    key = keys.pair_search(key, 0, _sides(plan, pair))
    return _run(lab, pair, strategy, key, PoolSupply(pool), settings)


def _run(
    lab: Lab, pair: Pair, strategy: Strategy, key: str, supply: Supply, settings: Settings
) -> tuple[Strategy, ByQuestion]:
    rounds = PooledSearch(lab, {pair: strategy}, key, key, supply)
    if settings.seek:
        sought = settings.own_traits.get(settings.seek, settings.seek)
        key = keys.trait_search(key, sought, _sides(lab.plan, pair))
        rounds = TraitSearch(lab, {pair: strategy}, key, supply, settings)
    elif lab.plan.picks and lab.plan.proof is Proof.NONE and not lab.plan.finds_conflicts:
        rounds = ChangeSearch(lab, {pair: strategy}, key, supply)
    if lab.plan.sparing:
        # In a pool, a change is rare and faint at first, so the search never gives up on one.
        rounds.is_over = lambda s: s.is_settled() or (not lab.plan.picks and s.is_barren())
        rounds.has_one_round = not (settings.top or settings.themes)  # It only suggests phrases.
    lab.workers.search(rounds)
    return strategy, rounds.told


def likely_budget(budget: int, settings: Settings) -> int:
    """About what a comparison's search takes of `budget`, for the forecast."""
    if not (settings.top or settings.themes):
        return min(budget, max(40, budget // 4))
    return min(budget, max(400, int(0.72 * budget))) if settings.strategy == "emd" else budget


def began_unsparing(plan: Plan, store: Store, settings: Settings) -> bool:
    """Whether the comparison was begun by a release that asked every question that it might.

    It then goes on in that way, so that its result has all of the answers that were paid for.
    """
    (key,) = pair_keys(plan, plan.comparable_pairs(), settings).values()
    began = store.get("round", keys.search_round(key, 0))
    if plan.writer and not pooled_budget(settings.budget, 2):
        *_, last = baseline_questions(plan.tree, settings.k, settings.baseline, settings.seed)
        began = _is_answered(last, plan, store)
    # That release dated no answer. The mark alone could be lost with a damaged page.
    if not began or "day" in (store.first("answer") or {}):
        store.put("round", {keys.sparing(key): True})
    return not store.get("round", keys.sparing(key))


def _is_answered(question: Question, plan: Plan, store: Store) -> bool:
    assert plan.writer
    text = (store.get("question", plan.writer.key(question)) or {}).get("text", "")
    return bool(text) and any(
        store.get("answer", keys.answer(live.model.identity, request, asking))
        for live in plan.live.values()
        for request in live.samples(replace(question, text=text), 1)
        for asking in {0, *plan.askings}
    )


def finished_searches(lab: Lab, settings: Settings) -> dict[Pair, dict[str, Any]]:
    """What `nominations` has stored for any of the lab's pairs."""
    wanted = pair_keys(lab.plan, list(combinations(lab.plan.sources, 2)), settings)
    return {pair: record for pair, key in wanted.items() if (record := lab.recall(key))}


def nominations(
    lab: Lab, pairs: Sequence[Pair], settings: Settings
) -> list[dict[Pair, Nomination]]:
    """Each pair's best tuples, by the search that found them. Adding a model leaves them alone."""
    plan, found = lab.plan, finished_searches(lab, settings)
    for pool, members in _by_pool(found).items():  # Their answers belong in the run's counts.
        asked = [Question("", "", tuple(topics), *rest) for topics, *rest in lab.recall(pool)]
        lab.ask([plan.job(asked, [*members])])
    if new := pair_keys(plan, [pair for pair in pairs if pair not in found], settings):
        strategies = {pair: _strategy(plan, settings) for pair in new}
        pool = keys.pooled_search(new.values())
        lab.workers.search(rounds := PooledSearch(lab, strategies, _key(plan, settings), pool))
        lab.stage("Nominating")
        best = nominate(strategies, settings.top, share_for(len(plan.sources)), lab.workers)
        found |= {pair: {"pool": pool, **best[pair]._asdict()} for pair in new}
        places = [(q.topics, q.purpose, q.number) for q in rounds.questions]
        lab.remember({pool: places} | {key: found[pair] for pair, key in new.items()})
    return [*_by_pool({pair: found[pair] for pair in pairs}).values()]


def _by_pool(records: Mapping[Pair, Mapping[str, Any]]) -> dict[str, dict[Pair, Nomination]]:
    pools: dict[str, dict[Pair, Nomination]] = defaultdict(dict)
    for pair, record in records.items():
        pools[record["pool"]][pair] = Nomination.from_record(record)
    return pools


def _strategy(plan: Plan, settings: Settings) -> Strategy:
    budget = pooled_budget(settings.budget, len(plan.sources))
    return search.create(
        settings.strategy, plan.tree, k=settings.k, budget=budget, seed=settings.seed
    )


def _key(plan: Plan, settings: Settings) -> str:
    """The key of all that decides a search, apart from its models."""
    assert plan.writer
    assert plan.distance
    method = settings.strategy, settings.k, settings.budget
    measure = plan.distance, next(iter(plan.live.values())).sampling, plan.scoring()
    return keys.search(plan.tree, plan.writer.series, *method, *measure)


def pair_keys(plan: Plan, pairs: Sequence[Pair], settings: Settings) -> dict[Pair, str]:
    """Each pair's search key. Neither labels nor the other models of a study move it."""
    key = _key(plan, settings)
    return {pair: keys.pair_search(key, settings.top, _sides(plan, pair)) for pair in pairs}


def _sides(plan: Plan, pair: Pair) -> list[tuple[str, str | None, str]]:
    """Saved answers go by their label. Other ones there would only be searched less well."""
    return [
        (live.model.configured, live.model.spec.system, live.stream)
        if (live := plan.live.get(label))
        else (label, None, "saved")
        for label in pair
    ]
