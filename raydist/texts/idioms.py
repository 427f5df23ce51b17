"""English ways to give an amount, rewritten in digits: half an hour, twice a day, a fortnight."""

from fractions import Fraction

import regex

from raydist.texts.numbers import in_digits, ordinary

_HOURS = {"hour": 1, "day": 24, "night": 24, "week": 168, "month": 730.5, "year": 8766}
_EVERY = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month", "yearly": "year"}
_PERIOD = "|".join(_HOURS)
_MEASURE = (
    rf"(?:{_PERIOD}|minute|fortnight|decade|century|kilo|gram|pound|ounce|lit(?:re|er)|pint|cup"
    r"|gallon|t(?:ea|able)spoon|(?:kilo|centi)?met(?:re|er)|mile|inch|foot|[gt][a-z]{3}byte)"
)
_BEFORE_A_SPAN = "for|within|about|after|in|than|roughly|around|least|to|takes?|wait|spend|of|over"
_REWRITES = [
    (
        rf"\b(?:once(?= (?:(?:an?|per|each|every) (?:{_PERIOD})|{'|'.join(_EVERY)})\b)|twice\b)",
        None,
    ),
    (rf"\bhalf (?:of )?an? (?={_MEASURE}\b)|\b(?:a )?half[ -](?={_MEASURE}\b)", "0.5 "),
    (rf"\b(?:(?:a|one) )?quarter (?:of )?(?:an? )?(?={_MEASURE}\b)", "0.25 "),
    (
        rf"(?<=\b(?:{_BEFORE_A_SPAN}|from|with|add|use) )an? (?:full |whole )?(?={_MEASURE}\b)",
        "one ",
    ),
    (r"\bhalf an? (?=[mb]illion\b)", "0.5 "),
    (r"\ba quarter of an? (?=[mb]illion\b)", "0.25 "),
    (r"\bpounds per square inch\b", "psi"),
    (r"\bparts per million\b", "ppm"),
    (r"(?:<=|≤) ?(?=\d)", " at most "),
    (r"(?:>=|≥) ?(?=\d)", " at least "),
    (r"< ?(?=\d)", " less than "),
    (r"(?<![-=])> ?(?=\d)", " more than "),
    (rf"(?<=\b[a-z]+)-(?=(?:{_MEASURE}|point)\b)", " "),
    (r"(?<=ty|teen)[ -]second\b(?= [a-z])(?! of\b)", " seconds"),
    (r"\bone(?= (?:in|out of) )", "1"),
    (rf"\ban? (?={_MEASURE} and an? (?:half|quarter))", "one "),
]
_SHARE = regex.compile(
    r"\b(?P<top>\d{1,2}) (?:(?:[a-z]+ )?out of|in) (?:every )?(?P<all>[1-9]\d{0,3})\b(?![.,]\d)"
    rf"(?! {_MEASURE}s\b)|\b(?:a|one) (?P<all>[1-9]\d?)th(?= of\b)"
)
_ORDINALS = {"1st": "first", "2nd": "second", "3rd": "third"}


def with_amounts_in_digits(text: str, language: str | None = "en") -> str:
    """An `ordinary` text. A frequency becomes "every N hours"."""
    text = ordinary(text)
    if language != "en":
        # Elsewhere the word for one is also an article, and Chinese numerals are parts of words.
        return text if language in ("zh", "ja") else in_digits(text, language, above=1)
    for pattern, digits in _REWRITES:
        text = regex.sub(pattern, digits or _times, text, flags=regex.IGNORECASE)
    text = regex.sub(
        rf"(?i)\bone(?=[ -](?:{_MEASURE}|percent|per cent|tablet|dose|pill|and a))", "1", text
    )
    text = on_twelve_hours(in_digits(text, above=1))
    text = regex.sub(r"\b[123](?:st|nd|rd)\b", lambda word: _ORDINALS.get(word[0], word[0]), text)
    text = _SHARE.sub(_in_percent, text)
    text = regex.sub(r"\b(\d[\d,.]*(?: [mb]illion)?) (dollars|euros)\b", _with_sign, text)
    text = regex.sub(r"\b0\.(2?5) (hour|minute)\b", _smaller, text)
    text = regex.sub(rf"\b(\d+) ({_MEASURE})s? and (\d/\d)\b", r"\1 \3 \2s", text)
    often = rf"(?:(?:an?|per|each|every) (?P<per>{_PERIOD})|(?P<per>{'|'.join(_EVERY)}))"
    return regex.sub(rf"(?<![\d.-]|\d (?:to|or) )([1-9]\d?) times {often}\b", _every, text)


def on_twelve_hours(text: str) -> str:
    """15:00 and 3:00 pm are 3 pm."""
    text = regex.sub(
        r"(?<![\d:])(1[3-9]|2[0-3])(:[0-5]\d)\b(?!:)", lambda t: f"{int(t[1]) - 12}{t[2]} pm", text
    )
    return regex.sub(r"(?i)(?<=\d):00(?= ?[ap]\.?m\b)", "", text)


def _times(word: "regex.Match[str]") -> str:
    return "1 times" if word[0].lower() == "once" else "2 times"


def _in_percent(share: "regex.Match[str]") -> str:
    top, whole = int(share["top"] or 1), int(share["all"])
    return f"{100 * top / whole:.2g}%" if top < whole and not 1800 < whole < 2100 else share[0]


def _with_sign(money: "regex.Match[str]") -> str:
    return f"{'$' if money[2] == 'dollars' else '€'}{money[1]}"


def _smaller(part: "regex.Match[str]") -> str:
    return f"{15 if part[1] == '25' else 30} {'minutes' if part[2] == 'hour' else 'seconds'}"


def _every(match: "regex.Match[str]") -> str:
    period, times = _EVERY.get(match["per"], match["per"]), int(match[1])
    if times == 1:
        return f"every 1 {period.replace('night', 'day')}"
    if period == "year":
        return f"every {12 / times:.3g} months"
    return f"every {float(Fraction(_HOURS[period]) / times):.3g} hours"
