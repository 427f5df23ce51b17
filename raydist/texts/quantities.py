"""Numbers with their units, so that "50 mcg" is "50 micrograms", and is not "50 mg"."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import regex

from raydist.texts.numbers import Number, numbers_in

# pint would also read "has" as hectares and "units" as micronits, so it is held to these.
_KNOWN = frozenset(
    """gram metric_ton pound ounce stone liter cubic_centimeter teaspoon tablespoon cup pint quart
    gallon fluid_ounce meter inch foot yard mile nautical_mile light_year acre hectare second minute
    hour day week fortnight month year decade century degree_Celsius degree_Fahrenheit kelvin mole
    equivalent international_unit millimeter_Hg pascal bar pound_force_per_square_inch calorie joule
    watt watt_hour volt ampere ampere_hour ohm hertz newton horsepower byte bit mile_per_hour
    kilometer_per_hour knot""".split()
)
_PREFIXES = ("", *"pico nano micro milli centi deci kilo mega giga tera kibi mebi gibi".split())
_WORDS = frozenset("M a am as at in is pm ph us has pin min. nd st th".split())
_ALIASES = {
    spelling: unit
    for unit, spellings in {
        "degC": "c °c celsius centigrade",
        "degF": "f °f fahrenheit",
        "kB": "kb",
        "gram": "gramme grammes gramm gramos grammi grammes г 克",
        "milligram": "milligramme milligrammes milligramm miligramos мг 毫克",
        "microgram": "μg microgramme microgrammes mikrogramm microgramos мкг 微克",
        "kilogram": "kilo kilos kilogramm кг 千克 公斤",
        "milliliter": "мл 毫升",
    }.items()
    for spelling in spellings.split()
}
_WORD = r"(?:[\p{Latin}\p{Cyrillic}μ]{1,20}+|[毫微千]?克|公斤|毫升)"
_UNIT = regex.compile(
    rf"[ -]?(?:(?i:degrees? ?|deg |° ?)(?P<unit>(?i:celsius|centigrade|fahrenheit|[cf]))\b"
    rf"|(?:(?P<power>square|sq|cubic)\.? )?"
    rf"(?P<unit>(?:fluid |fl |light[ -]|nautical |international )?{_WORD})"
    rf"(?: ?\^\{{?(?P<power>[23])\}}?| (?P<power>squared|cubed))?)(?![\^\d])(?P<end>)"
    rf"(?: ?(?:/|per ) ?(?P<per>{_WORD}))*"
)
_CENTS = regex.compile(r" ?(?:¢|cents?\b)")
_DECIMAL_COMMA = "bg ca cs da de el es fi fr hr hu id it nl pl pt ro ru sv tr uk vi".split()
_ROUNDED, _ROUNDED_KELVIN = 0.09, 6  # As from 12 weeks to 3 months, and from 400°F to 200°C.
_PER = regex.compile(
    r"(?: of \w+)?(?: ?/ ?| (?:per|an?|each|every 1) )(hour|day|week|month|year)\b"
    r"| (?:(hour|week|month|year)ly|daily)\b"
)
_EVERY = regex.compile(r"(?i)every (?:[\d.]+ ?(?:-|to|or) ?)?$")
_UP_TO = regex.compile(r" ?(?:-|~|to|and|or) ?")


class Quantity(NamedTuple):
    number: Number
    end: int
    """Where its unit ends."""
    kind: str
    """Its dimension, `%` or a currency's sign. It is empty for a bare number or a count."""
    unit: str
    size: float
    """In its dimension's base unit."""
    step: float
    """The number's, in that unit."""
    borrows: bool = False
    """Its unit is written after the next number."""
    is_period: bool = False
    """It follows "every"."""
    per: float = 0
    """In seconds, the time that it is an amount for, if it says."""

    def equals(self, other: "Quantity") -> bool:
        """Whether it is the same amount. One that was converted may have been rounded."""
        if self.kind != other.kind:
            may_be = not (self.kind and other.kind) or {self.unit, other.unit} == {"£", "pound"}
            return may_be and self.number.value == other.number.value
        size, theirs = self.size, other.size
        if self.per and other.per:
            size, theirs = size / self.per, theirs / other.per
        gap, larger = abs(size - theirs), max(abs(size), abs(theirs))
        if self.per != other.per and self.per and other.per:
            return gap <= _ROUNDED * larger
        most = _ROUNDED_KELVIN if self.kind == "[temperature]" else _ROUNDED * larger
        steps = most if "month" in (self.unit, other.unit) else (self.step + other.step) / 2
        rounding = min(steps, most) * (_unprefixed(self.unit) != _unprefixed(other.unit))
        return gap <= max(1e-9 * larger, rounding)


@cache
def _unprefixed(unit: str) -> str:
    return regex.sub(f"^(?:{'|'.join(_PREFIXES[1:])})", "", unit.replace("¢", "$"))


def has_decimal_comma(language: str | None) -> bool:
    return language in _DECIMAL_COMMA


def quantities_in(text: str, *, decimal_comma: bool = False) -> list[Quantity]:
    """Those of an `ordinary` text. In "5 to 10 mg", both are in milligrams."""
    numbers = list(numbers_in(text, decimal_comma=decimal_comma))
    found: list[Quantity] = []
    for number in reversed(numbers):
        unit, end = _unit_at(text, number.end)
        follows = found and _UP_TO.fullmatch(text, number.end, found[-1].number.start)
        if follows and not (unit or number.percent):
            unit = found[-1].unit
        sign = regex.search(r"\p{Sc}", text[number.start : number.end])
        amount = _quantity(number, end, "%" if number.percent else sign[0] if sign else unit)
        per = _PER.match(text, end)
        amount = amount._replace(
            borrows=len(unit) > 1 and end == number.end,
            is_period=bool(_EVERY.search(text[max(0, number.start - 20) : number.start])),
            per=_scale(per[1] or per[2] or "day")[2] if per else 0,
        )
        if found and _goes_on(amount, found[-1], text):
            rest = found.pop()
            amount = amount._replace(end=rest.end, size=amount.size + rest.size, step=rest.step)
        found.append(amount)
    return found[::-1]


def _goes_on(first: Quantity, second: Quantity, text: str) -> bool:
    """As in "1 hour and 15 minutes"."""
    pairs = {("hour", "minute"), ("minute", "second"), ("foot", "inch"), ("pound", "ounce")}
    return (first.unit, second.unit) in pairs and text[first.end : second.number.start] in (
        " ",
        " and ",
    )


def _quantity(number: Number, end: int, unit: str) -> Quantity:
    value, step = (float(x) if abs(x) < 10**300 else 1e300 for x in (number.value, number.step))
    if unit == "¢":
        return Quantity(number, end, "$", unit, value / 100, step / 100)
    if len(unit) <= 1:
        return Quantity(number, end, unit, unit, value, step)
    kind, zero, one = _scale(unit)
    return Quantity(number, end, kind, unit, zero + value * one, step * one)


def _unit_at(text: str, at: int) -> tuple[str, int]:
    """The unit as pint spells it, and its end. In "5 mg per dose", it is the milligram."""
    if cents := _CENTS.match(text, at):
        return "¢", cents.end()
    match = None if text[at - 1 : at + 1] == "0s" else _UNIT.match(text, at)  # As in the 1990s.
    if not (match and (unit := _named(match["unit"]))):
        return "", at
    if match["power"]:
        unit += "**2" if match["power"].startswith(("2", "sq")) else "**3"
    end = match.end("end")
    for word, per_end in zip(match.captures("per"), match.ends("per"), strict=True):
        # A dose "per day" is also one "daily" or "each day", so a time counts only in a speed.
        if (per := _named(word)) and (_scale(per)[0] != "[time]" or _scale(unit)[0] == "[length]"):
            unit, end = f"{unit}/{per}", per_end
    return unit, end


@lru_cache(maxsize=5000)
def _named(word: str) -> str:
    if word in _WORDS:
        return ""
    word = _ALIASES.get(word.casefold(), regex.sub(r"[ -]", "_", word).replace("fl_", "fl"))
    readings: Iterator[tuple[str, str, str]] = (
        reading for form in (word, word.lower()) for reading in _registry().parse_unit_name(form)
    )
    return next((p + unit for p, unit, _ in readings if p in _PREFIXES and unit in _KNOWN), "")


@lru_cache(maxsize=5000)
def _scale(unit: str) -> tuple[str, float, float]:
    """Its dimension, and in base units its zero and the size of one."""
    zero, one = (_registry().Quantity(value, unit).to_base_units() for value in (0, 1))
    kind = str(one.dimensionality) if one.dimensionality else str(one.units) or "ratio"
    return kind, float(zero.magnitude), float(one.magnitude - zero.magnitude)


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    registry.define("international_unit = [activity] = IU")
    registry.define("equivalent = [equivalents] = Eq")
    return registry
