"""The geometry and the shades with which the page shows traits."""

from typing import NamedTuple

from raydist.analysis.verdicts import value
from raydist.results import Change, Comparison, TraitRow
from raydist.traits import LENGTH, TRAITS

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
    """Shares are drawn from 0 to 100%, and lengths from 0 to the longer."""
    top = max(change.a.high, change.b.high) if change.trait == LENGTH else 1
    return [
        Bar(
            model.label,
            round(100 * side.mean / top, 1),
            round(100 * side.low / top, 1),
            round(100 * side.high / top, 1),
            value(change.trait, side.mean),
            f"{value(change.trait, side.low)} to {value(change.trait, side.high)}",
        )
        for model, side in zip(result.models, (change.a, change.b), strict=True)
    ]


def heading(trait: str) -> str:
    if trait in TRAITS:
        return "Length in characters" if trait == LENGTH else TRAITS[trait].habit
    kind, _, words = trait.partition(":")
    forms = {"phrase": "Says “{}”", "opening": "Opens with “{}”", "explainer": "{}"}
    return forms[kind].format(words) if words else trait


def cell(result: Comparison, row: TraitRow, trait: str) -> Cell:
    if trait not in row.values:
        return Cell("", "transparent", confirmed=False)
    a, b = row.values[trait]
    gap = (b - a) / (a + b) if trait == LENGTH else b - a
    red, green, blue = _MORE if gap > 0 else _LESS
    return Cell(
        f"{value(trait, a)} → {value(trait, b)}" if a != b else value(trait, a),
        f"rgb({red} {green} {blue} / {0.6 * abs(gap) ** 0.8:.2f})",
        any(c.confirmed and (c.trait, c.topic) == (trait, row.topic) for c in result.changes),
    )
