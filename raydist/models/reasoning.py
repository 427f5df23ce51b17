"""Where a model's reasoning ends and its answer begins, in each family's spelling."""

import re

_BLOCKS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "[THINK]": "[/THINK]",
    "<|channel>": "<channel|>",
    "<seed:think>": "</seed:think>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<mm:think>": "</mm:think>",
    "◁think▷": "◁/think▷",
    "<reasoning>": "</reasoning>",
    "<thought>": "</thought>",
}
_ALSO_IN_XML = ("<reasoning>", "<thought>")
_CHANNEL = "<|channel|>"
_HARMONY = (_CHANNEL, "<|start|>", "<|message|>", "<|end|>", "<|constrain|>")
_OPENINGS = (*_BLOCKS, _CHANNEL)
_FIRST_HEADER = re.compile(r"(?:<\|start\|>\s*assistant)?\s*(?:to=\S+?\s*)?<\|channel\|>")
_MESSAGE = re.compile(r"<\|message\|>(.*?)(?:<\|(?:end|return|call)\|>|\Z)", re.DOTALL)
# A server that drops the special tokens runs the names of the role and the channel into the text.
_BARE_ANALYSIS = re.compile(
    r"analysis(?:The|We|User|Need|I|Let|This|They|Question|Okay|First|So|Hmm)[ ',:]"
)
_BARE_END = re.compile(r"assistant(?:final|commentary)")


def markers(vocabulary: set[str]) -> set[str]:
    """The tokens that mark reasoning, which must survive decoding even where they are special."""
    harmony = _HARMONY if _CHANNEL in vocabulary else ()  # Others have an <|end|> too.
    return vocabulary & {*_BLOCKS, *_BLOCKS.values(), *harmony}


def left_open(prompt: str) -> str:
    """The tag with which a chat template has begun the reasoning, if it has."""
    return next((tag for tag in _BLOCKS if prompt.rstrip().endswith(tag)), "")


def has_begun(text: str) -> bool:
    return text.lstrip().startswith(_OPENINGS)


def may_begin(text: str) -> bool:
    """Whether a reply that starts so can turn out to be reasoning."""
    return has_begun(text) or any(tag.startswith(text.lstrip()) for tag in _OPENINGS)


def after_reasoning(text: str) -> str | None:
    """What a reply says once it has done thinking. None if it never has."""
    if _FIRST_HEADER.match(text := text.strip()):
        return _from_channels(text)
    ends = [*_BARE_END.finditer(text)] if text.startswith(("analysis", "assistantfinal")) else []
    if ends:
        return text[ends[-1].end() :].strip()
    if _BARE_ANALYSIS.match(text):
        return None
    for opening, closing in _BLOCKS.items():
        if not (closing[0] in text or text.startswith(opening)):
            continue
        if opening in _ALSO_IN_XML and not text.startswith(opening):
            continue
        # A chat template may open the block in the prompt, which leaves only the closing tag.
        text = text.rpartition(closing)[2].strip()
        if text.startswith(opening):
            return None
    return text


def _from_channels(text: str) -> str | None:
    """gpt-oss's messages, other than those of `analysis`. A call keeps the name of its tool."""
    said, end = [], 0
    for message in _MESSAGE.finditer(text):
        header, end = text[end : message.start()], message.end()
        if tool := re.search(r"to=functions\.[\w.-]+", header):
            said.append(f"{tool[0]} {message[1]}")
        elif "analysis" not in header:
            said.append(message[1].strip())
    return "\n".join(said).strip() if said else None
