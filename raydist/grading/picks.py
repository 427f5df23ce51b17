"""How a reply spells one choice's letter, or a list of them."""

from collections.abc import Mapping, Sequence

import regex as re

from raydist.grading.replies import STATED
from raydist.readers.gold import LETTERS

NAMING = (
    r"(?i:(?:the|la|le|die|a|both) )?"
    r"(?i:(?:options?|choices?|letters?|opci[oó]n|opção|letra|选项|ข้อ) )?"
)
_AND = (
    r"(?i:and(?: also)?|as well as|(?:along |together )?with|plus|also|then|und|et|y|e|en|och"
    r"|ve|dan|và|и|और|و|以及|[和与及と및와과]|และ)"
)
OR = (
    r"(?i:(?:(?:or|and|but) )?(?:maybe|perhaps|possibly|probably)(?: also)?|(?:and/)?or|oder|ou|o"
    r"|или|或者?|または)"
)
_BULLET = r"(?:[-*•] |\d[.)] )?"
_FENCED = r"\x01[^\x02]*\x02"
_ENDS = rf"(?= ?[,;&、]| {_AND} | {OR} |\.?$|\.?\n|\}})"
_DENIAL = r"\b(?:not|incorrect|wrong|false)\b|n't|[✗✘❌]"


def pick_pattern(letters: str, *, several: bool, is_stated: bool = False) -> str:
    """The pattern for one letter or a list of them, as its only group.

    "A patient" and "I think" pick nothing, and "A or B" picks no one. In "B, and C is a trap" the
    list ends at B, as it does in "B, C and D are wrong" once that `is_stated` as the answer.
    """
    alone = rf"[{letters}](?![\w+#-]|'\w)(?!(?<=[AI]) (?!(?:is|are|because|since|{_AND})\b)[a-z])"
    opening = r"""[(\["'「$]*"""
    signs = ",;&+|、>→" + "/" * several
    gap = rf"""[)\]"'」$]*(?:(?: ?(?:[{signs}]|->|\\&) ?| )(?:\(?{_AND} )?){NAMING}{opening}"""
    remark = r"[)\]]? (?:is|was|would|could|does|can|has|may)\b"
    remark += r"(?! (?:also )?(?:correct|right|true))"
    if is_stated:
        remark += rf"|(?:{gap}{alone}){{1,9}} (?:are|were) ?(?:all |both )?(?:{_DENIAL})"
    listed = rf"(?>{alone}(?:{gap}{alone}(?!{remark})){{0,25}})"
    listed += rf"|(?>[{letters}](?:\+[{letters}]){{1,25}})\b"
    listed += rf"|[{letters}]{{2,{len(letters)}}}\b" if several else ""
    hedge = rf"\)?(?:,? \(?{OR} | ?/ ?){NAMING}\(?[{letters}]\b"
    return rf"""(?:(?:[(\["'「]|\\\{{) ?){{0,2}}(?<!\b[A-Z]\)?,? {OR} \(?)({listed})(?!{hedge})"""


def letters_in(listed: str) -> str:
    """Those in what `pick_pattern` has captured, in their order, and each once."""
    words = re.findall(r"[A-Za-z]+", listed)
    capitals = "".join(word for word in words if word.isupper() and word != "AND")
    return "".join(dict.fromkeys(capitals or (word.upper() for word in words if len(word) == 1)))


def as_lists(text: str, choices: Sequence[str], *, several: bool) -> str:
    """The reply with "B, C" for "B) neon, C) argon", also where it has a line for each."""
    texts = dict(zip(LETTERS, choices, strict=False))
    text = _with_choices_fenced(text.translate({1: None, 2: None}), texts)
    if several or re.search(STATED, text):
        # Lines that each give a choice and praise it. A walk through all choices is no answer.
        line = rf"{_BULLET}{_FENCED}(?![^\n]*(?i:{_DENIAL}))[^\n]*"
        lead = rf"(?:{STATED})\s*|:\s*\n|\A" if several else rf"(?:{STATED})\s*(?<=\n)"
        lines = rf"({lead})({line}(?:\n\n?{line}){{1,25}}+)(?!\n\n?{_BULLET}\x01?\(?[A-Z][.):])"
        text = re.sub(lines, lambda match: _in_one_line(match, most=len(choices) - 1), text)
    text = re.sub(rf"\x01\(?([A-Z])[^\x02]*\x02{_ENDS}", r"\1", text).translate({1: None, 2: None})
    # As in "B and argon".
    for joint in reversed([*re.finditer(rf"\b[A-Z],? (?:{_AND}|{OR}|&) ", text)][:100]):
        for letter, choice in texts.items():
            end = joint.end() + len(choice)
            if (
                len(choice) > 2
                and _has_at(text, joint.end(), choice)
                and re.match(_ENDS, text, pos=end)
            ):
                text = f"{text[: joint.end()]}{letter}{text[end:]}"
    lines = rf"(?m)((?:{STATED}) *|^)({_BULLET}[A-Z]\.? *(?:\n{_BULLET}[A-Z]\.? *$){{1,25}})"
    return re.sub(lines, _in_one_line, text)


def _with_choices_fenced(text: str, texts: Mapping[str, str]) -> str:
    """The text with each letter and its own choice as `_FENCED`.

    The patterns then hold no choice's text. Compiling them for each question would be slow.
    """
    parts, done = [], 0
    for label in re.finditer(r"(?<!\w)\(?([A-Z])(?:[.):]|(?= \()| -) ?(\(?)", text):
        choice = texts.get(label[1])
        starts = (at for at in label.span(2) if choice and _has_at(text, at, choice))
        if choice and label.start() >= done and (start := next(starts, None)):
            end = start + len(choice) + text.startswith(")", start + len(choice))
            parts += [text[done : label.start()], f"\x01{text[label.start() : end]}\x02"]
            done = end
    return "".join([*parts, text[done:]])


def _has_at(text: str, at: int, choice: str) -> bool:
    return text[at : at + len(choice)].casefold() == choice.casefold()


def _in_one_line(match: "re.Match[str]", most: int = len(LETTERS)) -> str:
    letters = re.findall(rf"(?m)^{_BULLET}\x01?\(?([A-Z])", match[2])
    return f"{match[1]}{', '.join(letters)}" if len(letters) <= most else str(match[0])
