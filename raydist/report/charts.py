"""The geometry of the report's charts. The templates draw them as SVG, and escape their text."""

from itertools import pairwise, permutations
from statistics import fmean
from typing import NamedTuple

from raydist.evidence.table import Evidence
from raydist.results import Comparison, DistanceMatrix, Ranking
from raydist.stats.permutation import known

_LIGHT, _DARK = (226, 236, 247), (16, 52, 110)


class Mark(NamedTuple):
    x: float
    y: float
    value: float
    title: str
    shade: float
    measured: bool = True

    @property
    def fill(self) -> str:
        mixed = (round(a + (b - a) * self.shade) for a, b in zip(_LIGHT, _DARK, strict=True))
        return f"#{bytes(mixed).hex()}"

    @property
    def ink(self) -> str:
        return "white" if self.shade > 0.5 else "black"


class HeatMap(NamedTuple):
    cells: list[Mark]
    low: float
    high: float
    step: int
    side: int
    font: int
    margin: int


def heat_map(result: Ranking, matrix: DistanceMatrix) -> HeatMap:
    order = [matrix.models.index(row.model) for row in result.ranking]
    step = max(8, min(56, 760 // len(order)))
    font = min(13, step - 1)
    margin = round(0.6 * font * (min(44, max(map(len, matrix.models))) + 7))
    values = [matrix.distance[i][j] for i, j in permutations(order, 2)]
    low, high = min(values), max(values)
    cells = []
    for (row, i), (column, j) in permutations(enumerate(order), 2):
        value, measured = matrix.distance[i][j], matrix.measured[i][j]
        title = f"{matrix.models[i]} and {matrix.models[j]}: {value:.3f}"
        place, shade = (margin + column * step, 20 + row * step), _share(value, low, high)
        cells.append(
            Mark(*place, value, title if measured else f"{title} (predicted)", shade, measured)
        )
    return HeatMap(cells, low, high, step, step * len(order), font, margin)


def map_dots(result: Ranking, width: int, height: int) -> list[Mark]:
    ranks = {row.model: row.rank for row in result.ranking}
    xs, ys = [point.x for point in result.map], [point.y for point in result.map]
    return [
        Mark(
            round(30 + (width - 60) * _share(point.x, min(xs), max(xs)), 1),
            round(height - 30 - (height - 60) * _share(point.y, min(ys), max(ys)), 1),
            ranks[point.model],
            point.model,
            1 - _share(ranks[point.model], 1, len(ranks)),
        )
        for point in result.map
    ]


class SearchProgress(NamedTuple):
    dots: list[Mark]
    band: tuple[float, float]
    """Its top and its height."""
    ticks: list[tuple[float, float]]
    questions: int


def search_progress(result: Comparison, evidence: Evidence) -> SearchProgress | None:
    is_searched = [case.question.purpose == "search" for case in evidence.cases]
    values = known(evidence.distances()[is_searched]).tolist()
    if not values:
        return None
    count = min(15, -(-len(values) // 20))
    ends = [len(values) * n // count for n in range(count + 1)]
    means = {end: fmean(values[start:end]) for start, end in pairwise(ends)}
    usual = result.baseline
    low, high = min(0, usual.low, *means.values()), max(usual.high, *means.values())

    def y(value: float) -> float:
        return round(160 - 145 * _share(value, low, high), 1)

    dots = [
        Mark(round(50 + 655 * end / len(values)), y(mean), mean, f"Up to {end}: {mean:.3f}", 1)
        for end, mean in means.items()
    ]
    band = y(usual.high), round(y(usual.low) - y(usual.high), 1)
    ticks = [(y(value), value) for value in (low, (low + high) / 2, high)]
    return SearchProgress(dots, band, ticks, len(values))


def _share(value: float, low: float, high: float) -> float:
    return (value - low) / (high - low) if high > low else 0.5
