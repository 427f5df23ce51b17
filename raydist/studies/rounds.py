"""What the searches of `compare` and `rank` share: their strategies, keys and rounds."""

import random
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from itertools import count, pairwise

from raydist import search
from raydist.cases import Pair
from raydist.dialogue import Question
from raydist.distances.estimators import Measurement, known_distances
from raydist.hashing import seed_of
from raydist.lab.lab import Begun, Lab
from raydist.lab.workers import MOST_PROPOSERS, Measurements, Round, Share
from raydist.plan import keys
from raydist.plan.plan import Job, Plan
from raydist.questions.drawing import QuestionCounter
from raydist.questions.pool import Pool
from raydist.search.strategy import QUESTIONS_PER_EVALUATION, Strategy
from raydist.topics import Topics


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


class SearchRounds:
    """The rounds of a search. Each is stored, so that a resumed run repeats it on any machine.

    Those of the first half of the budget are stored under the key `common`, and the rest under
    `own`. Pairs that join a run later inherit that half, which its other models have answered.

    A round is proposed while the one before it is under way, and from the rounds before that alone.
    So the models have work while a slow reply is awaited, and timing decides nothing.
    """

    measures = True
    """Whether it needs its questions' distances."""

    def __init__(
        self,
        lab: Lab,
        strategies: Mapping[Pair, Strategy],
        common: str,
        own: str,
        questions: NewQuestions | None = None,
    ) -> None:
        self._lab, self._strategies, self._common, self._own = lab, strategies, common, own
        self._questions = questions or NewQuestions()
        self.asked: list[Question] = []
        self.told: dict[Question, Measurement] = {}
        """What the strategy was told, where there is one pair. A ranking's would be millions."""
        self.is_over: Callable[[Strategy], bool] = lambda strategy: False
        """Whether to leave the rest of the budget."""
        self.has_one_round = False
        """Stop after one round. That is not stored, so a study that nominates more can go on."""
        self._under_way: deque[tuple[Job, Begun]] = deque()
        self._numbers = count(1)

    def ask(self, announce: Callable[[Round], object] = lambda round: None) -> Job | None:
        first = next(iter(self._strategies.values()))  # All have been told the same tuples.
        while len(self._under_way) <= first.lag and (shares := self._next(first)):
            announce(Round(next(self._numbers), shares))
            job = self._job([question for share in shares for question in share.questions])
            self._under_way.append((job, self._lab.begin([job], measure=self.measures)))
        return self._under_way[0][0] if self._under_way else None

    def measure(self, job: Job) -> Measurements:
        return self._lab.finish(self._under_way.popleft()[1])

    def tell(self, pair: Pair, measurements: Mapping[Question, Measurement]) -> None:
        if len(self._strategies) == 1:
            self.told |= measurements
        found, step = list(measurements.items()), self._questions.each
        evaluations = (found[at : at + step] for at in range(0, len(found), step))
        self._strategies[pair].tell(
            (self._questions.topics_of(each[0][0]), [*known_distances(dict(each)).values()])
            for each in evaluations
        )

    def _next(self, first: Strategy) -> list[Share]:
        if self.has_one_round and first.spent:
            return []
        turn = random.Random(seed_of("turn", first.seed, first.spent))
        pairs = turn.sample(list(self._strategies), len(self._strategies))
        half = self._common if first.spent < first.evaluations / 2 else self._own
        if (tuples := self._lab.recall(key := keys.search_round(half, first.spent))) is None:
            tuples = [] if first.spent and self.is_over(first) else self._propose(first, pairs)
            self._lab.remember({key: tuples})
        for strategy in self._strategies.values():
            strategy.expect(map(tuple, tuples))
        each = self._questions.each
        questions = [self._questions.question_on(tuple(t)) for t in tuples for _ in range(each)]
        self.asked += questions
        stretches = _proposers(pairs, len(tuples)).items()
        return [Share(pair, questions[a * each : b * each]) for pair, (a, b) in stretches]

    def _job(self, questions: Sequence[Question]) -> Job:
        return self._lab.plan.job(questions, list(self._strategies))

    def _propose(self, first: Strategy, pairs: Sequence[Pair]) -> list[Topics]:
        size = first.round_size()
        if not first.history or not size:
            return first.ask()  # With no evidence yet, all would propose the same.
        turns = [(self._strategies[p], b - a) for p, (a, b) in _proposers(pairs, size).items()]
        return [topics for own in self._lab.workers.map(_proposal, turns) for topics in own]


def _proposers(pairs: Sequence[Pair], size: int) -> dict[Pair, tuple[int, int]]:
    """The pairs that propose a round, each with its stretch of it. No two share a model."""
    chosen, busy = list[Pair](), set[str]()
    for pair in pairs:
        if busy.isdisjoint(pair) and len(chosen) < min(size, MOST_PROPOSERS):
            busy.update(pair)
            chosen.append(pair)
    ends = [size * n // (len(chosen) or 1) for n in range(len(chosen) + 1)]
    return dict(zip(chosen, pairwise(ends), strict=True))


def _proposal(turn: tuple[Strategy, int]) -> list[Topics]:
    strategy, size = turn
    return strategy.ask(size)
