"""Traits that a log or a provider records: scores, labels, costs and the served version."""

import math
from collections.abc import Collection, Iterable, Sequence

from raydist.cases import Episode
from raydist.readers.costs import is_about_cost, number_in
from raydist.results.comparison import ON_AVERAGE, SHARE
from raydist.traits import OF_QUALITY
from raydist.traits.base import EpisodeTrait, Run, Values, relative_gaps, scaled_gaps


def cells_of(episode: Episode, columns: Iterable[str]) -> list[str]:
    """An episode's cell in a column, and its earlier rows'. Files may spell the name apart."""
    rows = (episode.columns, *episode.earlier_rows)
    return [cell for name in columns for row in rows if (cell := row.get(name))]


class Score(EpisodeTrait):
    """A column of numbers."""

    is_recorded, weight = True, OF_QUALITY

    def __init__(self, name: str, columns: Collection[str], *, is_share: bool) -> None:
        super().__init__(name, f"Your “{name}”")
        self.columns, self.unit = columns, SHARE if is_share else ON_AVERAGE
        self.group = "costs" if is_about_cost(name) else "does"
        self.ways = f"Scores higher on “{name}”", f"Scores lower on “{name}”"

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        cells = (cells_of(run.episode, self.columns) for run in runs)
        numbers = (number_in(own[0]) if own else None for own in cells)
        return [math.nan if number is None else number for number in numbers]

    def gaps(self, a: Values, b: Values) -> Values:
        return b - a if self.is_share else scaled_gaps(a, b)


class Label(EpisodeTrait):
    """`COLUMN=VALUE`, for one value in a column of labels. Any of an episode's rows may have it."""

    is_recorded, weight = True, OF_QUALITY

    def __init__(self, name: str, columns: Collection[str], value: str) -> None:
        super().__init__(f"{name}={value}", f"Gets “{value}” for {name}")
        self.columns, self._value = columns, value

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        labels = (self._labels(run.episode) for run in runs)
        return [float(self._value in own) if own else math.nan for own in labels]

    def _labels(self, episode: Episode) -> list[str]:
        return cells_of(episode, self.columns)


class ServedBy(Label):
    """`version=NAME`."""

    weight = 1.0

    def _labels(self, episode: Episode) -> list[str]:
        return episode.versions


class Version(EpisodeTrait):
    """Some step was served by a version that never served the first model."""

    is_recorded = True

    def of_runs(self, runs: Sequence[Run]) -> list[float]:
        usual = {version for run in runs if run.is_first for version in run.episode.versions}
        versions = (run.episode.versions for run in runs)
        return [float(not usual >= {*own}) if own and usual else math.nan for own in versions]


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
