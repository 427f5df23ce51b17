"""The account of a study's saved rows: each one was used, or was left out for a reason."""

from collections import Counter
from collections.abc import Container

from raydist.plan.plan import Plan
from raydist.plan.sources import SavedSource
from raydist.results.common import Account


def accounted(plan: Plan, picked: Container[str]) -> dict[str, Account] | None:
    """Each saved model's account, in a study that took up the cases with the `picked` ids."""
    saved = [s for s in plan.sources.values() if isinstance(s, SavedSource) and s.rows]
    holders = Counter(id for source in saved for id in source.by_case if source.has_rows(id))
    needs_partner = plan.is_saved and bool(plan.distance or plan.judge)
    most = plan.samples if plan.noise.is_given and not plan.replay else None
    accounts = {}
    for source in saved:
        used, left_out = 0, Counter(source.left_out)
        for id, episodes in source.by_case.items():
            rows = [episode.rows for episode in episodes]
            if id not in picked:
                left_out["not_picked"] += sum(rows)
            elif needs_partner and holders[id] < 2:
                left_out["unmatched"] += sum(rows)
            else:
                used += (counted := sum(rows[:most]))
                left_out["beyond_samples"] += sum(rows) - counted
        reasons = dict(sorted((+left_out).items()))
        accounts[source.label] = Account(rows=source.rows, used=used, left_out=reasons)
    return accounts or None
