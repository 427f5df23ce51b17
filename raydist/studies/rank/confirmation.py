"""Measuring each pair of a ranking on its tuples, with fresh questions that the pairs share.

Among many models, a few first questions drop the hopeless tuples of each shortlist. They are left
out of the cells, which that choice would lift.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from raydist.cases import Pair
from raydist.dialogue import Question
from raydist.distances.estimators import known_distances
from raydist.evidence.table import Evidence
from raydist.lab.lab import Lab
from raydist.plan import keys
from raydist.plan.plan import Job, Plan, Search
from raydist.questions.drawing import stand_ins
from raydist.ranking import sharing
from raydist.studies.rank.nomination import SHARING_PRICE, Nomination, share_for
from raydist.studies.rounds import pair_keys
from raydist.topics import Topics

_TO_SCREEN = 0.35  # Of the generations, at most.
_FEWEST_IN_A_CELL = 6
_RATINGS_WORTH = 6  # In questions, against the first ones.


class _Draw(NamedTuple):
    """The questions with the numbers from `start` to `end`, on each of some tuples."""

    tuples: Sequence[Topics]
    start: int
    end: int

    def on(self, topics: Topics) -> list[Question]:
        numbers = range(self.start, self.end)
        return [Question(topics=topics, purpose="confirmation", number=n) for n in numbers]

    @property
    def questions(self) -> list[Question]:
        return [question for topics in self.tuples for question in self.on(topics)]


def most_for_a_pair(models: int, sizes: Search) -> int:
    """A pair's part of the confirmation, counted in questions that it shares with no other."""
    whole = sizes.top * sizes.confirm
    return max(math.ceil(share_for(models) * whole), sizes.top * _fewest(sizes))


def measure_cells(
    lab: Lab, pools: Sequence[Mapping[Pair, Nomination]]
) -> tuple[Evidence, dict[Pair, Sequence[Topics]]]:
    """The fresh evidence, and each pair's tuples. The pairs of a pool were searched together."""
    draws = {pair: d for pool in pools for pair, d in _draws(lab, pool).items()}
    lab.expect(jobs := _jobs(lab.plan, draws))
    lab.stage("Confirmation")
    evidence = lab.evidence(
        [question for job in jobs for question in job.questions], lab.measure(jobs)
    )
    return evidence, {pair: draw.tuples for pair, draw in draws.items()}


def _draws(lab: Lab, pool: Mapping[Pair, Nomination]) -> dict[Pair, _Draw]:
    """The questions of each pair's cell. They are stored, and stay as models join or leave."""
    confirm = lab.plan.search.confirm
    draws = {p: _Draw(own.top, 0, confirm) for p, own in pool.items() if own.share == 1}
    shared = pair_keys(lab.plan, [pair for pair in pool if pair not in draws])
    places = {pair: keys.cell(key, confirm) for pair, key in shared.items()}
    screened = {}
    for pair, key in places.items():
        if record := lab.recall(key):
            draws[pair] = _Draw([*map(tuple, record[0])], *record[1:])
            screened[pair] = _Draw([*dict(pool[pair].shortlist)], 0, draws[pair].start)
    lab.ask(_jobs(lab.plan, screened))  # Their answers and blanks belong in the run's counts.
    if new := {pair: own for pair, own in pool.items() if pair not in draws}:
        draws |= _screened(lab, new)
        lab.remember({places[pair]: draws[pair] for pair in new})
    return draws


def _screened(lab: Lab, pool: Mapping[Pair, Nomination]) -> dict[Pair, _Draw]:
    """Ask a few questions on each shortlist, and give the rest to the tuples that held up."""
    plan, sizes = lab.plan, lab.plan.search
    fewest = _fewest(sizes)
    ratings = {pair: dict(own.shortlist) for pair, own in pool.items()}
    in_full = sharing.generations({pair: own.top for pair, own in pool.items()}, plan.samples)
    allowed = in_full * sizes.confirm * max(own.share for own in pool.values())
    each = sharing.generations(ratings, plan.samples) or 1
    affordable = min(_TO_SCREEN * allowed / each, allowed / each - fewest)
    first = max(0, int(min(affordable, sizes.confirm / 5)))
    screens = {pair: _Draw([*own], 0, first) for pair, own in ratings.items()}
    left = math.ceil((allowed - first * each) / (1 + 2 * plan.samples))
    lab.expect([*(jobs := _jobs(plan, screens)), plan.job(stand_ins(left), [*pool][:1])])
    lab.stage("Dropping the hopeless tuples")
    for pair, found in lab.measure(jobs).items():
        known = known_distances(found)
        for topics, rating in ratings[pair].items():
            seen = [known[q] / pool[pair].noise for q in screens[pair].on(topics) if q in known]
            ratings[pair][topics] = round(fmean([*seen, *[rating] * _RATINGS_WORTH]), 6)
    kept = sharing.choose(ratings, sizes.top, SHARING_PRICE / 2)
    count = int((allowed - first * each) / (sharing.generations(kept, plan.samples) or 1))
    end = first + max(fewest, min(sizes.confirm - first, count))
    return {pair: _Draw(own, first, end) for pair, own in kept.items()}


def _fewest(sizes: Search) -> int:
    return min(sizes.confirm, math.ceil(_FEWEST_IN_A_CELL / sizes.top))


def _jobs(plan: Plan, draws: Mapping[Pair, _Draw]) -> list[Job]:
    """The jobs for these draws. A question is in one job, with all the pairs that want it."""
    wanted: dict[Question, list[Pair]] = defaultdict(list)
    for pair, draw in draws.items():
        for question in draw.questions:
            wanted[question].append(pair)
    alike: dict[tuple[Pair, ...], list[Question]] = defaultdict(list)
    for question, pairs in wanted.items():
        alike[tuple(pairs)].append(question)
    return [plan.job(questions, pairs) for pairs, questions in alike.items()]
