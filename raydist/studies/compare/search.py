"""A comparison's search, for the tuples and themes on which the models are furthest apart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import cached_property

import numpy as np

from raydist import search
from raydist.cases import Pair
from raydist.dialogue import Question
from raydist.distances.estimators import Measurement
from raydist.evidence.pairing import Pairing
from raydist.evidence.roles import Proof
from raydist.lab.lab import Lab
from raydist.lab.workers import ByQuestion, Measurements
from raydist.plan import keys
from raydist.plan.plan import Job, Plan
from raydist.questions.drawing import Nominee, fresh_questions
from raydist.questions.pool import Picks, Pool
from raydist.search.strategy import QUESTIONS_PER_EVALUATION, Strategy
from raydist.search.themes import nominate_themes, theme_odds
from raydist.studies.compare.sentences import with_sentences_heard
from raydist.studies.rounds import (
    NewQuestions,
    PoolQuestions,
    SearchRounds,
    new_strategy,
    pair_keys,
    sides_of,
)
from raydist.topics import Topics
from raydist.traits.base import Values
from raydist.traits.outcomes import Preferred
from raydist.traits.relevance import Relevance
from raydist.traits.says import Says

Nominees = Mapping[Nominee, Sequence[Question]]
"""What a search nominated, its favourite first, each with the fresh questions to confirm it on."""

_MOST_EXAMPLES, _FEWEST_FOR_AN_EXAMPLE = 3, 10
_HOPELESS = -3.0  # The log odds of a theme that is not worth confirming beside a clear one.
_LEAST_SPREAD = 0.25  # Of a trait's gaps, so that no one rare trait outweighs all else.
_NO_LEADS = (Relevance, Preferred, Says)
_A_LEAD = 1.5  # The z at which a topic's earlier questions point to one trait.


def search_pair(lab: Lab, pair: Pair) -> tuple[ByQuestion, Nominees]:
    """Run the search. Returns what its strategy was told, and its nominees."""
    lab.stage("Search")
    plan = lab.plan
    return _among_own(lab, pair, plan.picks) if plan.picks else _among_written(lab, pair)


def _among_written(lab: Lab, pair: Pair) -> tuple[ByQuestion, Nominees]:
    """Search tuples of topics, on each of which the writer writes questions."""
    plan, sizes, strategy = lab.plan, lab.plan.search, new_strategy(lab.plan)
    told = _run(lab, pair, strategy, pair_keys(plan, [pair])[pair], NewQuestions())
    odds = theme_odds(plan.tree, strategy.observations, sizes.themes)
    tuples, clear = strategy.best(sizes.top), {*strategy.clear_themes()} & odds.keys()
    themes = [theme for theme in odds if not clear or odds[theme] > _HOPELESS]
    # A tuple inside a clear theme is only an example of it, so a few of those get a few questions.
    inside = [topics for topics in tuples if not clear.isdisjoint(plan.tree.sum_encoding(topics))]
    nominees: list[Nominee] = [*themes, *(t for t in tuples if t not in inside[_MOST_EXAMPLES:])]
    fresh = fresh_questions(plan.tree, sizes.k, nominees, sizes.confirm, plan.seed)
    for example in inside[:_MOST_EXAMPLES]:
        del fresh[example][max(_FEWEST_FOR_AN_EXAMPLE, sizes.confirm // 3) :]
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
    themes = nominate_themes(pool.tree, strategy.observations, picks.themes, pool.confirmable())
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
    # In a pool, a change is rare and faint at first, so the search spends all of its share.
    rounds.ends_when_settled = bool(plan.search.themes) and not plan.picks
    rounds.ends_when_barren = not plan.picks
    rounds.has_one_round = not (plan.search.top or plan.search.themes)  # It only suggests phrases.
    lab.workers.search(rounds)
    return rounds.told


class TraitSearch(SearchRounds):
    """One pair's search for where B shows a trait more than A. It measures no distance."""

    measures = False

    def _learn(self, job: Job, found: Measurements) -> None:
        plan, evidence = self.lab.plan, self.lab.evidence(job.questions)
        (trait,) = with_sentences_heard(self.lab, evidence, [plan.traits[str(plan.search.seek)]])
        _, _, gaps, known, _ = Pairing(evidence)[trait]
        each = zip(job.questions, gaps.tolist(), known, strict=True)
        scores = {question: Measurement(gap if ok else None) for question, gap, ok in each}
        super()._learn(job, {job.pairs[0]: scores})

    def _job(self, questions: Sequence[Question]) -> Job:
        return search_job(self.lab.plan, questions)


class ChangeSearch(SearchRounds):
    """One pair's search for any change, where each model gives one answer and shares no noise.

    A distance would then lead to the topics that allow many answers. So a topic's first questions
    score by how unusual their largest gap is, and later ones by whether that gap comes again, in
    the same direction. For equal models, that is 0 on average on any topic.
    """

    @cached_property
    def _gaps(self) -> dict[Topics, list[Values]]:
        """For each topic, the gap in every trait on each of its questions so far."""
        return defaultdict(list)

    def _learn(self, job: Job, found: Measurements) -> None:
        pairing = Pairing(self.lab.evidence(job.questions))
        # Relevance follows the length, and a judge or a named sentence must not move the search.
        traits = (t for t in self.lab.plan.traits.values() if not isinstance(t, _NO_LEADS))
        gaps = np.column_stack([pairing[trait].gaps for trait in traits])
        seen = np.vstack([gaps, *(gap for each in self._gaps.values() for gap in each)])
        spread = np.sqrt(np.square(seen).mean(axis=0)).clip(min=_LEAST_SPREAD)
        usual, scores = abs(seen / spread).max(axis=1).mean(), {}
        for question, gap in zip(job.questions, gaps, strict=True):
            earlier, z = self._gaps[self._questions.topics_of(question)], gap / spread
            lead = sum(earlier, 0 * gap) / spread / np.sqrt(len(earlier) or 1)
            trait = abs(lead).argmax()
            follows = abs(lead[trait]) >= _A_LEAD
            score = z[trait] * np.sign(lead[trait]) if follows else abs(z).max() - usual
            scores[question] = Measurement(round(float(score), 9))
            earlier.append(gap)
        super()._learn(job, {job.pairs[0]: scores})


def search_job(plan: Plan, questions: Sequence[Question]) -> Job:
    """The job for a search's questions.

    A trait's gap is 0 on average for equal models, so `--seek` takes no second sample by default.
    """
    job = plan.job(questions, plan.comparable_pairs())
    return replace(job, samples=1) if plan.search.seek and not plan.noise.is_given else job
