"""Making a whole question, on its topics, out of what a writer returned."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from raydist.dialogue import Answer
from raydist.hashing import digest
from raydist.questions.templates import Template
from raydist.texts.scripts import script_of
from raydist.texts.words import words_in

_LABEL = (
    r"(?:(?:new|patient|clinical|exam|open) )?"
    r"(?:case(?: scenario| study)?|scenario|question|message)"
)
_OPENING = re.compile(
    r"""(?:
        (?:sure|certainly|of\ course|okay|ok|absolutely|alright)\b\s*[!.,:]
      | (?:here(?:['’]s|\ is|\ are)|below\ is)\b[^\n]{0,300}?(?::|\n|[.!](?=\s))
      | (?:conditions|topics|title):[^\n]*\n
      | [-=_]{3,}
    )\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_OWN = re.compile(r"here(?:['’]s| is| are) (?:my|our|the (?:code|error|text))\b", re.I)
_LABELS = re.compile(rf"(?:^|(?<=[.!?] )){_LABEL}(?: \d+)?(?::\s*|\s*\n)", re.I | re.M)
_ANSWER = re.compile(
    r"^(?:correct |model )?(?:answer|explanation|solution|note)s?:"
    r"|^(?:antwort|respuesta|réponse|ответ"
    r"|答案?|解答|解析|回答|答え|정답|답변|उत्तर|الإجابة|คำตอบ) ?[:：]",
    re.I | re.M,
)
_SENTENCE_END = re.compile(
    r"""(?:(?<!\bDr)(?<!\bMr)(?<!\bMs)(?<!\bMrs)(?<!\bvs)(?<!\be\.g)\.(?!\s+[a-z])|[!?])"""
    r"""["”')]?(?=\s|$)|[。！？؟।][」”）]?"""
)
_ASKS = re.compile(
    r"(?:[?？؟][」”）]?|(?:か|ください|吗|呢)。|(?:까요?|세요|시오)\.)$|^\s*请|อะไร|อย่างไร|ไหม|หรือไม่|ใด"
)
_TASK = re.compile(r"(?:describe|explain|list|outline|discuss|compare|write|name|give)\s", re.I)
_REFUSAL = re.compile(
    r"(?:I(?:['’]m| am) (?:sorry|unable)|I can(?:not|['’]t)|sorry|as an AI)", re.I
)
TOPIC_ADDED = "topic_added"
_SHORTEST_CASE = 15  # Words, for a text that neither asks anything nor names a topic.
_GENERIC = {"and", "the", "due", "for", "not", "with", "from", "other", "disea", "disor", "condi"}


@dataclass(frozen=True)
class Draft:
    """One attempt of a writer's, cleaned, with what it cost."""

    text: str | None
    """None if it must be written again."""
    faults: Sequence[str] = ()
    fingerprint: str = ""
    """Equal for drafts in which the writer wrote the same words."""
    raw: str = ""
    prompt_tokens: int = 0
    tokens: int = 0
    version: str = ""
    dropped: Sequence[str] = ()
    reasoning_tokens: int = 0


def clean(reply: Answer, names: Sequence[str], template: Template) -> Draft:
    def draft(text: str | None, faults: Sequence[str], fingerprint: str = "") -> Draft:
        usage = reply.prompt_tokens, reply.tokens, reply.version, reply.dropped
        return Draft(text, faults, fingerprint, reply.text, *usage, reply.reasoning_tokens)

    if reply.unanswered:
        return draft(None, [reply.unanswered])
    if _echoes_instructions(reply.text, template):
        return draft(None, ["template"])
    text, had_preamble = _without_preamble(reply.text, keep_markup=template.whole)
    if _REFUSAL.match(text):
        return draft(None, ["refused"])
    faults = ["preamble"] if had_preamble else []
    case, question = _whole(text, reply.cut_off) if template.whole else _split(text, reply.cut_off)
    own = f"{case} {question}"
    if any(_copies(own, example) for example in template.examples):
        return draft(None, ["template"])
    # In a translation, a topic's name can't be looked for.
    missing = [n for n in names if script_of(own) in (None, script_of(n)) and not _mentions(own, n)]
    shortest = 3 if question or len(missing) < len(names) else _SHORTEST_CASE
    if len(words_in(own)) < shortest:
        return draft(None, ["no_question"])
    if not question and template.closing:
        faults.append("question_added")
    if missing and template.mention:
        faults.append(TOPIC_ADDED)
        case += " " + template.mention.format(topics="; ".join(missing))
    space = "" if question and case.endswith(("。", "！")) else " "
    return draft(
        f"{case}{space}{question or template.closing}".strip(), faults, digest(words_in(own))
    )


def _without_preamble(text: str, *, keep_markup: bool) -> tuple[str, bool]:
    """The text without the writer's opening remarks, and whether it had any.

    With `keep_markup`, which is for code, `**`, `#` and "Here is my code:" all stay.
    """
    markup = r"\*\*(?=[\w ]+:\*\*)|(?<=:)\*\*" if keep_markup else r"\*\*|^#+ "
    text, found = re.sub(markup, "", text, flags=re.MULTILINE).strip(), False
    while (match := _OPENING.match(text)) and not (keep_markup and _OWN.match(text)):
        text, found = text[match.end() :], True
    text = _LABELS.sub("", text).strip()
    if re.match(r'["“][^"”]*["”]?\s*(\n|$)', text):
        text = re.sub(r'["“”]', "", text, count=2)
    return text, found


def _whole(text: str, cut_off: bool) -> tuple[str, str]:
    """As `_split`, where all is the question but an answer or an unfinished end."""
    before, *answer = _ANSWER.split(text)
    if cut_off and not answer:
        return _split(text, cut_off)
    return "", before.strip()


def _split(text: str, cut_off: bool) -> tuple[str, str]:
    """The case, in whole sentences, and the question that follows it, if there is one."""
    text = _ANSWER.split(text)[0].strip()
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    if cut_off and not ends and (clauses := re.match(r"(.{60,}\w)(?:,| with| who) ", text)):
        return f"{clauses[1]}.", ""
    if not cut_off and ends[-1:] != [len(text)]:
        ends.append(len(text))
    parts = [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    asking = [bool(_ASKS.search(part) or _TASK.match(part.strip())) for part in parts]
    first = last = asking.index(True) if any(asking) else len(parts)
    while last < len(parts) and asking[last] and (last == first or "\n\n" not in parts[last]):
        last += 1
    case, question = "".join(parts[:first]).strip(), "".join(parts[first:last]).strip()
    # Its options would follow it, and whatever follows the question is dropped.
    return case, "" if "of the following" in question.lower() else question


def _mentions(text: str, name: str) -> bool:
    """Whether the text names a topic. Writers rephrase, so a third of its stems is enough."""

    def stems(source: str) -> set[str]:
        return {re.sub("[ao]e", "e", word)[:5] for word in words_in(source) if len(word) > 2}

    wanted = stems(name) - _GENERIC
    if name.casefold() in text.casefold():
        return True
    return bool(wanted) and 3 * len(wanted & stems(text)) >= min(len(wanted), 6)


def _echoes_instructions(text: str, template: Template) -> bool:
    written = " ".join(words_in(text))
    lines = [words_in(line) for line in re.split(r"[.\n]|\{\w+\}", template.prompt)]
    return "{topics}" in text or any(len(w) > 5 and " ".join(w) in written for w in lines)


def _copies(text: str, example: str) -> bool:
    """Whether nearly all of the example's case is there, and not just its form."""
    case = words_in(re.split("\n(?:Case|Message):", example)[-1])
    blocks = SequenceMatcher(None, case, words_in(text), autojunk=False).get_matching_blocks()
    return bool(case) and sum(block.size for block in blocks) >= 0.87 * len(case)
