"""The geometry and the shades with which the page shows traits."""

from typing import NamedTuple

from raydist.report.verdict import value
from raydist.results import Change, Comparison, TraitRow
from raydist.results.changes import SHARE
from raydist.traits import CONTRADICTS, LENGTH, TRAITS

_LESS, _MORE = (31, 95, 168), (217, 130, 43)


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
    confirmed: bool


def bars(result: Comparison, change: Change) -> list[Bar]:
    """Shares are drawn from 0 to 100%, and other values from 0 to the larger."""
    unit, ends = (
        result.unit(change.trait),
        [0, change.a.low, change.a.high, change.b.low, change.b.high],
    )
    low, high = (0, 1) if unit == SHARE else (min(ends), max(ends))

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
    forms |= {"tool": "Calls “{}”", "field": "Field {}"}
    return forms[kind].format(words) if words and kind in forms else trait


def cell(result: Comparison, row: TraitRow, trait: str) -> Cell:
    if trait not in row.values:
        return Cell("", "transparent", confirmed=False)
    a, b = row.values[trait]
    unit = result.unit(trait)
    gap = b - a if unit == SHARE else (b - a) / (abs(a) + abs(b) or 1)
    red, green, blue = _MORE if gap > 0 else _LESS
    return Cell(
        f"{value(unit, a)} → {value(unit, b)}" if a != b else value(unit, a),
        f"rgb({red} {green} {blue} / {0.6 * abs(gap) ** 0.8:.2f})",
        any(c.confirmed and (c.trait, c.topic) == (trait, row.topic) for c in result.changes),
    )
