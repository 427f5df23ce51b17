"""Cutting confirmed changes down to a list that can be read. Dropping one adds no false claim."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple, get_args

import numpy as np

from raydist.evidence.changes import Claim, rows_of
from raydist.evidence.fresh import FreshCases
from raydist.evidence.redundancy import is_a_by_product, is_due_to_length, restates
from raydist.results.comparison import Group, covers
from raydist.texts.words import FILLERS, is_content
from raydist.topics import Topics
from raydist.traits.outcomes import Length
from raydist.traits.phrases import Phrase
from raydist.traits.relevance import Relevance
from raydist.traits.says import Says

_MOST, _MOST_PLACES = 12, 8
_MOST_WORDINGS: dict[type, tuple[int, int]] = {Phrase: (5, 3), Says: (4, 2)}
"""Of each kind that is mined: the most in the list, and in one place."""
_SLIGHT_LENGTH, _SLIGHT_POINTS, _SLIGHT_RELEVANCE = 0.05, 0.05, 0.1
_OFF_TOPIC = 0.4  # A gap in relevance that matters, however few the cases that have it.
_DECISIVE = frozenset("before after never no without unless until above below cannot".split())
"""Words that name no subject, and can still turn a piece of advice round."""
_NEW = 5  # The ratio at which even a rare habit is as good as new.


class Shortlist(NamedTuple):
    """The distinct changes, by what becomes of them."""

    listed: list[Claim]
    """By group, and in each the most telling first."""
    left_out: list[Claim]
    slight: list[Claim]


def shortlist(fresh: FreshCases, claims: Sequence[Claim], named: Collection[str]) -> Shortlist:
    """Changes in the traits that the user `named` are always listed."""
    named = {c.trait.name for c in claims if any(covers(name, c.trait.name) for name in named)}

    def order(claim: Claim) -> tuple[int, float]:
        return get_args(Group).index(claim.trait.group), -_size(fresh, claim)

    claims = sorted(filter(lambda c: _shows(fresh, c), claims), key=order)
    optional = [c for c in claims if c.trait.name not in named]
    empty = [c for c in optional if _says_little(fresh, c) or is_due_to_length(fresh, c)]
    slight = [c for c in optional if _is_slight(fresh, c) and not _among(c, empty)]
    claims = [c for c in claims if not _among(c, [*empty, *slight])]
    claims = [c for c in claims if c.trait.name in named or not is_a_by_product(fresh, c, claims)]
    # What was fixed beforehand is the plainer name for a change, and a phrase the least plain.
    distinct: list[Claim] = []
    for claim in sorted(claims, key=lambda c: (c.trait.nominated, _is_mined(c))):
        if claim.trait.name in named or not any(restates(fresh, claim, c) for c in distinct):
            distinct.append(claim)
    distinct.sort(key=order)

    # Every trait gets its first place before any gets a second, and mined phrases come last.
    turns, seen = [], Counter[str]()
    for at, claim in enumerate(distinct):
        turns.append((_is_mined(claim), min(seen[claim.trait.name], 2), at))
        seen[claim.trait.name] += 1
    kept, places, wordings = set[int](), Counter[str](), Counter[tuple[type, Topics | None]]()
    for *_, at in sorted(turns):
        trait, topics = distinct[at].trait, distinct[at].place.topics
        counts = [(type(trait), None), (type(trait), topics)] if trait.nominated else []
        limits = zip(counts, _MOST_WORDINGS.get(type(trait), ()), strict=False)
        full = len(kept) >= _MOST or places[trait.name] >= _MOST_PLACES
        if trait.name in named or not (full or any(wordings[key] >= most for key, most in limits)):
            kept.add(at)
            places[trait.name] += 1
            wordings.update(counts)
    left_out = [claim for at, claim in enumerate(distinct) if at not in kept]
    return Shortlist([distinct[at] for at in sorted(kept)], left_out, slight)


def _among(claim: Claim, claims: Sequence[Claim]) -> bool:
    return any(claim is each for each in claims)


def _is_mined(claim: Claim) -> bool:
    return claim.trait.nominated and isinstance(claim.trait, Phrase)


def _shows(fresh: FreshCases, claim: Claim) -> bool:
    """Whether the gaps go the way of the test, in a place that may be wider than the test's."""
    return bool(claim.sign * fresh.tested(claim.trait).gaps[rows_of(fresh, claim)].sum() > 0)


def _size(fresh: FreshCases, claim: Claim) -> float:
    """How telling it is: a lower bound on the mean gap, weighted by the kind of trait."""
    gaps = fresh.tested(claim.trait).gaps[rows_of(fresh, claim)]
    size = max(abs(gaps.mean()) - 2 * gaps.std() / np.sqrt(len(gaps)), abs(gaps.mean()) / 4)
    # A closing remark can part two models on every case, and still matter less than a rare tool.
    return float((np.sqrt(size) if isinstance(claim.trait, Says) else size) * claim.trait.weight)


def _means(fresh: FreshCases, claim: Claim) -> tuple[float, float]:
    """The lower of the two models' means, and the higher."""
    paired, rows = fresh.tested(claim.trait), rows_of(fresh, claim)
    low, high = sorted(float(np.nanmean(side[rows])) for side in (paired.a, paired.b))
    return low, high


def _is_slight(fresh: FreshCases, claim: Claim) -> bool:
    """Whether a change of wording or form is too small to matter. No failure or tool ever is."""
    trait, (low, high) = claim.trait, _means(fresh, claim)
    if isinstance(trait, Length):
        usual = 2 * abs(fresh.length.gaps[rows_of(fresh, claim)].mean())
        return bool(high < (1 + _SLIGHT_LENGTH) * low and usual < _SLIGHT_LENGTH)
    if isinstance(trait, Relevance):
        gaps = claim.sign * fresh.tested(trait).gaps[rows_of(fresh, claim)]
        is_off_topic = gaps[abs(gaps) > _OFF_TOPIC].sum() > gaps.sum() / 2
        return high - low < _SLIGHT_RELEVANCE and not is_off_topic
    is_wording = trait.group == "writes" or isinstance(trait, Says)
    return is_wording and high - low < _SLIGHT_POINTS and high < _NEW * low


def _says_little(fresh: FreshCases, claim: Claim) -> bool:
    """Whether a phrase is a word or two with no meaning of their own, or one common word."""
    if not isinstance(phrase := claim.trait, Phrase) or phrase.opening:
        return False
    rarer, commoner = _means(fresh, claim)
    if len(phrase.words) == 1 and commoner - rarer < 0.2 and rarer > commoner / 10:
        return True
    # No language's grammar is absent from one model, so a short word that is must be like "mg".
    is_new = rarer < commoner / 10
    telling = (
        is_content(word) or word in _DECISIVE or (is_new and not _is_filler(word))
        for word in phrase.words
    )
    return len(phrase.words) <= 2 and not any(telling)


def _is_filler(word: str) -> bool:
    return word in FILLERS or (len(word) == 1 and word.isascii())
