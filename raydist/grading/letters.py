"""Telling which choice a reply picks."""

from collections.abc import Sequence

import regex as re

from raydist.grading.replies import STATED, Reply, plain, without_latex
from raydist.readers.gold import LETTERS

_PLACES = "first second third fourth fifth sixth".split()
_NAMING = r"(?i:(?:the|la|le|die|a) )?(?i:(?:option|choice|letter|opci[oó]n|opção|letra|选项|ข้อ) )?"
_DENIED = re.compile(r"\W*(?:is|seems|would be|can)\s*(?:not|n't|incorrect|wrong|false)\b", re.I)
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


def chosen_letter(reply: Reply, choices: Sequence[str]) -> str | None:
    """The letter that a reply picks, or None. Without `choices`, only letters are looked for."""
    letters, text = LETTERS[: len(choices) or len(LETTERS)], without_latex(reply.text)
    if alone := re.fullmatch(rf"\W*([{letters}])\W*", text, re.IGNORECASE):
        return alone[1].upper()
    if exact := [
        LETTERS[n] for n, choice in enumerate(choices) if reply.text.strip(" .") == choice
    ]:
        return exact[0]
    # "A patient" and "I think" choose nothing, and "A or B" chooses no one.
    letter = (
        rf"(?:[(\[\"'「] ?)?([{letters}])(?![\w+#-]|'\w)(?!\)?(?:,? (?:or|and) |/)\(?[{letters}]\b)"
        rf"(?!, ?[{letters}](?:[.,]|$))(?<!\b[{letters}], ?.)"
        r"(?!(?<=[AI]) (?!is\b|because\b|since\b)[a-z])"
    )
    for statement in reply.statements():
        said = without_latex(statement.text)
        stated = _affirmed(said, rf"^[\s$]*{_NAMING}{letter}")
        stated = stated or re.findall(rf"^\(?([{letters.lower()}])(?:\)|$)", said)
        if len(named := set(stated) or _by_place(said, letters) or _named(said, choices)) == 1:
            return named.pop().upper()
    if reply.gives_up and not re.search(STATED, text):
        return None
    patterns = (
        rf"(?m)^\s*{letter}(?:[.,):\]]|\s*$| because| [-—] )",
        rf"[(\[]([{letters}])[)\]]",
        rf"\b(?i:(?:option|choice|letter)(?: is)?|it is|it's|be) {letter}",
    )
    # After an opening choice, "A is right only for France" is a remark.
    opens = re.match(rf"\s*{letter}(?:[.):]|\s*\n)(?!(?s:.*)^\(?[A-Z][.):] )", text, re.MULTILINE)
    ends = r"(?! (?!answer|choice|option|one|because|since|here)[a-z])" if opens else ""
    settled = (
        rf"(?:\b(?i:choose|pick|select|go(?:ing)? with|say|so,?|therefore,?|leaves|leaving)|选择?) "
        rf"{_NAMING}{letter}|\n\W*([{letters}])\W*$|(?<!\w){letter}\)? "
        rf"(?:is (?:the |my )?(?:correct|right|best|answer|pick|choice){ends}"
        "|ist richtig|です|입니다)"
        rf"|(?m:^\W*([{letters}])[.)].*[:—-] (?i:correct|right)\b)"
    )
    if picked := _affirmed(text, settled):
        return picked[-1]
    marked = {found for pattern in patterns for found in _affirmed(text, pattern)}
    if len(marked) > 1 and (first := re.match(rf"\s*{letter}[.):]?[^\n]*\n(?!\s*\(?B[.):])", text)):
        return first[1]  # A choice, and then remarks on the others.
    if reply.is_unfinished and len(reply.lines) > 1:
        return None
    marked = marked or {*re.findall(rf"^\(?([{letters.lower()}])[.)] ", text.lower())}
    candidates = marked or _named(reply.text, choices) or _by_place(text, letters)
    return candidates.pop().upper() if len(candidates) == 1 else None


def _by_place(said: str, letters: str) -> set[str]:
    """As in "the second one" or "the last option"."""
    places = dict(zip(_PLACES, letters, strict=False))
    places |= {"last": letters[-1]} if letters != LETTERS else {}
    places |= dict(zip(("1st", "2nd", "3rd", "4th", "5th"), letters, strict=False))
    named = rf"\b({'|'.join(places)})"
    pattern = rf"(?i){named} (?:one|option|choice|answer)\b|^the {named}\W*$"
    return {places[place.lower()] for place in _affirmed(said, pattern)}


def _named(said: str, choices: Sequence[str]) -> set[str]:
    said = plain(without_latex(said))
    texts = dict(zip(LETTERS, (plain(without_latex(c)) for c in choices), strict=False))
    return {letter for letter, text in texts.items() if text == said} or {
        letter
        for letter, text in texts.items()
        if text and _affirmed(said, rf"(?<!\S)({re.escape(text)})(?!\S)")
    }


def _affirmed(text: str, pattern: str) -> list[str]:
    """What `pattern` captures, but for where the reply denies it."""
    return [
        next(filter(None, match.groups()))
        for match in re.finditer(pattern, text)
        if not _DENIED.match(text, match.end())
        and not _DENYING.search(text[max(0, match.start() - 30) : match.start()])
    ]
