"""Win rates from verdicts on pairs of answers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

from raydist.readers.verdicts import Verdict
from raydist.results.common import Estimate
from raydist.stats.intervals import estimate


def win_rates(verdicts: Iterable[Verdict], alpha: float) -> dict[str, Estimate]:
    """Each model's share of wins, averaged over its opponents. A tie is a win for neither."""
    wins: dict[str, dict[str, dict[str, list[bool]]]] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(list))
    )
    for question, a, b, outcome in verdicts:
        wins[a][b][question].append(outcome > 0)
        wins[b][a][question].append(outcome < 0)
    return {model: _rate(wins[model], alpha) for model in sorted(wins)}


def _rate(wins: Mapping[str, Mapping[str, list[bool]]], alpha: float) -> Estimate:
    """Opponents may have been met on different questions, and on different numbers of them.

    So each question gets its influence on the average, which is its own share of wins when all
    opponents were met on all questions.
    """
    shares = [{q: fmean(won) for q, won in questions.items()} for questions in wins.values()]
    rates = [fmean(each.values()) for each in shares]
    mean = fmean(rates)
    influence = dict.fromkeys(sorted({question for each in shares for question in each}), mean)
    for each, rate in zip(shares, rates, strict=True):
        for question, share in each.items():
            influence[question] += (share - rate) * len(influence) / len(each) / len(shares)
    # The span must hold the influence that one more win or loss, against anyone, would have.
    steps = [len(influence) / len(each) / len(shares) for each in shares]
    ends = [mean + (won - r) * step for r, step in zip(rates, steps, strict=True) for won in (0, 1)]
    found = estimate(list(influence.values()), (min(0, *ends), max(1, *ends)), alpha, wary=False)
    return Estimate(
        mean=mean, low=max(0, min(mean, found.low)), high=min(1, max(mean, found.high)), n=found.n
    )


def shared_ranks(rates: Mapping[str, Estimate]) -> dict[str, int]:
    """One more than the number of models whose interval lies wholly above."""
    return {m: 1 + sum(o.low > rate.high for o in rates.values()) for m, rate in rates.items()}
