"""Cutting confirmed changes down to a list that can be read. Dropping one adds no false claim."""

from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median

import numpy as np
from scipy import sparse

from raydist.evidence.changes import Claim
from raydist.evidence.fresh import FreshCases
from raydist.results.comparison import covers
from raydist.stats.permutation import Indices
from raydist.traits import CONTRADICTS, CORRECT, CUT_OFF, DECLINES, LENGTH, TOOL_CALLS, UNANSWERED
from raydist.traits.base import EpisodeTrait, Span
from raydist.traits.mining import beyond_length
from raydist.traits.outcomes import Unanswered
from raydist.traits.phrases import Phrase

_MOST, _MOST_PHRASES, _MOST_PHRASES_IN_A_PLACE, _MOST_PLACES = 12, 5, 3, 8
_TOGETHER = 0.65  # The share of one change's questions that another must have to account for it.
_BROUGHT = 0.8  # The share of a change that refusals or emptied answers must hold to explain it.
_MINED_WEIGHT = 0.5
_NO_BY_PRODUCTS = (TOOL_CALLS, CORRECT, CONTRADICTS)
_NEAR = 12  # Characters.


def shortlist(
    fresh: FreshCases, claims: Sequence[Claim], named: Collection[str]
) -> tuple[list[Claim], list[Claim]]:
    """The changes to list, the most telling first, and the distinct ones that are left out.

    Changes in the traits that the user `named` are always listed.
    """
    named = {c.trait.name for c in claims if any(covers(name, c.trait.name) for name in named)}
    claims = sorted(filter(lambda c: _shows(fresh, c), claims), key=lambda c: -_size(fresh, c))
    claims = [c for c in claims if c.trait.name in named or not _is_a_by_product(fresh, c, claims)]
    distinct = [claim for claim in claims if not claim.trait.nominated]
    # A trait in words reads better than a phrase, so the phrase is the one to give way.
    for claim in sorted((c for c in claims if c.trait.nominated), key=_is_mined):
        if not (_says_little(fresh, claim) or any(_accounts(fresh, c, claim) for c in distinct)):
            distinct.append(claim)
    distinct.sort(key=lambda claim: -_size(fresh, claim))

    # Every trait gets its first place before any gets a second, and mined phrases come last.
    turns, seen = [], Counter[str]()
    for at, claim in enumerate(distinct):
        turns.append((_is_mined(claim), min(seen[claim.trait.name], 2), at))
        seen[claim.trait.name] += 1
    kept, places, phrases = set[int](), Counter[str](), Counter[tuple[str, ...]]()
    for mined, _, at in sorted(turns):
        name, topics = distinct[at].trait.name, distinct[at].place.topics
        full = len(kept) >= _MOST or places[name] >= _MOST_PLACES
        if mined:
            full |= phrases.total() >= _MOST_PHRASES or phrases[topics] >= _MOST_PHRASES_IN_A_PLACE
        if name in named or not full:
            kept.add(at)
            places[name] += 1
            phrases[topics] += mined
    left_out = [claim for at, claim in enumerate(distinct) if at not in kept]
    return [distinct[at] for at in sorted(kept)], left_out


def rows_of(fresh: FreshCases, claim: Claim) -> Indices:
    """The questions on which a claim rests."""
    return claim.place.rows[fresh.tested(claim.trait).known[claim.place.rows]]


def _is_mined(claim: Claim) -> bool:
    return claim.trait.nominated and isinstance(claim.trait, Phrase)


def _shows(fresh: FreshCases, claim: Claim) -> bool:
    """Whether the gaps go the way of the test, in a place that may be wider than the test's."""
    return bool(claim.sign * fresh.tested(claim.trait).gaps[rows_of(fresh, claim)].sum() > 0)


def _size(fresh: FreshCases, claim: Claim) -> float:
    """How telling it is: a lower bound on the mean gap, weighted by the kind of trait."""
    gaps = fresh.tested(claim.trait).gaps[rows_of(fresh, claim)]
    size = abs(gaps.mean()) - 2 * gaps.std() / np.sqrt(len(gaps))
    return float(size * (_MINED_WEIGHT if _is_mined(claim) else claim.trait.weight))


def _is_a_by_product(fresh: FreshCases, claim: Claim, claims: Sequence[Claim]) -> bool:
    """Whether something went only with refusals, tools or fields, or with most of the answer."""
    stands_alone = isinstance(claim.trait, EpisodeTrait | Unanswered) or claim.trait.is_part
    if stands_alone or claim.trait.whole or claim.trait.name in _NO_BY_PRODUCTS:
        return False
    needs_room = claim.sign < 0 and claim.trait.name not in (LENGTH, CUT_OFF)
    emptied = (abs(fresh.length.gaps) > 0.9) & needs_room
    for other in claims:
        if other.trait.name == DECLINES and other.sign != claim.sign and not claim.trait.nominated:
            emptied[other.place.rows] |= fresh.tested(other.trait).gaps[other.place.rows] != 0
        # A call is text too, so another tool or field has another length, and other words.
        if other.trait.name == TOOL_CALLS or other.trait.is_part:
            emptied[other.place.rows] |= fresh.tested(other.trait).gaps[other.place.rows] != 0
    gaps, rows = claim.sign * fresh.tested(claim.trait).gaps, rows_of(fresh, claim)
    return bool(gaps[rows[emptied[rows]]].sum() > _BROUGHT * gaps[rows].sum())


def _says_little(fresh: FreshCases, claim: Claim) -> bool:
    """Whether a phrase is only a common word, or is commoner only where there are more words."""
    if not isinstance(claim.trait, Phrase) or claim.trait.opening:
        return False
    paired, rows = fresh.tested(claim.trait), rows_of(fresh, claim)
    rarer, commoner = sorted([np.nanmean(paired.a[rows]), np.nanmean(paired.b[rows])])
    if len(claim.trait.words) == 1 and commoner - rarer < 0.2 and rarer > commoner / 10:
        return True
    gaps, place = sparse.csc_array(paired.gaps[:, None]), fresh.places.matrix([claim.place])
    z = claim.sign * beyond_length(gaps, fresh.length.gaps, place).item()
    return bool(z < (2.5 if rarer else 1.5))


def _accounts(fresh: FreshCases, listed: Claim, claim: Claim) -> bool:
    """Whether a nominated change is a listed one over again, in other words."""
    if listed.trait is claim.trait or listed.trait.name in (LENGTH, CUT_OFF, UNANSWERED):
        return False
    own, theirs = (c.sign * fresh.pairing[c.trait].gaps for c in (claim, listed))
    rows = rows_of(fresh, claim)
    both = rows[(own[rows] > 0) & (theirs[rows] > 0)]
    if own[both].sum() < _TOGETHER * own[rows].sum():
        return False
    if listed.trait.whole:
        return True
    if listed.trait.in_words or claim.trait.in_words:  # With no text to point to, it takes more.
        mutual = len(both) >= _TOGETHER * int(np.count_nonzero(theirs[rows] > 0))
        return mutual and (listed.trait.nominated or len(both) < 0.95 * len(rows))
    spans = ([_spans(fresh, c, row) for c in (listed, claim)] for row in both[:20])
    return median(_apart(*each, one_text=listed.sign == claim.sign) for each in spans) <= _NEAR


def _spans(fresh: FreshCases, claim: Claim, row: int) -> list[Span]:
    _, a, b = fresh.pairing.exchanges[row]
    return [span for each in (b if claim.sign > 0 else a) for span in claim.trait.spans(each.text)]


def _apart(these: Sequence[Span], those: Sequence[Span], *, one_text: bool) -> float:
    """The characters between two traits. In two models' texts, only two openings are near."""
    if not (these and those):
        return np.inf
    if not one_text:
        return max(these[0][0], those[0][0])
    return min(max(a, c) - min(b, d) for a, b in these[:50] for c, d in those[:50])
