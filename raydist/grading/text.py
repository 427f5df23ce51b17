"""Replies and gold answers, without what is only their typesetting."""

import re
import unicodedata

STATED = (
    r"(?i:####(?=\s*[-$\d])|\\boxed\{|<answer>"
    r"|\banswer\b\"?(?: to (?:the|this|your) question)?"
    r"(?:\s+(?:is|would be|should be)\s*:?|\s*[:=]))"
)
"""What comes before a stated answer."""


def untypeset(text: str) -> str:
    text = re.sub(r"\\(?:text|mathrm|textbf)\{([^{}]*)\}", r"\1", text)
    text = re.sub(r"\\d?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", text)
    text = re.sub(r"\*\*|`|\\[()\[\]!,]|</answer>", "", text)
    text = re.sub(r"(?<![\w*])\*(\w[^*\n]*)\*(?!\w)", r"\1", text)
    return text.replace("{,}", ",").replace("\\$", "$").replace("−", "-").strip()


def plain(text: str) -> str:
    """Without case, articles or the punctuation around words: `C++` is still not `C`."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    words = [bare for word in words if (bare := word.strip(".,;:!?\"'“”\u2018’(){}$"))]
    return " ".join([word for word in words if word not in ("a", "an", "the")] or words)
