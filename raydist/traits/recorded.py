"""Traits that a log or a provider records: scores, labels, costs and the served version."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from raydist.cases import Episode
from raydist.readers.costs import number_in
from raydist.results.comparison import ON_AVERAGE, SHARE
from raydist.traits.base import EpisodeTrait, Run, Values, relative_gaps, scaled_gaps


def cell_of(episode: Episode, columns: Iterable[str]) -> str:
    """An episode's cell in a column, which each file may spell in its own way."""
    return next(filter(None, map(episode.columns.get, columns)), "")


class Score(EpisodeTrait):
    """A column of numbers."""

    is_recorded, weight = True, 2.0

    def __init__(self, name: str, columns: Collection[str], *, is_share: bool) -> None:
        super().__init__(name, f"Your “{name}”")
        self.columns, self.unit = columns, SHARE if is_share else ON_AVERAGE
        self.ways = f"Scores higher on “{name}”", f"Scores lower on “{name}”"

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        numbers = (number_in(cell_of(run.episode, self.columns)) for run in runs)
        return [math.nan if number is None else number for number in numbers]

    def gaps(self, a: Values, b: Values) -> Values:
        return b - a if self.is_share else scaled_gaps(a, b)


class Label(EpisodeTrait):
    """`COLUMN=VALUE`, for one value in a column of labels."""

    is_recorded, weight = True, 2.0

    def __init__(self, name: str, columns: Collection[str], value: str) -> None:
        super().__init__(f"{name}={value}", f"Gets “{value}” for {name}")
        self.columns, self._value = columns, value

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        cells = (self._cell(run.episode) for run in runs)
        return [float(cell == self._value) if cell else math.nan for cell in cells]

    def _cell(self, episode: Episode) -> str:
        return cell_of(episode, self.columns)


class ServedBy(Label):
    """`version=NAME`."""

    def _cell(self, episode: Episode) -> str:
        return episode.version


class Version(EpisodeTrait):
    """The version that served an episode is not the first model's commonest."""

    is_recorded = True

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        counts = Counter(filter(None, (run.episode.version for run in runs if run.is_first)))
        usual = max(sorted(counts), key=counts.__getitem__, default=None)
        versions = (run.episode.version for run in runs)
        return [float(each != usual) if each and usual else math.nan for each in versions]


class Cost(EpisodeTrait):
    """The sum over an episode's steps of the field of this name."""

    is_recorded, unit, ways = True, ON_AVERAGE, ("Costs more", "Costs less")

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        """Beside a replay, which asks every step, a log's figure for only some is of no use."""
        is_replay = any(run.episode.is_replay for run in runs)
        totals = (
            None if is_replay and episode.lacks_costs else episode.total(self.name)
            for _, episode, _ in runs
        )
        return [math.nan if total is None else total for total in totals]

    def gaps(self, a: Values, b: Values) -> Values:
        return relative_gaps(a, b)


class Tokens(Cost):
    unit, ways = "tokens", ("Uses more tokens", "Uses fewer tokens")


class Latency(Cost):
    unit, ways = "seconds", ("Takes longer", "Takes less time")
