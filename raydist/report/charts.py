"""The geometry and shades of the report's charts. The templates draw them, and escape text."""

from itertools import pairwise, permutations
from statistics import fmean
from typing import NamedTuple

from raydist.evidence.table import Evidence
from raydist.report.verdict import value
from raydist.results.comparison import OF_WORDS, SHARE, Change, Comparison, TraitRow
from raydist.results.ranking import DistanceMatrix, Ranking
from raydist.stats.permutation import known
from raydist.traits import CONTRADICTS, LENGTH, TRAITS

_LIGHT, _DARK = (226, 236, 247), (16, 52, 110)
_LESS, _MORE = (31, 95, 168), (217, 130, 43)


class Mark(NamedTuple):
    x: float
    y: float
    value: float
    title: str
    shade: float
    measured: bool = True
    pair: tuple[str, ...] = ()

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
        a, b = matrix.models[i], matrix.models[j]
        title = f"{a} and {b}: {value:.3f}{'' if measured else ' (predicted)'}"
        place, shade = (margin + column * step, 20 + row * step), _share(value, low, high)
        cells.append(Mark(*place, value, title, shade, measured, (a, b)))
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
    if not (values and result.baseline):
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


class Bar(NamedTuple):
    """One model's value and its interval, in percent of the picture's width."""

    label: str
    mean: float
    low: float
    high: float
    figure: str
    interval: str


class Cell(NamedTuple):
    text: str
    colour: str
    sign: float
    confirmed: bool


def bars(result: Comparison, change: Change) -> list[Bar]:
    """Shares are drawn from 0 to 100%, and other values from 0 to the larger."""
    unit = result.unit(change.trait)
    ends = [0, change.a.low, change.a.high, change.b.low, change.b.high]
    low, high = (0, 1) if unit in (SHARE, OF_WORDS) else (min(ends), max(ends))

    def place(number: float) -> float:
        return round(100 * (number - low) / (high - low or 1), 1)

    labels = [model.label for model in result.models]
    if result.conflicts and change.trait == CONTRADICTS:
        labels = ["with itself", "with the other"]
    return [
        Bar(
            label,
            place(side.mean),
            place(side.low),
            place(side.high),
            value(unit, side.mean),
            f"{value(unit, side.low)} to {value(unit, side.high)}",
        )
        for label, side in zip(labels, (change.a, change.b), strict=True)
    ]


def heading(trait: str) -> str:
    if trait == CONTRADICTS:
        return "Contradicts: itself → the other"
    if trait in TRAITS:
        return "Length in characters" if trait == LENGTH else TRAITS[trait].habit
    kind, _, words = trait.partition(":")
    forms = {"phrase": "Says “{}”", "opening": "Opens with “{}”", "explainer": "{}"}
    forms |= {"tool": "Calls “{}”", "field": "Field {}", "says": "Says “{}”"}
    words = f"{words[:50]}…" if kind == "says" and len(words) > 50 else words
    return forms[kind].format(words) if words and kind in forms else trait


def cell(result: Comparison, row: TraitRow, trait: str) -> Cell:
    if trait not in row.values:
        return Cell("", "transparent", 0, confirmed=False)
    a, b = row.values[trait]
    unit = result.unit(trait)
    gap = b - a if unit in (SHARE, OF_WORDS) else (b - a) / (abs(a) + abs(b) or 1)
    red, green, blue = _MORE if gap > 0 else _LESS
    return Cell(
        f"{value(unit, a)} → {value(unit, b)}" if a != b else value(unit, a),
        f"rgb({red} {green} {blue} / {0.6 * abs(gap) ** 0.8:.2f})",
        gap,
        any(c.confirmed and (c.trait, c.topic) == (trait, row.topic) for c in result.changes),
    )
