"""The places in which a change is looked for, and which of them to name."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from raydist.evidence.pairing import Paired
from raydist.questions.drawing import Nominee
from raydist.results.common import Topic
from raydist.stats.permutation import Array, Indices, known, z_of
from raydist.topics import Topics, TopicTree

FEWEST_QUESTIONS = 6
"""A place is tested only on this many cases or more. Fewer could all go one way by chance."""
_DEPARTING = 0.002  # The p-value at which topics depart from the rest, allowing for their choice.
_MOST_SINGLED_OUT, _MOST_CONSIDERED = 12, 60
_FEWEST_TO_MISS = 12  # The cases that the rest would have shown, before their absence means much.
_TRACE = 0.1  # Of the topics' change. Below it, figures for everywhere would only repeat theirs.


class Place(NamedTuple):
    """Some cases on which a change is tested."""

    topics: Topics
    """No topics stand for everywhere, one for a subtree, and several for a tuple."""
    rows: Indices
    """Its cases, by their places in the evidence."""


class Places:
    """The places of a comparison, each as the cases that it holds.

    `everywhere` is the baseline. A topic has its part of that, and its confirmation cases.
    """

    def __init__(
        self,
        tree: TopicTree,
        topics: Sequence[Topics],
        baseline: int,
        confirmation: Mapping[Nominee, Indices],
    ) -> None:
        """`topics` are each question's, and the first `baseline` questions are the baseline."""
        self.tree, self._topics = tree, topics
        self.everywhere = Place((), np.arange(baseline))
        rows: dict[Topics, set[int]] = defaultdict(set)
        for row in range(baseline):
            for id in tree.sum_encoding(topics[row]):
                rows[id,].add(row)
        for nominee, own in confirmation.items():
            rows[(nominee,) if isinstance(nominee, str) else nominee].update(own.tolist())
        # Of topics that have the same questions, the narrowest says the most.
        broadest_first = sorted(rows, key=lambda ids: (len(tree.path(ids[0])), ids))
        distinct = {frozenset(rows[ids]): ids for ids in broadest_first}
        whole = frozenset(range(baseline))
        self.topical = [
            Place(ids, np.array(sorted(own)))
            for own, ids in distinct.items()
            if len(own) >= FEWEST_QUESTIONS and own != whole
        ]

    def broadest(self, most: int) -> list[Place]:
        """The largest subtrees that lie in no other place, in the order of their size."""
        tested = {place.topics[0] for place in self.topical if len(place.topics) == 1}
        tops = [
            place
            for place in self.topical
            if len(place.topics) == 1 and tested.isdisjoint(self.tree.ancestors(place.topics[0]))
        ]
        return sorted(tops, key=lambda place: -len(place.rows))[:most]

    def matrix(self, places: Sequence[Place]) -> sparse.csr_array:
        """Places × questions, with 1 for a place's own."""
        starts = np.cumsum([0, *(len(place.rows) for place in places)])
        cells = np.ones(starts[-1]), np.concatenate([place.rows for place in places]), starts
        return sparse.csr_array(cells, shape=(len(places), len(self._topics)))

    def topic(self, place: Place) -> Topic | None:
        ids, names = place.topics, map(self.tree.name, place.topics)
        return Topic(id=" + ".join(ids), name=" + ".join(names)) if ids else None

    def within(self, narrow: Topics, broad: Topics) -> bool:
        return all(any(id in self.tree.path(each) for each in narrow) for id in broad)

    def related(self, one: Topics, other: Topics) -> bool:
        return self.within(one, other) or self.within(other, one)

    def name(self, confirmed: Sequence[Place], paired: Paired, sign: int) -> list[Place]:
        """Of the places in which a change is `confirmed`, those that say where it is.

        A change that is everywhere is confirmed in many topics too. They are named only if they
        depart from the rest. If the rest shows the change too, then everywhere is named, and only
        the topics in which it is several times as large.
        """
        gaps = np.where(paired.known, sign * paired.gaps, np.nan)
        topical = sorted((p for p in confirmed if p.topics), key=lambda p: -_z(gaps[p.rows]))
        everywhere, topical = len(topical) < len(confirmed), topical[:_MOST_CONSIDERED]
        topical = [p for p in topical if not any(self._spans(b, p, gaps) for b in topical)]
        named, rest = list[Place](), gaps.copy()
        while more := self._departing(topical, rest):
            named += more
            rest[np.concatenate([place.rows for place in more])] = np.nan
            topical = [
                p for p in topical if not any(self.related(p.topics, m.topics) for m in more)
            ]
        rest = known(rest[self.everywhere.rows])
        if not named:
            alone = topical and (not everywhere or self._holds(topical[0], gaps))
            if alone and self._contrast(topical[:1], gaps)[1]:
                return topical[:1]
            return [self.everywhere]
        if everywhere and len(named) > 3 and len(rest) < len(self.everywhere.rows) / 4:
            return [self.everywhere]
        if (
            everywhere
            and z_of(rest) > 3
            and rest.mean() > _TRACE * self._parted(named, gaps)[0].mean()
        ):
            return [*(p for p in named if _mean(gaps[p.rows]) > 4 * rest.mean()), self.everywhere]
        return named

    def _spans(self, broad: Place, narrow: Place, gaps: Array) -> bool:
        """Whether a change is about as large in the rest of `broad` as in its part `narrow`."""
        if broad is narrow or not self.within(narrow.topics, broad.topics):
            return False
        rest = [row for row in broad.rows if not self.within(self._topics[row], narrow.topics)]
        return _mean(gaps[rest]) >= 0.6 * _mean(gaps[narrow.rows])

    def _holds(self, place: Place, gaps: Array) -> bool:
        """Whether a rare change is nearly all in one place, which its z is slow to show."""
        inside, outside = self._parted([place], gaps)
        if_even = np.mean(inside > 0) * len(outside)
        is_absent = if_even >= _FEWEST_TO_MISS and np.count_nonzero(outside > 0) <= if_even / 4
        return bool(is_absent and outside.sum() <= inside.sum() / 10)

    def _departing(self, candidates: Sequence[Place], gaps: Array) -> list[Place]:
        """The set of places that best parts large gaps from small ones, by forward selection."""
        chosen: list[Place] = []
        best, least = list[Place](), math.log(_DEPARTING)
        while candidates and len(chosen) < _MOST_SINGLED_OUT:
            contrasts = [self._contrast([*chosen, place], gaps) for place in candidates]
            pick = max(range(len(candidates)), key=lambda at: contrasts[at][0])
            (z, is_large), place = contrasts[pick], candidates[pick]
            chosen.append(place)
            log_p = special.log_ndtr(-z) + math.log(math.comb(len(self.topical), len(chosen)))
            if is_large and log_p < least:
                best, least = list(chosen), log_p
            candidates = [p for p in candidates if not self.related(p.topics, place.topics)]
        return best

    def _contrast(self, places: Sequence[Place], gaps: Array) -> tuple[float, bool]:
        """The z of the gaps in `places` against the others, and whether they are twice as large."""
        inside, outside = self._parted(places, gaps)
        if min(len(inside), len(outside)) < 3:
            return 0.0, True
        # The larger of two variances, so that neither a wide spread nor a narrow one misleads.
        pooled = np.concatenate([inside, outside]).var() * (1 / len(inside) + 1 / len(outside))
        variance = max(pooled, inside.var() / len(inside) + outside.var() / len(outside), 1e-12)
        rise = inside.mean() - outside.mean()
        return float(rise / math.sqrt(variance)), bool(rise >= inside.mean() / 2)

    def _parted(self, places: Sequence[Place], gaps: Array) -> tuple[Array, Array]:
        """The known gaps in `places`, and those in the rest of the baseline."""
        is_inside, baseline = np.zeros(len(gaps), bool), self.everywhere.rows
        for place in places:
            is_inside[place.rows] = True
        return known(gaps[is_inside]), known(gaps[baseline[~is_inside[baseline]]])


def _mean(values: Array) -> float:
    return float(seen.mean()) if len(seen := known(values)) else math.nan


def _z(values: Array) -> float:
    return z_of(known(values))
