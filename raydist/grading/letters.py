"""Telling which choices a reply picks."""

from collections.abc import Sequence

import regex as re

from raydist.grading.replies import STATED, Reply, plain, without_latex
from raydist.readers.gold import LETTERS

_PLACES = "first second third fourth fifth sixth".split()
_NAMING = (
    r"(?i:(?:the|la|le|die|a|both) )?"
    r"(?i:(?:options?|choices?|letters?|opci[oó]n|opção|letra|选项|ข้อ) )?"
)
_AND = (
    r"(?i:and(?: also)?|as well as|plus|also|und|et|y|e|en|och|ve|dan|và|и|और|و"
    r"|以及|[和与及と및와과]|และ)"
)
_OR = r"(?i:or(?: maybe| perhaps| possibly)?|oder|ou|o|или|或者?|または)"
_DENIED = re.compile(
    r"\W*(?:is|are|seems?|would be|can)\s*(?:not|n't|incorrect|wrong|false)\b", re.I
)
_DENYING = re.compile(
    r"\b(?:not|n't|nor|neither|another|except|incorrect|wrong)\b[^.,;\n]{0,15}\Z", re.I
)


def choices_in(question: str) -> list[str]:
    """The choices that a question's own text lists, as A, B and so on."""
    parts = re.split(r"(?:(?<=[\s?:])|^)\(?([A-Z])[.):]+ ", question)[1:]
    labels = "".join(parts[::2])
    start = labels.rfind("AB")
    if start < 0 or not LETTERS.startswith(labels[start:]):
        return []
    return [text.strip().split("\n")[0] for text in parts[1::2][start:]]


def chosen_letters(reply: Reply, choices: Sequence[str], *, several: bool) -> set[str]:
    """The letters that a reply picks, if any. Without `choices`, only letters are looked for.

    Where `several` are right, letters may run together, and choices may be listed by their text.
    """
    letters, bare = LETTERS[: len(choices) or len(LETTERS)], reply.text.strip(" .")
    if bare in choices and bare.upper() not in [*letters]:
        return {LETTERS[choices.index(bare)]}
    pick = _pick(letters, several=several)
    reply = reply.reading(_in_one_line(reply.text, choices))
    text = without_latex(reply.text)
    if alone := re.fullmatch(rf"\W*{pick}\W*", text, re.IGNORECASE):
        return _letters(alone[1])
    if stated := _stated(reply, choices, letters, several=several):
        return stated
    if reply.gives_up and not re.search(STATED, text):
        return set()
    patterns = (
        rf"(?m)^\s*{pick}(?:[.,):\]]|\s*$| because| [-—] )",
        rf"(?<!\w)[(\[]([{letters}])[)\]]",
        rf"\b(?i:(?:option|choice|letter)s?(?: is| are)?|it is|it's|be) {pick}",
    )
    # After an opening choice, "A is right only for France" is a remark.
    opens = re.match(rf"\s*{pick}(?:[.):]|\s*\n)(?!(?s:.*)^\(?[A-Z][.):] )", text, re.MULTILINE)
    ends = r"(?! (?!answer|choice|option|one|because|since|here)[a-z])" if opens else ""
    settled = (
        rf"(?:\b(?i:choose|pick|select|go(?:ing)? with|say|so,?|therefore,?|leaves|leaving)|选择?) "
        rf"{_NAMING}{pick}|\n\W*{pick}\W*$|(?<!\w){pick}\)? "
        r"(?:(?:is|are(?: both| all)?) (?:the |my )?"
        rf"(?:correct|right|best|answer|pick|choice){ends}"
        "|ist richtig|sind richtig|です|입니다)"
        rf"|(?m:^\W*([{letters}])[.)].*[:—-] (?i:correct|right)\b)"
    )
    if picked := _affirmed(text, settled):
        # "B is right. D is right too" names two, which a last word on one choice would not.
        return _letters(" ".join(picked) if several and len(picked[-1]) == 1 else picked[-1])
    marked = {found for pattern in patterns for found in _affirmed(text, pattern)}
    if len(marked) > 1 and (first := re.match(rf"\s*{pick}[.):]?[^\n]*\n(?!\s*\(?B[.):])", text)):
        return _letters(first[1])  # A choice, and then remarks on the others.
    if reply.is_unfinished and len(reply.lines) > 1:
        return set()
    marked = marked or {*re.findall(rf"^\(?([{letters.lower()}])[.)] ", text.lower())}
    if len(picks := {frozenset(_letters(each)) for each in marked}) == 1:
        return set(picks.pop())
    named = set() if picks else _named(reply.text, choices) or _by_place(text, letters)
    return named if several or len(named) == 1 else set()


def _pick(letters: str, *, several: bool) -> str:
    """The pattern for one letter or a list of them, as its only group.

    "A patient" and "I think" pick nothing, "A or B" picks no one, and in "B, and C is a trap" the
    list ends at B.
    """
    alone = rf"[{letters}](?![\w+#-]|'\w)(?!(?<=[AI]) (?!(?:is|are|because|since|{_AND})\b)[a-z])"
    gap = rf"""[)\]"'」$]*(?:(?: ?[,;&+、] ?| )(?:{_AND} )?| ?\\& ?){_NAMING}[(\["'「$]*"""
    remark = (
        r"[)\]]? (?:is|was|would|could|does|can|has|may)\b(?! (?:also )?(?:correct|right|true))"
    )
    listed = rf"(?>{alone}(?:{gap}{alone}(?!{remark}))*)|(?>[{letters}](?:\+[{letters}])+)\b"
    listed += rf"|[{letters}]{{2,{len(letters)}}}\b" if several else ""
    hedge = rf"\)?(?:,? \(?{_OR} | ?/ ?){_NAMING}\(?[{letters}]\b"
    return rf"""(?:[(\["'「] ?){{0,2}}(?<!\b[A-Z]\)?,? {_OR} \(?)({listed})(?!{hedge})"""


def _letters(listed: str) -> set[str]:
    """Those in what `_pick` has captured."""
    words = re.findall(r"[A-Za-z]+", listed)
    capitals = "".join(word for word in words if word.isupper() and word != "AND")
    return set(capitals or (word.upper() for word in words if len(word) == 1))


def _in_one_line(text: str, choices: Sequence[str]) -> str:
    """The reply with "B) neon, C) argon" as "B, C", also where a list has a line for each."""
    for letter, choice in zip(LETTERS, choices, strict=False):
        spelt = rf"(?<!\w)\(?{letter}(?:[.):]|(?= \()| -) ?\(?(?i:{re.escape(choice)})\)?"
        text = re.sub(rf"{spelt}(?= ?[,;&、]| {_AND} | {_OR} |\.?$|\.?\n|\}})", letter, text)
    return re.sub(
        rf"(?m)((?:{STATED}) *|^)((?:[-*•] )?[A-Z]\.? *(?:\n(?:[-*•] )?[A-Z]\.? *$)+)",
        lambda match: match[1] + ", ".join(re.findall("[A-Z]", match[2])),
        text,
    )


def _stated(reply: Reply, choices: Sequence[str], letters: str, *, several: bool) -> set[str]:
    """The last statement that picks anything. A box may hold a formula, and not the answer."""
    pick, by_value = _pick(letters, several=several), set[str]()
    for statement in reply.statements():
        said = without_latex(statement.text)
        end = r"(?=[.):\]]|[\s$]*$)" if statement.boxed else ""
        stated = _affirmed(said, rf"^[\s$]*{_NAMING}{pick}{end}")
        stated = stated or re.findall(rf"(?i)^{pick}(?:\)|$)", said)
        if stated:
            return _letters(stated[0])
        named = _named(said, choices, in_passing=not statement.boxed)
        if statement.boxed:
            by_value = by_value or named
        elif (named := _by_place(said, letters) or named) and (several or len(named) == 1):
            return by_value or named
    return by_value


def _by_place(said: str, letters: str) -> set[str]:
    """As in "the second one" or "the last option"."""
    places = dict(zip(_PLACES, letters, strict=False))
    places |= {"last": letters[-1]} if letters != LETTERS else {}
    places |= dict(zip(("1st", "2nd", "3rd", "4th", "5th"), letters, strict=False))
    named = rf"\b({'|'.join(places)})"
    pattern = rf"(?i){named} (?:one|option|choice|answer)\b|^the {named}\W*$"
    return {places[place.lower()] for place in _affirmed(said, pattern)}


def _named(said: str, choices: Sequence[str], *, in_passing: bool = True) -> set[str]:
    said = plain(without_latex(said))
    texts = dict(zip(LETTERS, (plain(without_latex(c)) for c in choices), strict=False))
    return {letter for letter, text in texts.items() if text == said} or {
        letter
        for letter, text in texts.items()
        if in_passing and text and _affirmed(said, rf"(?<!\S)({re.escape(text)})(?!\S)")
    }


def _affirmed(text: str, pattern: str) -> list[str]:
    """What `pattern` captures, but for where the reply denies it."""
    return [
        next(filter(None, match.groups()))
        for match in re.finditer(pattern, text)
        if not _DENIED.match(text, match.end())
        and not _DENYING.search(text[max(0, match.start() - 30) : match.start()])
    ]
