"""Telling the confirmed changes that only follow from another, or say it over again."""

from collections.abc import Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from raydist.evidence.changes import Claim, rows_of
from raydist.evidence.fresh import FreshCases
from raydist.stats.permutation import Array, known, z_of
from raydist.traits import CUT_OFF, DECLINES, LENGTH, UNANSWERED
from raydist.traits.base import Span, Trait, relative_gaps
from raydist.traits.mining import beyond_length
from raydist.traits.outcomes import CutOff, Length
from raydist.traits.phrases import Phrase
from raydist.traits.relevance import Relevance, gaps_at_equal_length
from raydist.traits.says import Says
from raydist.traits.structured import CallsTool, Field, ToolCalls

_TOGETHER = 0.65  # The share of one change's questions that another must have to account for it.
_BROUGHT = 0.8  # The share of a change that refusals or emptied answers must hold to explain it.
_SAME = 0.9  # The share of their cases that two changes have in common if they are one.
_EMPTIED = 0.9  # The gap in length at which one answer is next to nothing beside the other.
_FEWEST_OTHERS = 4  # The cases without a cause that can show an effect to be absent there.
_EVADED = 0.25  # The gap in relevance at which an answer is of another kind.
_BEYOND_LENGTH, _PROBABLY = 2.5, 1.5  # Each is a z.
_NEAR = 12  # Characters.


def is_due_to_length(fresh: FreshCases, claim: Claim) -> bool:
    """Whether one model has more of some words only because its answers have more words."""
    trait = claim.trait
    if isinstance(trait, Relevance):
        opening, throughout = (z_of(known(gaps)) for gaps in _at_equal_length(fresh, claim))
        return opening < _BEYOND_LENGTH or throughout < _PROBABLY
    if not (isinstance(trait, Says) or (isinstance(trait, Phrase) and not trait.opening)):
        return False
    paired, rows = fresh.tested(trait), rows_of(fresh, claim)
    gaps, place = sparse.csc_array(paired.gaps[:, None]), fresh.places.matrix([claim.place])
    lengths = _lengths_without(fresh, trait) if isinstance(trait, Says) else fresh.length.gaps
    moved = rows[paired.gaps[rows] != 0]
    if isinstance(trait, Says) and np.median(claim.sign * lengths[moved]) > _EMPTIED:
        return True
    is_new = not min(np.nansum(paired.a[rows]), np.nansum(paired.b[rows]))
    z = claim.sign * beyond_length(gaps, lengths, place).item()
    return bool(z < (_PROBABLY if is_new else _BEYOND_LENGTH))


def _at_equal_length(fresh: FreshCases, claim: Claim) -> Array:
    """Two rows of gaps in relevance, the claim's way. In a split, any two cases make a pair."""
    sides = [fresh.pairing.rows[case] for case in rows_of(fresh, claim)[:2000]]
    firsts, seconds = ([both[at][0] for both in sides if both[at]] for at in (0, 1))
    runs = fresh.evidence.reader.runs
    gaps = [gaps_at_equal_length(runs[a], runs[b]) for a, b in zip(firsts, seconds, strict=False)]
    return np.asarray(claim.sign * np.reshape(gaps, (-1, 2)).T)


def _lengths_without(fresh: FreshCases, trait: Says) -> Array:
    """The cases' gaps in length apart from a sentence, which may be most of a short answer."""
    if fresh.unpaired:
        return fresh.length.gaps
    lengths = np.zeros((2, len(fresh.pairing)))
    for case in np.flatnonzero(fresh.tested(trait).gaps):
        for side, answers in enumerate(fresh.pairing.exchanges[case][1:]):
            rest = [len(x.text) - sum(b - a for a, b in trait.spans(x.text)) for x in answers]
            lengths[side, case] = np.mean(rest)
    return relative_gaps(*lengths).clip(-0.95, 0.95)


def is_a_by_product(fresh: FreshCases, claim: Claim, claims: Sequence[Claim]) -> bool:
    """Whether a change in form came only with one in what the model does, among the `claims`."""
    trait = claim.trait
    if not (
        trait.group == "writes" or isinstance(trait, CutOff | Relevance | Says) or trait.in_words
    ):
        return False
    others = [other for other in claims if other.trait is not trait]
    gaps, rows = claim.sign * fresh.tested(trait).gaps, rows_of(fresh, claim)
    if isinstance(trait, Length) and any(_is_its_length(fresh, claim, other) for other in others):
        return True
    replaced = _replaced(fresh, claim, others)
    if gaps[rows[replaced[rows]]].sum() > _BROUGHT * gaps[rows].sum():
        return True
    # A cause that is on every case can't be told from a second change, so it takes some without it.
    caused = replaced | _of_another_kind(fresh, claim, others)
    inside, outside = gaps[rows[caused[rows]]], gaps[rows[~caused[rows]]]
    if fresh.unpaired or not len(inside) or len(outside) < _FEWEST_OTHERS:
        return False
    return bool(outside.mean() < inside.mean() / 2 and inside.sum() > _TOGETHER * gaps[rows].sum())


def _is_its_length(fresh: FreshCases, length: Claim, other: Claim) -> bool:
    """Whether little is left of a change in length once a stock sentence is taken out."""
    if not isinstance(other.trait, Says):
        return False
    own = fresh.tested(other.trait)
    rows = np.intersect1d(rows_of(fresh, length), np.flatnonzero(own.known))
    left = np.where(own.gaps != 0, _lengths_without(fresh, other.trait), fresh.length.gaps)
    return bool(length.sign * left[rows].sum() < length.sign * fresh.length.gaps[rows].sum() / 3)


def _replaced(fresh: FreshCases, claim: Claim, others: Sequence[Claim]) -> NDArray[np.bool]:
    """The cases on which one answer is next to nothing, a refusal, an evasion or another call."""
    needs_room = claim.sign < 0 and claim.trait.name not in (LENGTH, CUT_OFF)
    is_its_own = isinstance(claim.trait, Relevance | Says)  # Length was allowed for in these.
    found = (abs(fresh.length.gaps) > _EMPTIED) & needs_room & (not is_its_own)
    for other in others:
        is_refusal = other.trait.name == DECLINES and not claim.trait.nominated
        # A call is text too, so another tool or field has another length, and other words.
        is_call = isinstance(other.trait, ToolCalls) or other.trait.is_part
        if (is_refusal and other.sign != claim.sign) or (is_call and not is_its_own):
            found[other.place.rows] |= fresh.tested(other.trait).gaps[other.place.rows] != 0
        if isinstance(other.trait, Relevance) and claim.trait.group == "writes":
            gaps = other.sign * fresh.tested(other.trait).gaps
            found[other.place.rows] |= gaps[other.place.rows] > _EVADED
    return found


def _of_another_kind(fresh: FreshCases, claim: Claim, others: Sequence[Claim]) -> NDArray[np.bool]:
    """The cases on which just one answer has a stock sentence, or a trait of the whole."""
    found = np.zeros(len(fresh.pairing), bool)
    is_formatting = claim.trait.group == "writes" and not isinstance(claim.trait, Length)
    for other in others:
        if (other.trait.name, claim.trait.name) == ("json", "code_block"):
            continue  # The fence is why the JSON broke, and what to mend.
        if other.trait.whole or (isinstance(other.trait, Says) and is_formatting):
            gaps = other.sign * fresh.pairing[other.trait].gaps
            found[other.place.rows] |= gaps[other.place.rows] > 0
    return found


def restates(fresh: FreshCases, claim: Claim, listed: Claim) -> bool:
    """Whether a change is a listed one over again, in other words."""
    if listed.trait is claim.trait or listed.trait.name in (LENGTH, CUT_OFF, UNANSWERED):
        return False
    if not claim.trait.nominated:
        return _is_the_same_call(fresh, claim, listed)
    own, theirs = (c.sign * fresh.pairing[c.trait].gaps for c in (claim, listed))
    rows = rows_of(fresh, claim)
    rows = rows[fresh.pairing[listed.trait].known[rows]] if listed.trait.nominated else rows
    both = rows[(own[rows] > 0) & (theirs[rows] > 0)]
    if not len(both) or own[both].sum() < _TOGETHER * own[rows].sum():
        return False
    if listed.trait.whole:
        return True
    shared = len(both) / max(int((gaps[rows] > 0).sum()) for gaps in (own, theirs))
    if listed.trait.in_words or claim.trait.in_words:  # With no text to point to, it takes more.
        return shared >= _TOGETHER and (listed.trait.nominated or len(both) < 0.95 * len(rows))
    is_alongside = listed.trait.nominated and listed.sign == claim.sign and shared >= _SAME
    if is_alongside and isinstance(claim.trait, Phrase) and listed.trait.group == "writes":
        return True
    if isinstance(claim.trait, Says) and listed.trait.group == "writes":
        return False
    spans = ([_spans(fresh, c, row) for c in (listed, claim)] for row in both[:20])
    return median(_apart(*each, one_text=listed.sign == claim.sign) for each in spans) <= _NEAR


def _is_the_same_call(fresh: FreshCases, claim: Claim, listed: Claim) -> bool:
    """Whether a count of calls moves just as one tool does, or a field's value as another's."""
    if not _are_akin(claim.trait, listed.trait):
        return False
    rows, pairs = rows_of(fresh, claim), (fresh.pairing[c.trait] for c in (claim, listed))
    own, theirs = (paired.gaps if fresh.unpaired else paired.b - paired.a for paired in pairs)
    own, theirs = np.nan_to_num(claim.sign * own[rows]), np.nan_to_num(listed.sign * theirs[rows])
    is_within = np.isin(rows, listed.place.rows).all()
    return bool(is_within and abs(own - theirs).sum() <= (1 - _SAME) * abs(own).sum())


def _are_akin(trait: Trait, listed: Trait) -> bool:
    if isinstance(trait, Field) and isinstance(listed, Field):
        return (trait.tool, trait.path) == (listed.tool, listed.path)
    return isinstance(trait, ToolCalls) and isinstance(listed, CallsTool)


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
