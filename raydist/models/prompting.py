"""A request as the text that a local model continues, whatever its chat template can take."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache, partial
from itertools import groupby, product
from typing import Any, NamedTuple

from jinja2 import TemplateError

from raydist.dialogue import OPTIONS, Message, without_system
from raydist.models.earlier_turns import with_short_ids
from raydist.models.reasoning import after_reasoning
from raydist.models.request import Request
from raydist.readers.replies import loaded

_PROBE = [{"role": "user", "content": "?"}]
_NOW = re.compile(r"""strftime_now\(\s*(?:format\s*=\s*)?(["'])(.*?)\1\s*\)""")

_Render = Callable[[Sequence[dict[str, Any]], Any], str | None]
"""From turns and tools to the text, or to None if the template refuses them."""


class Prompt(NamedTuple):
    text: str
    not_taken: tuple[str, ...] = ()
    """The parts of the question that the text lacks, or that nothing enforces."""
    unanswered: str | None = None
    """Why it is not worth asking."""
    tools: tuple[str, ...] = ()
    """The names of those that the model is offered."""


def prompt_for(request: Request, tokenizer: Any, *, encoder_decoder: bool) -> Prompt:
    question, messages = request.question, request.messages
    tools, render = question.option("tools"), partial(_chat, tokenizer, request)
    names = _tools_shown(render, tools) if tools and tokenizer.chat_template else ()
    free = {"tool_choice": "auto", "parallel_tool_calls": True, "response_format": {"type": "text"}}
    taken = free | {"tools": tools if names else None}
    lacking = tuple(name for name in OPTIONS if question.option(name) not in (None, taken[name]))
    if attached := tuple(sorted({kind for message in messages for kind in message.attachments})):
        return Prompt("", attached, "unsupported")
    if not tokenizer.chat_template:
        return Prompt(_bare(messages, encoder_decoder), lacking)
    # Some templates refuse a role, and some drop it without a word.
    texts = []
    for turns in _spellings(messages):
        if (text := render(turns, tools if names else None)) is not None:
            if question.is_plain and not request.system:
                return Prompt(text)
            if all(_shows(text, message) for message in messages):
                return Prompt(text, lacking, tools=names)
            texts.append(text)
    if not texts:
        return Prompt("", ("messages",), "unsupported")
    return Prompt(texts[-1], (*lacking, "messages"), tools=names)


def _tools_shown(render: _Render, tools: Sequence[dict[str, Any]]) -> tuple[str, ...]:
    names = tuple(str(tool.get("function", {}).get("name")) for tool in tools)
    text = render(_PROBE, tools) or ""
    return names if text != render(_PROBE, None) and names[0] in text else ()


def _chat(
    tokenizer: Any, request: Request, turns: Sequence[dict[str, Any]], tools: Any
) -> str | None:
    options = {"tools": tools, "tokenize": False, "add_generation_prompt": True}
    options["chat_template"] = _on_the_day(tokenizer.get_chat_template(tools=tools), request.day)
    try:
        own = json.loads(request.template_args or "{}")
        return str(tokenizer.apply_chat_template(list(turns), **options | own))
    except (TemplateError, TypeError):
        return None


@cache
def _on_the_day(template: str, day: str | None) -> str:
    """The template with a text for each look at the clock. transformers passes it no function."""
    if not day:
        return template
    now = datetime.fromisoformat(day)
    return _NOW.sub(
        lambda call: f"({json.dumps(now.strftime(call[2]), ensure_ascii=False)})", template
    )


def _shows(text: str, message: Message) -> bool:
    """Templates may trim a turn's reasoning, and write a tool's result as JSON."""
    said = after_reasoning(message.content) or ""
    calls = message.to_dict().get("tool_calls", ())
    if message.role == "tool":
        said = max("".join(c if c.isalnum() else " " for c in said).split(), key=len, default="")
    shown = "".join(said.split()) in "".join(text.split())
    return shown and all(call["function"]["name"] in text for call in calls)


def _spellings(messages: Sequence[Message]) -> Iterator[list[dict[str, Any]]]:
    """The conversation as it is; then with its tool calls, its system prompt or both as text."""
    for folded, spelt_out in product((False, True), repeat=2):
        turns = _folded(messages) if folded else list(messages)
        yield _spelt_out(turns) if spelt_out else list(map(_for_a_template, turns))


def _for_a_template(message: Message) -> dict[str, Any]:
    """Templates take arguments as a mapping, and Mistral's insists on ids of nine characters."""
    role = "system" if message.role == "developer" else message.role
    turn: dict[str, Any] = message.bare.to_dict() | {"role": role, "content": message.content}
    for call in turn.get("tool_calls", ()):
        call["function"]["arguments"] = loaded(call["function"]["arguments"])
    with_short_ids(turn)
    return turn


def _lead(messages: Sequence[Message]) -> str:
    system = messages[: len(messages) - len(without_system(messages))]
    return "".join(f"{message.content}\n\n" for message in system)


def _folded(messages: Sequence[Message]) -> list[Message]:
    """The system prompt as the start of the user's first turn."""
    (first, *rest), lead = without_system(messages), _lead(messages)
    if first.role != "user":
        return [Message("user", lead.strip()), first, *rest]
    return [first._replace(content=lead + first.content), *rest]


def _spelt_out(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Turns of text that alternate. Whatever is not the assistant's is the user's."""
    turns = without_system(messages)
    system = [{"role": "system", "content": lead.strip()}] if (lead := _lead(messages)) else []
    return system + [
        {"role": role, "content": "\n\n".join(message.in_words for message in run)}
        for role, run in groupby(turns, lambda m: m.role if m.role == "assistant" else "user")
    ]


def _bare(messages: Sequence[Message], encoder_decoder: bool) -> str:
    turns = without_system(messages)
    if encoder_decoder:
        return _lead(messages) + "\n\n".join(turn.in_words for turn in turns)
    # A base model would otherwise continue the question and never answer it.
    lines = (f"{'Answer' if t.role == 'assistant' else 'Question'}: {t.in_words}\n" for t in turns)
    return f"{_lead(messages)}{''.join(lines)}Answer:"
