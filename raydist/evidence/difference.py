"""The test of whether two models differ at all. One answer from each is enough for it."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from raydist.evidence.fresh import FreshCases
from raydist.evidence.pairing import Pairing
from raydist.evidence.roles import Proof, Roles
from raydist.evidence.table import Evidence
from raydist.hashing import seed_of
from raydist.stats.permutation import ALPHA, Array, PermutationTest, own_p_values, ranks, step_down
from raydist.traits.base import Trait
from raydist.traits.corpus import Corpus

TOKEN = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\p{L}\p{M}\p{N}']+|\n+|\S"
_PHRASES, _CASES_FOR_PHRASES, _TOPICS = 1000, 1500, 30
FEWEST_LEANS = 8
"""With fewer cases than this, one model's second answers can't show a difference."""


def difference_p(
    fresh: FreshCases, traits: Sequence[Trait], seed: int, alpha: float = ALPHA
) -> float:
    """The p-value of "swapping the two models' answers to a case would change nothing".

    It pools three groups of columns: the traits, the traits within each broad topic, and the
    commonest phrases. Of each it takes the sum of the squared z, which sees many small changes,
    and the largest, which sees a single one. Where second samples show the sampling noise, the
    distance beyond that noise weighs as much as all of those together.
    """
    roles, pairing = fresh.roles, fresh.pairing
    seen = [*np.nan_to_num(fresh.evidence.distances()), *roles.search_scores]
    if roles.proof is Proof.DISTANCE and any(seen):
        return 0.0
    scores = [pairing[trait].scores for trait in traits]
    ranked = sparse.csc_array(
        np.column_stack(scores if fresh.evidence.is_replay else [*map(_ranked, scores)])
    )
    groups = [ranked, _phrase_scores(pairing)]
    if topics := fresh.places.broadest(_TOPICS):
        inside = (np.isin(pairing.unit_cases, place.rows)[:, None] for place in topics)
        groups.append(sparse.hstack([ranked.multiply(units).tocsc() for units in inside]))
    beyond_noise = pairing.swapped_whole(_beyond_noise(fresh.evidence, roles))
    test = pairing.test(sparse.hstack([*groups, sparse.csc_array(beyond_noise[:, None])]))
    sizes, seed = [group.shape[1] for group in groups], seed_of("difference", seed)
    return pooled_p(test, sizes, seed, alpha, with_last=bool(beyond_noise.any()))


def pooled_p(
    test: PermutationTest,
    sizes: Sequence[int],
    seed: int,
    alpha: float = ALPHA,
    *,
    with_last: bool = False,
) -> float:
    """One p-value from groups of the test's columns, which have these `sizes`.

    `with_last`, one more column follows them, which is one-sided and weighs as much as they do.
    """

    def statistics(z: Array) -> list[Array]:
        parts = np.split(z, np.cumsum(sizes))[:-1]
        sums = [np.einsum("ij,ij->j", part, part) for part in parts]
        return [*sums, *(abs(part).max(axis=0, initial=0) for part in parts), z[-1]]

    draws = np.hstack([statistics(z) for z in test.draws(seed, alpha)])
    # Each dealing gets the harmonic mean of its own p-values, and is then ranked by that.
    weights = [*[1] * (len(draws) - 1), len(draws) - 1 if with_last else 0]
    return float(step_down([np.atleast_2d(weights @ (1 / own_p_values(draws)))])[0])


def excess_gaps(evidence: Evidence) -> Array:
    """Each case's excess, or else the lean that stands in for it in a test. NaN without either."""
    excess, lean = evidence.distances("excess"), evidence.distances("lean")
    return np.where(np.isnan(excess) | np.isnan(lean), excess, lean)


def _beyond_noise(evidence: Evidence, roles: Roles) -> Array:
    """A gap for each fresh case, which is above 0 where the models are further apart than noise."""
    asked, gaps = roles.unconditional, np.zeros(roles.fresh)
    excess, leans = excess_gaps(evidence)[asked], evidence.distances("lean")[asked]
    if roles.shows_noise and not np.isnan(excess).all():
        gaps[asked] = excess
    elif np.count_nonzero(~np.isnan(leans)) >= FEWEST_LEANS:
        gaps[asked] = leans
    return np.nan_to_num(gaps)


def _ranked(gaps: Array) -> Array:
    """Signed ranks, as in Wilcoxon's test, so that one odd answer among few can't hide a change."""
    sizes = np.zeros(len(gaps))
    sizes[gaps != 0] = ranks(abs(gaps[gaps != 0]))
    return sizes * np.sign(gaps)


def _phrase_scores(pairing: Pairing) -> sparse.csc_array:
    """The scores in the words, signs and pairs of them on which the answers most often differ.

    They are picked by how many units have one, which is blind to the model.
    """
    some = pairing.among(pairing.cases[:_CASES_FOR_PHRASES])
    runs = Corpus(some.texts, TOKEN).runs(2, fewest=3)
    scores = sparse.csc_array(some.unit_weights @ sparse.hstack([each.texts for each in runs]))
    scores.data = scores.data.round(12)
    scores.eliminate_zeros()
    counts = np.diff(scores.indptr)
    scores = scores[:, np.argsort(-counts, kind="stable")[: min(_PHRASES, (counts > 2).sum())]]
    units = sparse.eye_array(len(pairing.unit_cases), format="csc")
    return sparse.csc_array(units[:, pairing.unit_cases < len(some)] @ scores)
