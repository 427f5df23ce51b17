"""Marking an answer whose gold is yes or no, a name or a phrase."""

from calendar import month_name
from collections.abc import Iterator

import regex

from raydist.grading.replies import STATED, Reply, plain, sentences, without_latex
from raydist.texts.idioms import on_twelve_hours
from raydist.texts.words import EMOJI

_YES = """yes yep yeah true ja oui sí si sì sim tak evet да так wahr vrai verdadero
是 是的 对 はい 네 예 نعم हाँ हां ใช่"""
_NO = """no nope false nein non não nee nie hayır нет ні falsch faux falso
否 不是 不 いいえ 아니요 아니오 لا नहीं ไม่ใช่"""
_SIDES = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_SIDE = rf"(?P<side>{'|'.join(sorted(_SIDES, key=len, reverse=True))})"
_ALONE = rf"{_SIDE}(?=[\]\"'$}})]*(?: ?[-—.,:;!(。、]|\s*$|\n| (?:because|since|it|but|as)\b))"
_COPULA = (
    r"\b(?:is|was|are|were|be|it's|that's|called|named|by|ist|war|es|est|é|è)\b:?|[是为は]|[:—]| - "
)
_KINDS = frozenset("and mount mt lake river ocean sea desert dr sir".split())
_LIST = regex.compile(r"[^,]+(?:, [^, ]+){2,}")
_REMARK = regex.compile(
    r"(?i)sure|of course|(?:I )?hope th|let me know|(?:confidence|source|note|reason\w*):"
    r"|(?:many|some|most)(?: people)? (?:think|believe|assume)"
)
_SHORT = 6  # Words.


def side_of(gold: str) -> bool | None:
    """True for a gold that says yes, False for one that says no, and None for any other."""
    word = without_latex(gold).strip(".[] ")
    return None if word in ("Si", "Tak") else _SIDES.get(word.casefold())


def mark_side(gold: bool, reply: Reply) -> bool | None:
    """By its last word on the matter: "No prime divides it" is none."""
    text = regex.sub(r"(?i)\bnot true\b", "false", without_latex(reply.text))
    text = regex.sub(
        rf"(?i)\W{{0,2}}{_SIDE}\W{{0,2}}(?: or | and |/)\W{{0,2}}{_SIDE}\b", " …", text
    )
    forms = [
        rf"(?:{STATED})[\s\[\"'$(]*{_ALONE}|\[{_SIDE}\]",
        rf"(?m)^\W*{_SIDE}\W*$|(?:^\W*|[.!?] |\b(?:so|thus|therefore|actually|wait),? ){_ALONE}",
        rf"(?:[,:;—-] |\b(?:but|say|is) )[\"'(]?{_ALONE}",
    ]
    for form in forms[: 1 if reply.gives_up else None]:
        if found := [*regex.finditer(form, text, regex.IGNORECASE)]:
            return _SIDES.get(found[-1]["side"].casefold()) == gold
    return None


def mark_words(gold: str, reply: Reply) -> bool | None:
    """Right where the gold is all of a part that gives an answer, as "York" is not "New York".

    A reply that has the gold only in passing is neither right nor wrong.
    """
    if not (wanted := plain(gold := without_latex(gold))):
        return gold == reply.text
    if plain(without_latex(reply.text)) == wanted:
        return True
    gold_key = _key(gold)
    for text in _candidates(reply):
        text = without_latex(text if EMOJI.search(gold) else EMOJI.sub("", text))
        if regex.search(r"(?i)\b(?:or|either)\b", text) and " or " not in f" {wanted} ":
            return None
        keys, said = [*map(_key, _parts(text))], plain(text)
        if gold_key in keys:
            return None if _LIST.fullmatch(text) and gold_key != keys[0] else True
        if regex.match(r"(?i)who\b", reply.question) and any(_is_named(gold_key, k) for k in keys):
            return True
        if wanted[-1].isdigit() and regex.fullmatch(rf"{regex.escape(wanted)} [a-z/]+", said):
            return True  # A range with its unit.
        if regex.search(rf"\b(?:not|n't|never) {regex.escape(wanted)}\b", said):
            return False
        if said and len(said.split()) <= len(wanted.split()) + 1:
            return False
        if regex.search(rf"(?<![\p{{Latin}}\d]){regex.escape(wanted)}(?![\p{{Latin}}\d])", said):
            return None
        if said and (len(said.split()) <= _SHORT or regex.search(_COPULA, text)):
            is_elsewhere = wanted in plain(reply.text) and not any(reply.statements())
            return None if is_elsewhere else False
    return None


def _key(text: str) -> list[str]:
    """A date may be in any order, and the Pacific Ocean is the Pacific."""
    text = regex.sub(
        r"\b(\d{4})-(0[1-9]|1[012])-(\d\d)\b",
        lambda date: f"{int(date[3])} {month_name[int(date[2])]} {date[1]}",
        on_twelve_hours(text),
    )
    words = regex.sub(r"(?<=\d)(?:st|nd|rd|th)(?: of)?\b", "", plain(text)).split()
    words = [word for word in words if word not in _KINDS] or words
    return sorted(words) if any(regex.fullmatch(r"\d{4}", w) for w in words[2:3]) else words


def _is_named(gold: list[str], key: list[str]) -> bool:
    """Whether one is a surname, and the other a name that ends in it."""
    short, long = sorted((gold, key), key=len)
    return len(long) <= 3 and long[-1:] == short and not {"not", "never"} & {*long}


def _candidates(reply: Reply) -> Iterator[str]:
    """The texts that may hold the answer, the likeliest first."""
    yield from (statement.text for statement in reply.statements())
    if reply.gives_up or not (said := sentences(reply.text)):
        return
    texts, last = [], reply.lines[-1]
    is_short = len(last.split()) <= _SHORT and last[-1] not in ":!?"
    if len(reply.lines) > 1 and is_short and not reply.is_unfinished:
        texts.append(last)
    if not any(sum(text in sentence for text in reply.bold) > 1 for sentence in said):
        texts += reply.bold[:1]
    if len(said) > 1 or not reply.is_unfinished:
        texts += [said[0], said[-1]]
    yield from (text for text in texts if not _REMARK.match(text))


def _parts(text: str) -> Iterator[str]:
    """The text, its first clause, and either side of an "is" in that."""
    yield text
    for clause in (text, regex.split(r"[,;] | \(| [-—] |、", text)[0]):
        yield clause
        sides = regex.split(rf"(?i){_COPULA}", clause)
        is_other = len(sides) > 1 and (sides[1].startswith(" not ") or ", but " in text)
        for side in sides[is_other:]:  # As in "Sydney is larger, but it is Canberra".
            yield regex.sub(r"(?:です|입니다)\W*$", "", side)
            yield regex.split(r"[,;] | \(| (?:in|which|who|because|on|at) ", side)[0]
