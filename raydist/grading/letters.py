"""Telling which choice a reply picks."""

import re
from collections.abc import Sequence

from raydist.grading.text import STATED, plain
from raydist.readers.gold import LETTERS

_DENIED = re.compile(r"\W*(?:is|seems|would be|can)\s*(?:not|n't|incorrect|wrong|false)\b", re.I)
_DENYING = re.compile(
    r"\b(?:not|n't|nor|neither|another|except|incorrect|wrong)\b[^.,;\n]{0,15}$", re.I
)


def chosen_letter(text: str, choices: Sequence[str]) -> str | None:
    """The letter that a reply picks, or None. Without `choices`, only letters are looked for."""
    letters = LETTERS[: len(choices) or len(LETTERS)]
    if alone := re.fullmatch(rf"\W*([{letters}])\W*", text, re.IGNORECASE):
        return alone[1].upper()
    if exact := [LETTERS[n] for n, choice in enumerate(choices) if text.strip(" .") == choice]:
        return exact[0]
    # "A patient" and "I think" choose nothing, and "A or B" chooses no one.
    letter = (
        rf"[(\"']?([{letters}])(?![\w’+#-]|'\w)(?!\)?,? (?:or|and) \(?[{letters}]\b)"
        r"(?!(?<=[AI]) (?!is\b|because\b|since\b)[a-z])"
    )
    stated = _affirmed(text, rf"{STATED}[\s$]*(?i:option |choice )?{letter}")
    stated = stated or _affirmed(text, rf"{STATED}\s*\(?([{letters.lower()}])\)?\.?\s*$")
    if stated:
        return stated[-1].upper()
    patterns = (
        rf"(?m)^\s*{letter}(?:[.,):]|\s*$| because)",
        rf"\(([{letters}])\)",
        rf"\b(?i:(?:option|choice|letter)(?: is)?|choose|pick|it is|it's|so) {letter}",
        rf"\b{letter} is (?:the )?(?:correct|right|best)",
    )
    marked = {found for pattern in patterns for found in _affirmed(text, pattern)}
    if len(marked) > 1 and (first := re.match(rf"\s*{letter}[.):]?[^\n]*\n(?!\s*\(?B[.):])", text)):
        return first[1]  # A choice, and then remarks on the others.
    candidates = marked or _named(plain(text), choices)
    return candidates.pop() if len(candidates) == 1 else None


def _named(said: str, choices: Sequence[str]) -> set[str]:
    texts = dict(zip(LETTERS, map(plain, choices), strict=False))
    return {letter for letter, text in texts.items() if text == said} or {
        letter
        for letter, text in texts.items()
        if text and _affirmed(said, rf"(?<!\S)({re.escape(text)})(?!\S)")
    }


def _affirmed(text: str, pattern: str) -> list[str]:
    """What `pattern` captures, but for where the reply denies it."""
    return [
        match[1]
        for match in re.finditer(pattern, text)
        if not _DENIED.match(text, match.end())
        and not _DENYING.search(text[max(0, match.start() - 30) : match.start()])
    ]
