"""Numbers as people write them: 1,200.50, 3,5, 2 1/2, 3 x 10^4, 1.2 million, twelve, 四十二."""

import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import regex
from text_to_num import alpha2digit

_SCALES = {
    100: "hundred",
    10**3: "thousand thousands tausend mil mille mila тысяча тысячи тысяч 千 천",
    10**4: "万 萬 만",
    10**5: "lakh lakhs लाख",
    10**6: "million millions millionen millón millones milhão milhões milione milioni miljoen mio "
    "миллион миллиона миллионов млн 百万",
    10**7: "crore crores करोड़ 千万",
    10**8: "亿 億 억",
    10**9: "billion billions bn milliard milliards milliarde milliarden miliardi млрд",
    10**12: "trillion trillions",
}
_SCALE = {word: size for size, words in _SCALES.items() for word in words.split()}
_ANY_SCALE = "|".join(sorted(_SCALE, key=len, reverse=True))
_LETTERED = {"k": "thousand", "m": "million", "b": "billion"}
_NUMBER = regex.compile(
    rf"""(?<![A-Za-z0-9_.^]|\d[,/]|\^[{{(]?-?)
    (?P<minus>(?<![)\]%])-|(?i:(?<!\d\ )minus|negative)\ )?(?:\p{{Sc}}\ ?(?P<minus>-)?)?
    (?:
        (?P<whole>\d{{1,9}})\ (?:and\ )?(?P<top>\d{{1,3}})/(?P<bottom>\d{{1,3}})
      | (?P<digits>
            [1-9]\d{{0,2}}(?:(?:,\d\d)*(?:,\d{{3}})+(?:\.\d+)?|(?:[ '’]\d{{3}})+(?:[.,]\d+)?
                           |(?:\.\d{{3}})+,\d+|(?:\.\d{{3}}){{2,}})(?!\d)
          | \d{{1,60}}(?:\.\d{{1,60}}|,\d{{1,60}}(?!,?\d))? | \.\d{{1,60}})
        (?:\ ?/\ ?(?P<bottom>\d{{1,30}})(?![.,/]?\d))?
    )(?!\d)
    (?:[eE](?P<power>[-+]?\d{{1,3}})\b
      |\ ?(?:[x×*·]|\\times|\\cdot)\ ?10\ ?\^\ ?[{{(]?(?P<power>[-+]?\d{{1,3}})[}})]?)?
    (?:[ -]?(?P<scale>(?i:{_ANY_SCALE}))(?![\p{{Latin}}\p{{Cyrillic}}克米瓦卡])
      |(?P<scale>[kK]|(?<=\p{{Sc}}[\d.,]+)[mMbB])\b)?
    (?P<percent>\ ?(?:%|(?i:per\ ?cent|prozent|por\ ciento|pour\ cent)\b))?""",
    regex.VERBOSE,
)
_SUPERSCRIPT = regex.compile("[⁻⁰¹²³⁴-⁹]+")
_VULGAR = regex.compile("[¼-¾⅐-⅞]")
_HAN_DIGITS = dict(zip("零一二三四五六七八九两〇", [*range(10), 2, 0], strict=True))
_HAN_UNITS = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
_HAN_NUMBER = regex.compile(rf"(?<!\d ?)[{''.join([*_HAN_DIGITS, *_HAN_UNITS])}]{{1,20}}")
_SPELT = ("en", "de", "es", "fr", "it", "nl", "pt")  # The languages that text2num reads.
_PARTS = {"half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "tenth": 10}
_SIGNS = str.maketrans("−–‑⁄٫٪", "---/.%")


class Number(NamedTuple):
    value: Fraction
    """A percentage's is the figure before the sign."""
    start: int
    end: int
    step: Fraction = Fraction(0)
    """The place of its last digit, to which it may have been rounded."""
    percent: bool = False
    scale: str = ""
    """A word such as `million`, which is part of its value."""

    @property
    def unscaled(self) -> Fraction:
        return self.value / _SCALE.get(self.scale, 1)


def ordinary(text: str) -> str:
    """The text with ASCII for every script's digits, and for wide letters, powers and minus."""
    if text.isascii():
        return text
    text = _SUPERSCRIPT.sub(lambda power: f"^{{{power[0]}}}", _VULGAR.sub(r" \g<0>", text))
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    text = regex.sub(r"(?<=\d)  (?=\d/)", " ", text)
    return regex.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.digit(digit[0], 0)), text)


def in_digits(text: str, language: str | None = "en", above: int = -1) -> str:
    """The text with digits for the numbers that it spells out, if they are `above` so much."""
    if language in ("zh", "ja"):
        return _HAN_NUMBER.sub(lambda number: f" {_han(number[0])} ", text)
    if language not in _SPELT:
        return text
    text = regex.sub(rf"(?i)\ban? (?=dozen|{_ANY_SCALE}\b)", "one ", text)
    text = regex.sub(
        rf"(?i)\b(one|two|three|four|and an?)[ -]({'|'.join(_PARTS)})s?\b", _fraction, text
    )
    # text2num would make two numbers of "1.2 million".
    parts = regex.split(rf"(?i)(\d[ -](?:{_ANY_SCALE})\b)", text)
    text = "".join(p if n % 2 else alpha2digit(p, language, above + 1) for n, p in enumerate(parts))
    return regex.sub(r"\b(\d{1,6}) dozen", lambda dozens: str(12 * int(dozens[1])), text)


def numbers_in(text: str, *, decimal_comma: bool = False) -> Iterator[Number]:
    """Those of an `ordinary` text. `decimal_comma` decides just what 1,200 and 1.200 are."""
    for match in _NUMBER.finditer(text):
        if (bottom := int(match["bottom"] or 1)) == 0 or len(match[0]) > 150:
            continue
        if match["whole"]:
            value, step = int(match["whole"]) + Fraction(int(match["top"]), bottom), Fraction(0)
        else:
            whole, decimals = _parted(match["digits"], decimal_comma)
            value = Fraction(f"{whole or 0}.{decimals or 0}") / bottom
            zeros = len(whole) - len(whole.rstrip("0") or "0")
            step = Fraction(10) ** (-len(decimals) or zeros) * (bottom == 1)
        scale = _LETTERED.get(scale := (match["scale"] or "").casefold(), scale)
        size = Fraction(10) ** int(match["power"] or 0) * _SCALE.get(scale, 1)
        value *= -size if match["minus"] else size
        yield Number(value, *match.span(), step * size, bool(match["percent"]), scale)


def _parted(digits: str, decimal_comma: bool) -> tuple[str, str]:
    """The digits before the decimal mark, and those after it."""
    *groups, last = regex.split("[.,]", regex.sub("[ '’]", "", digits))
    marks = regex.findall("[.,]", digits)
    if regex.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        is_decimal = (marks == [","]) == decimal_comma
    else:
        is_decimal = bool(marks) and marks.count(marks[-1]) == 1
    return ("".join(groups), last) if is_decimal else ("".join([*groups, last]), "")


def _fraction(match: "regex.Match[str]") -> str:
    top = {"two": 2, "three": 3, "four": 4}.get(match[1].lower(), 1)
    return f"{'and ' * match[1].lower().startswith('and')}{top}/{_PARTS[match[2].lower()]}"


def _han(numeral: str) -> int:
    total = group = digits = 0
    for sign in numeral:
        if sign in _HAN_DIGITS:
            digits = 10 * digits + _HAN_DIGITS[sign]
        elif (unit := _HAN_UNITS[sign]) < 10**4:
            group, digits = group + (digits or 1) * unit, 0
        else:
            total, group, digits = total + (group + digits or 1) * unit, 0, 0
    return total + group + digits
