"""Searching for all pairs' most different tuples, in one pool of questions that all models answer.

An answer serves every pair that its model is in. So a question costs one generation for each
model, and every pair learns from all of the questions. Pairs take turns to propose the tuples.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from raydist.cases import Pair
from raydist.dialogue import Question
from raydist.lab.lab import Lab
from raydist.plan import keys
from raydist.studies.rank.nomination import Nomination, nominate, share_for
from raydist.studies.rounds import SearchRounds, new_strategy, pair_keys, search_key


def finished_searches(lab: Lab) -> dict[Pair, dict[str, Any]]:
    """What `search_pairs` has stored for any of the lab's pairs."""
    wanted = pair_keys(lab.plan, list(combinations(lab.plan.sources, 2)))
    return {pair: record for pair, key in wanted.items() if (record := lab.recall(key))}


def search_pairs(lab: Lab, pairs: Sequence[Pair]) -> list[dict[Pair, Nomination]]:
    """Each pair's best tuples, grouped by the search that found them.

    A pair whose search is stored keeps its tuples, so adding a model searches only its own pairs.
    """
    lab.stage("Search")
    plan, found = lab.plan, finished_searches(lab)
    for pool, members in _by_pool(found).items():  # Their answers belong in the run's counts.
        asked = [Question("", "", tuple(topics), *rest) for topics, *rest in lab.recall(pool)]
        lab.ask([plan.job(asked, [*members])])
    if new := pair_keys(plan, [pair for pair in pairs if pair not in found]):
        strategies = {pair: new_strategy(plan) for pair in new}
        pool = keys.pooled_search(new.values())
        lab.workers.search(rounds := SearchRounds(lab, strategies, search_key(plan), pool))
        lab.stage("Nominating")
        best = nominate(strategies, plan.search.top, share_for(len(plan.sources)), lab.workers)
        found |= {pair: {"pool": pool, **best[pair]._asdict()} for pair in new}
        places = [(q.topics, q.purpose, q.number) for q in rounds.asked]
        lab.remember({pool: places} | {key: found[pair] for pair, key in new.items()})
    return [*_by_pool({pair: found[pair] for pair in pairs}).values()]


def _by_pool(records: Mapping[Pair, Mapping[str, Any]]) -> dict[str, dict[Pair, Nomination]]:
    pools: dict[str, dict[Pair, Nomination]] = defaultdict(dict)
    for pair, record in records.items():
        pools[record["pool"]][pair] = Nomination.from_record(record)
    return pools
