"""What the searches of `compare` and `rank` share: their strategies, budgets and keys."""

from collections.abc import Sequence

from raydist import search
from raydist.cases import Pair
from raydist.plan import keys
from raydist.plan.plan import Plan
from raydist.search.strategy import QUESTIONS_PER_EVALUATION, Strategy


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
