"""The lower bounds that `--fail-above` reads: of distances, and of a rise in blank answers."""

from collections.abc import Mapping, Sequence

import numpy as np

from raydist.analysis.changes import Claim
from raydist.analysis.confirmation import Measured, distances
from raydist.analysis.fresh import FreshAnswers
from raydist.ranking.pairs import Pair
from raydist.results import BLANKS, Distinguisher, Floor, Theme
from raydist.stats.intervals import floor_of, span_of
from raydist.traits import UNANSWERED, built_in
from raydist.traits.base import Values


def comparison_floor(
    measured: Measured,
    findings: Sequence[Theme | Distinguisher],
    fresh: FreshAnswers,
    listed: Sequence[Claim],
    labels: Sequence[str],
    *,
    signed: bool,
    ordered: bool,
) -> Floor | None:
    """Every nominee shares in its 5%, confirmed or not.

    Unless the user `ordered` the models, nothing says which is the newer, so either may rise.
    """
    groups = {"the baseline": list(distances(measured.baseline).values())}
    for found in findings:
        if found.confirmed:
            nominee = found.id if isinstance(found, Theme) else tuple(t.id for t in found.topics)
            groups[found.title] = measured.values(nominee)
    span = span_of([value for values in groups.values() for value in values], signed=signed)

    (a, b), blanks = labels, fresh.answered[built_in(UNANSWERED)]
    changed = (claim.place for claim in listed if claim.trait.name == UNANSWERED)
    places = {place.topics: place for place in (fresh.places.everywhere, *changed)}
    rises: dict[str, list[float]] = {}
    for place in places.values():
        where = f" on {topic.title}" if (topic := fresh.places.topic(place)) else ""
        shares = {a: blanks.a[place.rows], b: blanks.b[place.rows]}
        rises |= blank_rises(shares, [(a, b)] if ordered else [(a, b), (b, a)], where)
    tests = 1 + len(findings) + (len(places) if blanks.gaps.any() else 0)
    return floor_of(groups, span, tests, rises)


def blank_rises(
    shares: Mapping[str, Values], steps: Sequence[Pair], where: str = ""
) -> dict[str, list[float]]:
    """For each step from one model to another with more blanks, the rise on each question.

    `shares` are each model's blanks on the same questions, with NaN where it was not asked.
    """
    rises = {}
    for old, new in steps:
        rise = shares[new] - shares[old]
        if np.nansum(rise) > 0:
            rises[f"{BLANKS} from {old} to {new}{where}"] = rise[~np.isnan(rise)].tolist()
    return rises
