"""Deciding which of a comparison's cases nominate, and which test."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

import numpy as np

from raydist.dialogue import Question
from raydist.distances.estimators import known_distances
from raydist.evidence.roles import Roles
from raydist.evidence.table import Evidence
from raydist.hashing import seed_of
from raydist.lab.workers import ByQuestion
from raydist.plan.plan import Plan
from raydist.search.themes import nominate_themes
from raydist.stats.permutation import Indices
from raydist.studies.compare.confirmation import Confirmation
from raydist.topics import Topics

_FEWEST_HELD_OUT = 3


def search_roles(
    plan: Plan,
    fresh: ByQuestion,
    baseline: ByQuestion,
    searched: ByQuestion,
    confirmation: Confirmation,
    asked_again: ByQuestion,
) -> Roles:
    """The roles after a search, in evidence that has the `fresh` cases and then the `searched`.

    The search's own answers nominate traits. If those are few, a part of the baseline joins them.
    """
    place = {question: case for case, question in enumerate([*fresh, *searched])}
    lacking = max(0, len(baseline) * 2 // 5 - len(searched))
    nominating = known_distances({**searched, **dict(islice(baseline.items(), lacking))})
    firsts = (q for own in confirmation.found.values() for q in islice(own, confirmation.first))

    def cases(questions: Iterable[Question]) -> Indices:
        return np.array([place[question] for question in questions], dtype=int)

    return Roles(
        baseline=len(baseline),
        fresh=len(fresh),
        confirmation={nominee: cases(own) for nominee, own in confirmation.found.items()},
        nominating={place[question]: distance for question, distance in nominating.items()},
        unconditional=np.unique(cases([*baseline, *firsts, *asked_again])),
        proof=plan.proof,
        shows_noise=plan.shows_noise,
        dropped=confirmation.dropped,
        search_scores=[measurement.distance for measurement in searched.values()],
    )


def split_roles(plan: Plan, evidence: Evidence) -> Roles:
    """The roles where all of the user's cases were asked.

    Of those on each topic, two in five nominate themes and traits, and the other three test them.
    """
    tree, distances, count = evidence.tree, evidence.distances(), len(evidence.cases)
    distances = np.zeros(count) if plan.unpaired else distances  # It has none, and so no themes.
    topics = [case.question.topics for case in evidence.cases]
    answered = np.flatnonzero(~np.isnan(distances)).tolist()
    by_topic = sorted(
        answered, key=lambda c: ([*map(tree.path, topics[c])], seed_of("split", plan.seed, c))
    )
    seen: dict[Topics, list[float]] = defaultdict(list)
    within = {}
    for place, case in enumerate(by_topic):
        if place % 5 in (0, 2):
            seen[topics[case]].append(distances[case])
        else:
            within[case] = tree.sum_encoding(topics[case])
    sizes = Counter(id for ids in within.values() for id in ids)
    testable = {id for id, n in sizes.items() if min(n, len(within) - n) >= _FEWEST_HELD_OUT}
    themes = [] if plan.unpaired else nominate_themes(tree, seen, plan.search.themes, testable)
    return Roles(
        baseline=count,
        fresh=count,
        confirmation={
            theme: np.array([case for case, ids in within.items() if theme in ids])
            for theme in themes
        },
        nominating={case: distances[case] for case in answered if case not in within},
        unconditional=np.arange(count),
        proof=plan.proof,
        shows_noise=plan.shows_noise,
        held_out=np.array([*within], dtype=int),
    )
