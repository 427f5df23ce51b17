"""The geometry of the report's charts. The templates draw them as SVG, and escape their text."""

from itertools import permutations
from typing import NamedTuple

from raydist.results import DistanceMatrix, Ranking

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
        cells.append(Mark(*place, value, title + " (filled in)" * (not measured), shade, measured))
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


def _share(value: float, low: float, high: float) -> float:
    return (value - low) / (high - low) if high > low else 0.5
