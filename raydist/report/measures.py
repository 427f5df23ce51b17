"""What a comparison always shows, tested or not: scores, costs, served versions and retries."""

from collections.abc import Container
from operator import attrgetter

import numpy as np

from raydist.evidence.findings import Findings
from raydist.evidence.table import Evidence
from raydist.report.notes import on_retries
from raydist.results.common import Counts
from raydist.results.comparison import Comparison, Measured
from raydist.stats.permutation import known
from raydist.traits import COSTS
from raydist.traits.base import Trait
from raydist.traits.recorded import Score


def measures_of(found: Findings) -> list[Measured]:
    """Each score and each cost that any answer has, on the cases that nothing chose."""
    fresh, evidence = found.fresh, found.fresh.evidence
    scores = [trait for trait in found.traits if isinstance(trait, Score)]
    costs = [cost for name in COSTS if _is_on_record(cost := evidence.built_in(name), evidence)]
    evidence.add(costs)
    tested, measures = {trait.name for trait in found.traits}, []
    for trait in (*scores, *costs):
        sides = [evidence.means(trait.name, m)[: fresh.roles.baseline] for m in evidence.models]
        if (in_both := ~np.isnan(sum(sides))).any():
            sides = [side[in_both] for side in sides]
        a, b = (float(own.mean()) if len(own := known(side)) else None for side in sides)
        measures.append(
            Measured(trait=trait.name, a=a, b=b, unit=trait.unit, tested=trait.name in tested)
        )
    return [each for each in measures if (each.a, each.b) != (None, None)]


def _is_on_record(cost: Trait, evidence: Evidence) -> bool:
    if cost.name not in COSTS:  # One of the user's own has taken its name.
        return False
    amounts = {*map(attrgetter(cost.name), evidence.steps)}
    return bool(amounts - ({0} if cost.name == "tokens" else {None}))


def versions_of(evidence: Evidence) -> dict[str, Counts]:
    """By label: the episodes that each version served."""
    served = {model: evidence.versions(model) for model in evidence.models}
    return {model: dict(sorted(counts.items())) for model, counts in served.items() if counts}


def on_versions(result: Comparison, live: Container[str]) -> list[str]:
    """Notes on a log in which the version changes, and on a version that only one model had."""
    notes = [
        f"Warning: several versions served {label}: "
        f"{', '.join(f'{name} ({count:,})' for name, count in [*counts.items()][:10])}."
        for label, counts in result.versions.items()
        if len(counts) > 1 and label not in live
    ]
    if len(result.versions) == 2:
        first, second = (", ".join([*counts][:10]) for counts in result.versions.values())
        if first != second:
            notes.append(f"The served version changed from {first} to {second}.")
    return notes


def on_saved_retries(result: Comparison, evidence: Evidence, live: Container[str]) -> list[str]:
    """Notes on the calls in a log that were answered only after one had failed."""
    notes = []
    for label in (label for label in evidence.models if label not in live):
        account = (result.accounted or {}).get(label)
        retried = account.left_out.get("retried", 0) if account else 0
        if not (retried or any(step.retries for step in evidence.steps)):
            continue
        steps = [step for each in evidence.counted_episodes(label) for step in each.steps]
        if retried := retried + sum(bool(step.retries) for step in steps):
            notes.append(on_retries(label, min(1, retried / len(steps))))
    return notes
