"""What the searches of `compare` and `rank` share: their strategies, keys and rounds."""

import random
from collections.abc import Mapping, Sequence
from itertools import pairwise

from raydist import search
from raydist.batching import batches
from raydist.cases import Pair
from raydist.dialogue import Question
from raydist.distances.estimators import Measurement, known_distances
from raydist.hashing import seed_of
from raydist.lab.lab import Lab
from raydist.lab.rounds import Rounds, Share
from raydist.lab.workers import Measurements
from raydist.plan import keys
from raydist.plan.plan import Job, Plan
from raydist.questions.drawing import QuestionCounter
from raydist.questions.pool import Pool
from raydist.search.strategy import QUESTIONS_PER_EVALUATION, Strategy
from raydist.topics import Topics

_MOST_PROPOSERS = 10
"""The most pairs that share a round of a search."""


def pooled_budget(budget: int, models: int) -> int:
    """The questions in a pool that stands in for a search of `budget` for each pair.

    It must cover every model's weak topics, so it grows with them, to a quarter of the generations
    of separate searches. From eight models on it stays there, so that cost is linear in models.
    """
    wanted = int(budget * min(1.75, max(1, (models - 1) / 4)))
    return wanted - wanted % QUESTIONS_PER_EVALUATION


def new_strategy(plan: Plan) -> Strategy:
    """A strategy that proposes tuples of the plan's topics, and has been told nothing yet."""
    budget = pooled_budget(plan.search.budget, len(plan.sources))
    return search.create(
        plan.search.strategy, plan.tree, k=plan.search.k, budget=budget, seed=plan.seed
    )


def search_key(plan: Plan) -> str:
    """The key of all that decides a search of written questions, apart from its models."""
    assert plan.writer
    assert plan.distance
    method = plan.search.strategy, plan.search.k, plan.search.budget
    measure = plan.distance, plan.sampling, plan.scoring()
    return keys.search(plan.tree, plan.writer.series, *method, *measure)


def pair_keys(plan: Plan, pairs: Sequence[Pair]) -> dict[Pair, str]:
    """The key of each pair's search. Neither labels nor the other models of a study move it."""
    key = search_key(plan)
    return {pair: keys.pair_search(key, plan.search.top, sides_of(plan, pair)) for pair in pairs}


def sides_of(plan: Plan, pair: Pair) -> list[tuple[str, str | None, str]]:
    """A pair's models as a search's key names them.

    Saved answers go by their label. Other answers under it would only be searched less well.
    """
    return [
        (live.model.configured, live.model.spec.system, live.stream)
        if (live := plan.live.get(label))
        else (label, None, "saved")
        for label in pair
    ]


class NewQuestions:
    """Gives a search its questions: here, ones that are still to be written on its topics."""

    each = QUESTIONS_PER_EVALUATION

    def __init__(self) -> None:
        self._counter = QuestionCounter("search")

    def question_on(self, topics: Topics) -> Question:
        return self._counter.next_on(topics)

    def topics_of(self, question: Question) -> Topics:
        return question.topics


class PoolQuestions(NewQuestions):
    """Gives a search the user's own questions.

    An evaluation takes just one, so that it sees twice the topics, of which most show nothing.
    """

    each = 1

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def question_on(self, topics: Topics) -> Question:
        return self._pool.to_search(topics[0])

    def topics_of(self, question: Question) -> Topics:
        return (self._pool.leaf_of[question],)


class SearchRounds(Rounds):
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
        questions: NewQuestions | None = None,
    ) -> None:
        self._first = next(iter(strategies.values()))  # All are told the same tuples.
        super().__init__(lab, self._first.lag)
        self._strategies, self._common, self._own = strategies, common, own
        self._questions = questions or NewQuestions()
        self.asked: list[Question] = []
        self.told: dict[Question, Measurement] = {}
        """What the strategy was told, where there is one pair. A ranking's would be millions."""
        self.ends_when_settled = self.ends_when_barren = False
        """When to leave the rest of the budget."""
        self.has_one_round = False
        """Stop after one round. That is not stored, so a study that nominates more can go on."""

    def _propose(self) -> list[Share]:
        first = self._first
        if self.has_one_round and first.spent:
            return []
        turn = random.Random(seed_of("turn", first.seed, first.spent))
        pairs = turn.sample(list(self._strategies), len(self._strategies))
        half = self._common if first.spent < first.evaluations / 2 else self._own
        tuples = self.lab.recall(key := keys.search_round(half, first.spent))
        if self.ends_when_settled and self._is_settled(key, is_new=tuples is None):
            return []
        if tuples is None:
            tuples = [] if self.ends_when_barren and first.is_barren() else self._tuples(pairs)
            self.lab.remember({key: tuples})
        for strategy in self._strategies.values():
            strategy.expect(map(tuple, tuples))
        each = self._questions.each
        questions = [self._questions.question_on(tuple(t)) for t in tuples for _ in range(each)]
        self.asked += questions
        stretches = _proposers(pairs, len(tuples)).items()
        return [Share(pair, questions[a * each : b * each]) for pair, (a, b) in stretches]

    def _is_settled(self, round_key: str, *, is_new: bool) -> bool:
        """That is stored apart from the round, so a study that wants no themes can go on."""
        if is_new and self._first.is_settled():
            self.lab.remember({keys.settled(round_key): True})
        return bool(self.lab.recall(keys.settled(round_key)))

    def _tuples(self, pairs: Sequence[Pair]) -> list[Topics]:
        size = self._first.round_size()
        if not self._first.history or not size:
            return self._first.ask()  # With no evidence yet, all would propose the same.
        turns = [(self._strategies[p], b - a) for p, (a, b) in _proposers(pairs, size).items()]
        return [topics for own in self.lab.workers.map(_proposal, turns) for topics in own]

    def _job(self, questions: Sequence[Question]) -> Job:
        return self.lab.plan.job(questions, list(self._strategies))

    def _learn(self, job: Job, found: Measurements) -> None:
        for pair, measurements in found.items():
            if len(self._strategies) == 1:
                self.told |= measurements
            evaluations = batches([*measurements.items()], self._questions.each)
            self._strategies[pair].tell(
                (self._questions.topics_of(each[0][0]), [*known_distances(dict(each)).values()])
                for each in evaluations
            )


def _proposers(pairs: Sequence[Pair], size: int) -> dict[Pair, tuple[int, int]]:
    """The pairs that propose a round, each with its stretch of it. No two share a model."""
    chosen, busy = list[Pair](), set[str]()
    for pair in pairs:
        if busy.isdisjoint(pair) and len(chosen) < min(size, _MOST_PROPOSERS):
            busy.update(pair)
            chosen.append(pair)
    ends = [size * n // (len(chosen) or 1) for n in range(len(chosen) + 1)]
    return dict(zip(chosen, pairwise(ends), strict=True))


def _proposal(turn: tuple[Strategy, int]) -> list[Topics]:
    strategy, size = turn
    return strategy.ask(size)
