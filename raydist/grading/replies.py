"""Finding the parts of a reply that may hold its answer."""

import unicodedata
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import NamedTuple

import regex

from raydist.dialogue import Answer
from raydist.texts.language import language_of
from raydist.texts.numbers import ordinary

_ANSWER = (
    r"\b(?:answers?|antwort|respuesta|resposta|réponse|risposta|antwoord|ответ|відповідь|odpowiedź"
    r"|cevap|svaret|jawaban(?:nya)?|đáp án|उत्तर|जवाब|الإجابة|الجواب)\b"
    r"|答案|答え|正解|解答|答|정답|답|คำตอบ"
)
_QUALIFIED = (
    r"(?: to (?:the|this|your) (?:question|problem)| here| (?:correct|final)[ae]?| corret+a| đúng"
    r"| الصحيحة?| ?ที่ถูกต้อง)?"
)
_LINK = (
    r"(?:,? (?:then|therefore|thus),?)? (?:is|are|(?:would|should|must|will) be|ist|lautet|es|é|est"
    r"|è|är|er|là|(?<=ź )to|adalah|هي|هو|है)\b"
    r"(?: (?:therefore|thus|then|actually|clearly|simply|also)\b)?\s*:?"
    r"|\s*(?:[:=]|应该?[是为]|[是为為选は은는]|คือ)(?:\s*:)?| [-—] "
)
STATED = (
    rf"(?i:####(?= *[-$]?\d[^\n]{{0,20}}(?:\n|$))|\\(?:boxed|fbox) ?\{{|<answer>"
    rf"|(?:{_ANSWER})\"?{_QUALIFIED}(?:{_LINK})|(?m:^[# ]*(?:final )?answer\n)"
    r"|\b(?:(?:correct|right|best|my) (?:option|choice|pick)s?|final result)(?: (?:is|are)\b:?|:)"
    r"|\"(?:choice|option|letter|result)\":|\bdoğru cevap\b"
    r"|\b(?:alternativa|opción|opção) correc?ta (?:es|é)\b"
    r"|\b(?:(?:actually|wait|sorry|no),? it(?:'s| is| should be)|I meant?\b|correction:))"
)
"""What comes before a stated answer."""

_NEXT_QUESTION = regex.compile(
    r"(?:^[#\[> ]*(?i:(?:next |new )?(?:question|q|problem|exercise|user|human|instruction|frage"
    r"|pregunta|pergunta|domanda|вопрос|问题|問題|質問|问|問|질문)) ?\d* ?[:\]]"
    r"|(?<=[.\d] )(?:Question|Q):|<\|(?:im_start|endoftext|user|start_header_id)\|>|\[INST\])",
    regex.MULTILINE,
)
_SENTENCE_END = regex.compile(
    r"(?<!\b(?:St|Dr|Mr|Mrs|Mt|approx|[A-Z]\. ?[A-Z]|[A-Z](?=\. [A-Z]\.)))[.!?](?:\s|$)|[\n。।]"
)
_NO_ANSWER = regex.compile(
    r"(?i)\b(?:I (?:really |honestly )?(?:do not|don't|cannot|can't|am unable to|won't)"
    r" (?:know|have|help|answer|determine|say|tell|provide|solve|assist|recall|remember)"
    r"|I(?:'m| am) (?:not (?:sure|certain|able)|unable|unsure)|no idea"
    r"|(?:not enough|insufficient|need more) (?:information|context|details)"
    r"|(?:cannot|can't) be (?:determined|answered)|(?:hard|impossible) to (?:say|tell))"
    r"|不知道|不确定|无法|わかりません|分かりません"
)
_UNFINISHED = regex.compile(
    r"(?:[,:=+*/×({\\]|\b(?:the|an|of|to|by|is|are|and|so|we|then|that|with|for|gives?|get)|\d -)$"
)
_OPENS_A_BOX = r"(?:<\|begin_of_box\|>|<final_answer>|\[ANSWER\])"
_CLOSES_A_BOX = r"(?:<\|end_of_box\|>|</final_answer>|\[/ANSWER\])"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Hangul}]"
_LONG = 1000
_MOST = 20_000  # Characters, of which a longer reply's first and last are read.


class Statement(NamedTuple):
    """What follows a mark such as "the answer is"."""

    text: str
    """The box's content, or the rest of the sentence."""
    boxed: bool = False


class Reply:
    """An answer up to any question that it makes up, without what is only its typesetting."""

    def __init__(self, answer: Answer, question: str) -> None:
        text = regex.sub(r"\n\s*\n", "\n\n", answer.text)
        if len(text) > _MOST:
            text = f"{text[: _MOST // 2]}\n{text[-_MOST // 2 :]}"
        self.question, whole = untypeset(question), _with_plain_boxes(untypeset(text))
        self.text = _own_part(whole, self.question)
        self.bold: list[str] = [
            inner
            for match in regex.finditer(r"\*\*([^*\n]{1,60})\*\*", text)
            if (inner := untypeset(match[1])) in self.text and not inner.endswith(":")
        ]
        self.lines = [line for line in map(str.strip, self.text.splitlines()) if line]
        self.is_unfinished = self.text == whole and (answer.cut_off or _breaks_off(self.text))

    def reading(self, text: str) -> "Reply":
        """The reply with another spelling of its text."""
        other = copy(self)
        other.text = text
        return other

    def statements(self) -> Iterator[Statement]:
        """The last first."""
        for match in [*regex.finditer(STATED, self.text)][:-21:-1]:
            rest = self.text[match.end() :]
            if match[0].endswith("{"):
                inner = regex.match(r"((?:[^{}]++|\{(?1)\})*+)\}", rest[:1000])
                if inner and "\\boxed" not in inner[1]:
                    yield Statement(inner[1].strip(), boxed=True)
            elif not regex.search(
                r"(?i)\b(?:incorrect|wrong|if the) $", self.text[: match.start()]
            ):
                said = sentences(rest[:1000].lstrip("$ \n") if "\n" in rest[:5] else rest)
                if said and (first := said[0].partition("\\boxed")[0]).strip("$ "):
                    yield Statement(first)

    @property
    def gives_up(self) -> bool:
        """Whether it says that it has no answer."""
        return bool(_NO_ANSWER.search(self.text))

    @cached_property
    def language(self) -> str | None:
        return language_of(f"{self.question[:100]} {self.text}")


def _with_plain_boxes(text: str) -> str:
    """The text with `\\boxed` for a model's own tokens, and one box for several in a row."""
    text = regex.sub(
        rf"(?s){_OPENS_A_BOX}\s*(.{{0,1000}}?)\s*{_CLOSES_A_BOX}", r"\\boxed{\1}", text
    )
    text = regex.sub(r"<\|(?:(?:begin|end)_of_[a-z]+|(?:START|END)_[A-Z]+)\|>", "", text).strip()

    def joined(match: "regex.Match[str]") -> str:
        inner, gaps = match.captures("inner"), match.captures("gap")
        between = " or " if any("or" in gap for gap in gaps) else ", "
        return f"\\boxed{{{between.join(dict.fromkeys(inner))}}}"

    box = r"\\boxed\{(?P<inner>(?:[^{}]++|\{[^{}]*+\})*+)\}"
    return regex.sub(
        rf"{box}(?:(?P<gap>[$\s]*+(?:,? ?(?:and|or|&)|[,;、])?[$\s]*+){box})+", joined, text
    )


def sentences(text: str) -> list[str]:
    """Those that ask nothing."""
    text = regex.sub(r"(?<=^|[.!?\n])[^.!?\n]{12,300}+\?(?=\s|$)", " ", text)
    return [part for part in map(str.strip, _SENTENCE_END.split(text)) if part]


def untypeset(text: str) -> str:
    text = regex.sub(r"(?<=[\w)])\*\*(?=[\d(])(?![^\n]*\*\*)", "^", ordinary(text))
    text = regex.sub(
        r"\*\*|__|`|</answer>|</s>|</?(?:b|strong|em)>|<\|(?:im_end|eot_id|end)\|>|\\[,!](?=\d)|(?<!\\)\\[,!]",
        "",
        text,
    )
    text = regex.sub(r"(?<![\w*])([*_])(\w[^*_\n]{0,200})\1(?!\w)", r"\2", text)
    text = regex.sub(r"(?<!\\)\\[()\[\]]", "$", text)
    if not text.isascii():  # So that a letter or a number among Chinese words stands alone.
        text = regex.sub(rf"(?<={_UNSPACED})(?=[A-Za-z])|(?<=[A-Za-z])(?={_UNSPACED})", " ", text)
    return text.replace("{,}", ",").replace("\\$", "$").replace("’", "'").strip()


def without_latex(text: str) -> str:
    """The text with the commonest commands in plain writing, as for a number with its unit."""
    text = regex.sub(r"\\(?:text|mathrm|textbf|mathbf|mbox)\{([^{}]*)\}", r" \1", text)
    text = regex.sub(
        r"\\[dt]?frac ?\{(-?\d+)\}\{(\d+)\}|\\[dt]?frac ?(\d)(\d)", r" \1\3/\2\4", text
    )
    text = regex.sub(r"\^\{?\\circ\}?", "°", text).replace("\\%", "%")
    return regex.sub(
        r"(?<![\w)] ?)- (?=\d+/)", "-", regex.sub(r"(?:\\[ ;:]|[ ~])+", " ", text)
    ).strip()


def plain(text: str) -> str:
    """Without case, accents, articles or the punctuation around words: `C++` is still not `C`."""
    text = regex.sub(r"(?<=\p{Latin})\p{Mn}+", "", unicodedata.normalize("NFKD", text.casefold()))
    text = regex.sub(r"(?<=\d) ?- ?(?=\d)", " to ", text)
    text = regex.sub(r"(?<=\b\p{L})\. ?(?=\p{L}\b)", "", text)  # As in "J. R. R." and "p.m."
    words = regex.sub(r"(?<=\p{L})-(?=\p{L})", " ", text).split()
    words = [bare for word in words if (bare := word.strip(".,;:!?\"'“”\u2018()[]{}$。「」«»"))]
    return " ".join([word for word in words[:-1] if word not in ("a", "an", "the")] + words[-1:])


def _breaks_off(text: str) -> bool:
    """Saved answers seldom say that they were cut off. A long one that ends in its working was."""
    last = text.rpartition("\n")[2]
    in_working = len(text) > _LONG and "=" in last
    return bool(_UNFINISHED.search(last[-20:])) or (in_working and not last.endswith((".", "$")))


def _own_part(text: str, question: str) -> str:
    """A base model goes on to another question. A chat model may repeat the one that it got."""
    asked = set(plain(question).split())
    for match in _NEXT_QUESTION.finditer(text):
        before, line = text[: match.start()].strip(), text[match.end() :].lstrip().split("\n")[0]
        said = set(plain(line).split())
        is_repeat = len(said & asked) > 0.8 * len(said) and not before[-1:].isalnum()
        if not (is_repeat or before.endswith(":") or not (before or asked)):
            return before
    unlabelled = regex.match(r"(\S{1,20}(?: \S+)?)(?<!:)\n\n[^\n]+\?\n", text)
    return unlabelled[1] if unlabelled else text
