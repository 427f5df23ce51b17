"""A comparison's search, for the tuples and themes on which the models are furthest apart."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple

from raydist import search
from raydist.cases import Pair
from raydist.dialogue import Question
from raydist.evidence.roles import Proof
from raydist.lab.lab import Lab
from raydist.lab.workers import ByQuestion
from raydist.plan import keys
from raydist.questions.drawing import Nominee, fresh_questions
from raydist.questions.pool import Picks, Pool
from raydist.search.strategy import QUESTIONS_PER_EVALUATION, Strategy
from raydist.search.themes import nominate_themes
from raydist.studies.compare.trait_search import ChangeSearch, TraitSearch
from raydist.studies.rounds import NewQuestions, PoolQuestions, SearchRounds
from raydist.studies.searches import new_strategy, pair_keys, sides_of

Nominees = Mapping[Nominee, Sequence[Question]]
"""What a search nominated, its favourite first, each with the fresh questions to confirm it on."""

_FEWEST_FOR_A_TUPLE = 15


def search_pair(lab: Lab, pair: Pair) -> tuple[ByQuestion, Nominees]:
    """Run the search. Returns what its strategy was told, and its nominees."""
    lab.stage("Search")
    plan = lab.plan
    return _among_own(lab, pair, plan.picks) if plan.picks else _among_written(lab, pair)


def _among_written(lab: Lab, pair: Pair) -> tuple[ByQuestion, Nominees]:
    """Search tuples of topics, on each of which the writer writes questions."""
    plan, sizes, strategy = lab.plan, lab.plan.search, new_strategy(lab.plan)
    told = _run(lab, pair, strategy, pair_keys(plan, [pair])[pair], NewQuestions())
    themes = nominate_themes(plan.tree, strategy.evidence, sizes.themes)
    nominees: list[Nominee] = [*themes, *strategy.best(sizes.top)]
    fresh = fresh_questions(plan.tree, sizes.k, nominees, sizes.confirm, plan.seed)
    # A tuple inside the theme that explains the search is only an example of it, and gets half.
    if (theme := strategy.explanation()) in fresh:
        for nominee, own in fresh.items():
            if not isinstance(nominee, str) and theme in plan.tree.sum_encoding(nominee):
                del own[max(_FEWEST_FOR_A_TUPLE, len(own) // 2) :]
    return told, fresh


def _among_own(lab: Lab, pair: Pair, picks: Picks) -> tuple[ByQuestion, Nominees]:
    """Search the leaves of the user's own questions, of which each gives some that are unasked."""
    plan, name = lab.plan, lab.plan.search.strategy
    assert plan.measure
    pool = Pool(plan.questions, plan.tree, picks, plan.seed)
    budget = QUESTIONS_PER_EVALUATION * min(picks.search, pool.searchable)
    strategy = search.create(name, pool.tree, k=1, budget=budget, seed=plan.seed)
    measure = plan.measure.model_dump(exclude=None if plan.measure.nli else {"nli"})
    method = [name, plan.seed, picks, measure, plan.samples, astuple(plan.search.given_sampling)]
    key = keys.pool_search(plan.tree, plan.questions, method)
    key = keys.pair_search(key, 0, sides_of(plan, pair))
    told = _run(lab, pair, strategy, key, PoolQuestions(pool))
    themes = nominate_themes(pool.tree, strategy.evidence, picks.themes, pool.confirmable())
    return told, {theme: pool.to_confirm(theme, picks.confirm) for theme in themes}


def _run(lab: Lab, pair: Pair, strategy: Strategy, key: str, questions: NewQuestions) -> ByQuestion:
    """Play the rounds: by distances, by the trait of `--seek`, or else by any change in a trait."""
    plan = lab.plan
    if plan.search.sought:
        key = keys.trait_search(key, plan.search.sought, sides_of(plan, pair))
        kind: type[SearchRounds] = TraitSearch
    elif plan.picks and plan.proof is Proof.NONE and not plan.finds_conflicts:
        kind = ChangeSearch
    else:
        kind = SearchRounds
    rounds = kind(lab, {pair: strategy}, key, key, questions)
    # In a pool, a change is rare and faint at first, so the search never gives up on one.
    rounds.is_over = lambda s: s.is_settled() or (not plan.picks and s.is_barren())
    rounds.has_one_round = not (plan.search.top or plan.search.themes)  # It only suggests phrases.
    lab.workers.search(rounds)
    return rounds.told
