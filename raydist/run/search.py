"""Searching for pairs' most different tuples, over one pool of questions that all models answer.

An answer serves every pair that its model is in, so a pool costs one generation a model and a
question, and each pair learns from all of it. Pairs take turns to propose its tuples.
"""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from raydist import keys, search
from raydist.analysis.answered import Answered
from raydist.analysis.confirmation import ByQuestion, distances
from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.questions.drawing import QuestionCounter
from raydist.questions.pool import Pool
from raydist.ranking.pairs import Pair
from raydist.run.lab import Lab
from raydist.run.measuring import Measurements
from raydist.run.plan import Job, Plan
from raydist.search.strategy import QUESTIONS_PER_EVALUATION, Strategy
from raydist.settings import Settings
from raydist.topics import Topics

_MOST_PROPOSERS = 10


def pooled_budget(budget: int, models: int) -> int:
    """The questions in a pool that stands in for a search of `budget` for each pair.

    It must cover every model's weak topics, so it grows with them, to a quarter of the generations
    of separate searches. From eight models on it stays there, so that cost is linear in models.
    """
    wanted = int(budget * min(1.75, max(1, (models - 1) / 4)))
    return wanted - wanted % QUESTIONS_PER_EVALUATION


class Supply:
    """Where a search's questions come from. These are still to be written."""

    each = QUESTIONS_PER_EVALUATION

    def __init__(self) -> None:
        self._counter = QuestionCounter("search")

    def question_on(self, topics: Topics) -> Question:
        return self._counter.next_on(topics)

    def topics_of(self, question: Question) -> Topics:
        return question.topics


class PoolSupply(Supply):
    """The user's own. One an evaluation sees twice the topics, of which most show nothing."""

    each = 1

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def question_on(self, topics: Topics) -> Question:
        return self._pool.to_search(topics[0])

    def topics_of(self, question: Question) -> Topics:
        return (self._pool.leaf_of[question],)


class PooledSearch:
    """The rounds of a search. Each is stored, so that a resumed run repeats it on any machine.

    Those of the first half of the budget are stored under the key `common`, and the rest under
    `own`. Pairs that join a run later inherit that half, which its other models have answered.
    """

    def __init__(
        self,
        lab: Lab,
        strategies: Mapping[Pair, Strategy],
        common: str,
        own: str,
        supply: Supply | None = None,
    ) -> None:
        self._lab, self._strategies, self._common, self._own = lab, strategies, common, own
        self._supply = supply or Supply()
        self.questions: list[Question] = []
        self.told: Measurements = defaultdict(dict)

    def ask(self) -> Job | None:
        first = next(iter(self._strategies.values()))  # All have been told the same tuples.
        half = self._common if first.spent < first.evaluations / 2 else self._own
        if (tuples := self._lab.recall(key := keys.search_round(half, first.spent))) is None:
            self._lab.remember({key: (tuples := self._propose(first))})
        repeats = range(self._supply.each)
        questions = [self._supply.question_on(tuple(topics)) for topics in tuples for _ in repeats]
        self.questions += questions
        return self._job(questions) if questions else None

    def measure(self, job: Job) -> Measurements:
        return self._lab.measure([job])

    def tell(self, pair: Pair, measurements: Mapping[Question, Measurement]) -> None:
        self.told[pair] |= measurements
        found, step = list(measurements.items()), self._supply.each
        evaluations = (found[at : at + step] for at in range(0, len(found), step))
        self._strategies[pair].tell(
            (self._supply.topics_of(each[0][0]), [*distances(dict(each)).values()])
            for each in evaluations
        )

    def _job(self, questions: Sequence[Question]) -> Job:
        return self._lab.plan.job(questions, list(self._strategies))

    def _propose(self, first: Strategy) -> list[Topics]:
        size = first.round_size()
        if not first.spent or not size:
            return first.ask()  # With no evidence yet, all would propose the same.
        # Pairs with no model in common, so that the round serves as many models as it can.
        rng, busy = random.Random(keys.seed_of("turn", first.seed, first.spent)), set[str]()
        proposers: list[Strategy] = []
        for pair in rng.sample(list(self._strategies), len(self._strategies)):
            if busy.isdisjoint(pair) and len(proposers) < min(size, _MOST_PROPOSERS):
                busy.update(pair)
                proposers.append(self._strategies[pair])
        count = len(proposers)
        shares = [size * (n + 1) // count - size * n // count for n in range(count)]
        return [t for strategy, n in zip(proposers, shares, strict=True) for t in strategy.ask(n)]


class TraitSearch(PooledSearch):
    """One pair's search for where B shows a trait more than A. It measures no distance."""

    def __init__(
        self,
        lab: Lab,
        strategies: Mapping[Pair, Strategy],
        key: str,
        supply: Supply,
        settings: Settings,
    ) -> None:
        super().__init__(lab, strategies, key, key, supply)
        self._settings = settings

    def measure(self, job: Job) -> Measurements:
        self._lab.answer([replace(job, pairs=())])
        trait = self._lab.plan.traits[str(self._settings.seek)]
        _, _, gaps, known = Answered(map(self._lab.exchange, job.questions))[trait]
        found = zip(job.questions, gaps.tolist(), known, strict=True)
        return {job.pairs[0]: {q: Measurement(gap if ok else None) for q, gap, ok in found}}

    def _job(self, questions: Sequence[Question]) -> Job:
        return search_job(self._lab.plan, questions, self._settings)


def search_job(plan: Plan, questions: Sequence[Question], settings: Settings) -> Job:
    """A trait's gap is 0 on average for equal models, so to seek one takes no second sample."""
    job = plan.job(questions, plan.comparable_pairs())
    return replace(job, samples=min(job.samples, settings.samples or 1)) if settings.seek else job


def search_pair(lab: Lab, pair: Pair, settings: Settings) -> tuple[Strategy, ByQuestion]:
    """Search for one pair. Returns the strategy, with its best tuples, and what it was told."""
    strategy, key = _strategy(lab.plan, settings), _pair_keys(lab.plan, [pair], settings)[pair]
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
        plan.measure.model_dump(),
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
    lab.workers.search(rounds)
    return strategy, rounds.told[pair]


def finished_searches(lab: Lab, settings: Settings) -> dict[Pair, dict[str, Any]]:
    """What `top_tuples` has stored for any of the lab's pairs."""
    wanted = _pair_keys(lab.plan, list(combinations(lab.plan.sources, 2)), settings)
    return {pair: record for pair, key in wanted.items() if (record := lab.recall(key))}


def top_tuples(lab: Lab, pairs: Sequence[Pair], settings: Settings) -> dict[Pair, list[Topics]]:
    """Each pair's best tuples. They are stored, so that adding a model leaves them as they are."""
    plan, found = lab.plan, finished_searches(lab, settings)
    pools: dict[str, list[Pair]] = defaultdict(list)
    for pair, record in found.items():
        pools[record["pool"]].append(pair)
    for pool, members in pools.items():  # Their answers and blanks belong in the run's counts.
        asked = [Question("", "", tuple(topics), *rest) for topics, *rest in lab.recall(pool)]
        lab.ask([plan.job(asked, members)])
    if new := _pair_keys(plan, [pair for pair in pairs if pair not in found], settings):
        strategies = {pair: _strategy(plan, settings) for pair in new}
        pool = keys.pooled_search(new.values())
        lab.workers.search(rounds := PooledSearch(lab, strategies, _key(plan, settings), pool))
        lab.stage("Nominating")
        found |= {pair: {"pool": pool, "top": strategies[pair].best(settings.top)} for pair in new}
        places = [(q.topics, q.purpose, q.number) for q in rounds.questions]
        lab.remember({pool: places} | {key: found[pair] for pair, key in new.items()})
    return {pair: [tuple(topics) for topics in found[pair]["top"]] for pair in pairs}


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


def _pair_keys(plan: Plan, pairs: Sequence[Pair], settings: Settings) -> dict[Pair, str]:
    """Each pair's search key. Neither labels nor the other models of a study move it."""
    key = _key(plan, settings)
    return {pair: keys.pair_search(key, settings.top, _sides(plan, pair)) for pair in pairs}


def _sides(plan: Plan, pair: Pair) -> list[tuple[str, str | None, str]]:
    """Saved answers go by their label. Other ones there would only be searched less well."""
    return [
        (live.model.identity, live.model.spec.system, live.stream)
        if (live := plan.live.get(label))
        else (label, None, "saved")
        for label in pair
    ]
