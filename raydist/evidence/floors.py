"""The lower bounds on distances and on rises in blanks, by which `--fail-above` fails."""

from collections.abc import Mapping, Sequence

from raydist.cases import Pair
from raydist.evidence.changes import Claim
from raydist.evidence.fresh import FreshCases
from raydist.evidence.table import Evidence
from raydist.results.common import BLANKS, Floor
from raydist.results.comparison import Distinguisher, Theme
from raydist.stats.intervals import floor_of, span_of
from raydist.stats.permutation import Array, known
from raydist.traits import UNANSWERED, built_in
from raydist.traits.outcomes import Unanswered


def comparison_floor(
    fresh: FreshCases,
    findings: Sequence[Theme | Distinguisher],
    changes: Sequence[Claim],
    alpha: float,
    *,
    signed: bool,
    ordered: bool,
) -> Floor | None:
    """The highest lower bound on the baseline, a confirmed finding, or a rise in blank answers.

    The bounds hold together: `alpha` is divided among all nominees, confirmed or not. Unless the
    user `ordered` the models, nothing says which is the newer, so either one's blanks may rise.
    """
    roles, distances = fresh.roles, fresh.evidence.distances()
    groups = {"the baseline": known(distances[: roles.baseline]).tolist()}
    for found in findings:
        if found.confirmed:
            nominee = found.id if isinstance(found, Theme) else tuple(t.id for t in found.topics)
            groups[found.title] = known(distances[roles.confirmation[nominee]]).tolist()
    span = span_of([value for values in groups.values() for value in values], signed=signed)

    (a, b), blanks = fresh.evidence.models, fresh.pairing[fresh.evidence.built_in(UNANSWERED)]
    changed = (claim.place for claim in changes if isinstance(claim.trait, Unanswered))
    places = {place.topics: place for place in (fresh.places.everywhere, *changed)}
    rises: dict[str, list[float]] = {}
    for place in places.values():
        where = f" on {topic.title}" if (topic := fresh.places.topic(place)) else ""
        shares = {a: blanks.a[place.rows], b: blanks.b[place.rows]}
        rises |= _blank_rises(shares, [(a, b)] if ordered else [(a, b), (b, a)], where)
    tests = 1 + len(findings) + (len(places) if blanks.gaps.any() else 0)
    return floor_of(groups, span, tests, rises, alpha)


def ranking_floor(
    baseline: Evidence, cells: Mapping[Pair, Sequence[float]], alpha: float, *, signed: bool
) -> Floor | None:
    """The highest lower bound on a pair's distance, or on its rise in blank answers either way.

    `cells` are each measured pair's distances. Blanks are counted on the `baseline`.
    """
    if not (groups := {f"{a} and {b}": values for (a, b), values in cells.items() if values}):
        return None
    baseline.add([built_in(UNANSWERED)])
    shares = {m: baseline.means(UNANSWERED, m) for m in baseline.models}
    rises = _blank_rises(shares, [*cells, *((b, a) for a, b in cells)])
    span = span_of([end(each) for each in groups.values() for end in (min, max)], signed=signed)
    return floor_of(groups, span, len(groups) + len(rises), rises, alpha)


def _blank_rises(
    shares: Mapping[str, Array], steps: Sequence[Pair], where: str = ""
) -> dict[str, list[float]]:
    """For each step from one model to another that has more blanks, the rise on each case.

    `shares` are each model's blanks on the same cases, with NaN where it was not asked.
    """
    rises = {}
    for old, new in steps:
        rise = known(shares[new].clip(max=1) - shares[old].clip(max=1))
        if rise.sum() > 0:
            rises[f"{BLANKS} from {old} to {new}{where}"] = rise.tolist()
    return rises
