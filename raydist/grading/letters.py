"""Telling which choices a reply picks."""

from collections.abc import Sequence

import regex as re

from raydist.grading.picks import NAMING, OR, as_lists, letters_in, pick_pattern
from raydist.grading.replies import STATED, Reply, plain, without_latex
from raydist.readers.gold import LETTERS

_PLACES = "first second third fourth fifth sixth".split()
_RIGHT = "(?:correct|right|true|valid)"
_DENIED = re.compile(
    r"\W*(?:is|are|seems?|would be|can)\s*(?:not|n't|incorrect|wrong|false)\b", re.I
)
_DENYING = re.compile(
    r"\b(?:not|n't|nor|neither|another|except|all but|incorrect|wrong|eliminat\w+|exclud\w+"
    r"|discard\w*|rul\w+ out)\b[^.,;\n]{0,15}\Z",
    re.I,
)


def choices_in(question: str) -> list[str]:
    """The choices that a question's own text lists, as A, B and so on."""
    parts = re.split(r"(?:(?<=[\s?:])|^)\(?([A-Z])[.):]+ ", question)[1:]
    labels = "".join(parts[::2])
    start = labels.rfind("AB")
    if start < 0 or not LETTERS.startswith(labels[start:]):
        return []
    return [text.strip().split("\n")[0] for text in parts[1::2][start:]]


def chosen_letters(reply: Reply, choices: Sequence[str], *, several: bool) -> str:
    """The letters that a reply picks, in its order. Without `choices`, only letters are read.

    Where `several` are right, letters may run together, and choices may be listed by their text.
    """
    letters, bare = LETTERS[: len(choices) or len(LETTERS)], reply.text.strip(" .")
    if bare in choices and bare.upper() not in [*letters]:
        return LETTERS[choices.index(bare)]
    reply = reply.reading(as_lists(reply.text, choices, several=several))
    text, pick = without_latex(reply.text), pick_pattern(letters, several=several)
    if alone := re.fullmatch(rf"\W*(?:both )?{pick}\W*", text, re.IGNORECASE):
        return letters_in(alone[1])
    chosen = _stated(reply, choices, letters, several=several)
    chosen = chosen or _unstated(reply, choices, letters, several=several)
    right = rf"(?<!\w){pick}\)? (?:is|are)"
    added = rf"{right} (?:also {_RIGHT}|{_RIGHT},? (?:too|as well))|\bAlso,? {pick}(?:\.|$)"
    if chosen and (more := _affirmed(text, added)):
        return letters_in(" ".join([chosen, *more, *_affirmed(text, rf"{right} {_RIGHT}")]))
    return chosen


def _stated(reply: Reply, choices: Sequence[str], letters: str, *, several: bool) -> str:
    """The last statement that picks anything. A box may hold a formula, and not the answer."""
    pick, by_value = pick_pattern(letters, several=several, is_stated=True), ""
    for statement in reply.statements():
        said = without_latex(statement.text)
        end = r"(?=[.):\]]|\\\}|[\s$]*$)" if statement.boxed else ""
        stated = _affirmed(said, rf"^[\s$]*{NAMING}{pick}{end}")
        if stated := stated or re.findall(rf"(?i)^{pick}(?:\)|$)", said):
            return letters_in(stated[0])
        named = _named(said, choices, in_passing=not statement.boxed)
        if statement.boxed:
            by_value = by_value or named
        elif (named := _by_place(said, letters) or named) and (several or len(named) == 1):
            return by_value or named
    return by_value


def _unstated(reply: Reply, choices: Sequence[str], letters: str, *, several: bool) -> str:
    """What a reply settles on, or else the only thing that it names."""
    text, pick = without_latex(reply.text), pick_pattern(letters, several=several)
    if reply.gives_up and not re.search(STATED, text):
        return ""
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
        rf"{NAMING}{pick}|\n\W*{pick}\W*$|(?<!\w){pick}\)? "
        r"(?:(?:is|are(?: both| all)?) (?:the |my )?"
        rf"(?:correct|right|best|answer|pick|choice){ends}"
        "|ist richtig|sind richtig|です|입니다)"
        rf"|(?m:^\W*([{letters}])(?:[.)].*[:—-]|:) (?i:correct|right|true)\b)"
    )
    if picked := _affirmed(text, settled):
        # A walk through the choices may call several right, one by one.
        return letters_in(" ".join(picked) if several and len(picked[-1]) == 1 else picked[-1])
    marked = {found for pattern in patterns for found in _affirmed(text, pattern)}
    if len(marked) > 1 and (first := re.match(rf"\s*{pick}[.):]?[^\n]*\n(?!\s*\(?B[.):])", text)):
        return letters_in(first[1])  # A choice, and then remarks on the others.
    if reply.is_unfinished and len(reply.lines) > 1:
        return ""
    marked = marked or {*re.findall(rf"^\(?([{letters.lower()}])[.)] ", text.lower())}
    if picks := {*map(letters_in, marked)}:
        return picks.pop() if len(picks) == 1 else ""
    named = _named(reply.text, choices) or _by_place(text, letters)
    return named if several or len(named) == 1 else ""


def _by_place(said: str, letters: str) -> str:
    """As in "the second one" or "the last option"."""
    places = dict(zip(_PLACES, letters, strict=False))
    places |= {"last": letters[-1]} if letters != LETTERS else {}
    places |= dict(zip(("1st", "2nd", "3rd", "4th", "5th"), letters, strict=False))
    named = rf"\b({'|'.join(places)})"
    pattern = rf"(?i){named} (?:one|option|choice|answer)\b|^the {named}\W*$"
    return "".join(dict.fromkeys(places[place.lower()] for place in _affirmed(said, pattern)))


def _named(said: str, choices: Sequence[str], *, in_passing: bool = True) -> str:
    """The choices whose text it has. With an "or" between them, it picks none."""
    said = plain(without_latex(said))
    texts = dict(zip(LETTERS, (plain(without_latex(c)) for c in choices), strict=False))
    named = [letter for letter, text in texts.items() if text == said] or [
        letter
        for letter, text in texts.items()
        if in_passing and text and _affirmed(said, rf"(?<!\S)({re.escape(text)})(?!\S)")
    ]
    named.sort(key=lambda letter: said.find(texts[letter]))
    return "" if len(named) > 1 and re.search(rf"\b{OR}\b", said) else "".join(named)


def _affirmed(text: str, pattern: str) -> list[str]:
    """What `pattern` captures, but for where the reply denies it."""
    return [
        next(filter(None, match.groups()))
        for match in re.finditer(pattern, text)
        if not _DENIED.match(text, match.end())
        and not _DENYING.search(text[max(0, match.start() - 30) : match.start()])
    ]
