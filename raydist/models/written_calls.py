"""The tool calls in what a local model wrote. Each family of chat templates has its spelling."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from raydist.dialogue import to_json
from raydist.readers.replies import Call, call_in, loaded

_OPENING = re.compile(r"\{(?=\s*[\"}])")
_NAME_BEFORE = re.compile(r"([\w.-]+?)(?:\[ARGS\]|>|\s*```json|\s+json)?\s*\Z")
_TAGGED = re.compile(r"<function=([\w.-]+)>\s*(?!\s*\{)(.*?)</function>", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>\s*(.*?)\s*</parameter>", re.DOTALL)
_MARKUP = re.compile(
    r"</?(?:tool_calls?|function(?:_call)?)[=>]|\[TOOL_CALLS\]|<[|｜][^<>]{1,40}[|｜]>|```(?:json)?"  # noqa: RUF001
    r"|(?:commentary\s*)?to=functions\."
)

Found = Iterator[tuple[int, int, Call]]
"""Calls, each with where it starts and ends."""


def written_calls(text: str, tools: Collection[str]) -> tuple[str, list[Call]]:
    """What the text says beside its calls, and the calls. `tools` are the names on offer."""
    found = [*_in_tags(text)] or [*_in_python(text, tools)] or [*_in_json(text, tools)]
    if not found:
        return text, []
    edges = [0, *(edge for start, end, _ in found for edge in (start, end)), len(text)]
    between = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    said = (_MARKUP.sub("", piece).strip(" \n[],;") for piece in between)
    return "\n".join(filter(None, said)), [call for _, _, call in found]


def _in_json(text: str, tools: Collection[str]) -> Found:
    """An object with a name and arguments (Qwen, Llama), or a name and then an object (Mistral)."""
    decoder, at = json.JSONDecoder(strict=False), 0
    while opening := _OPENING.search(text, at):
        start = opening.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            at = start + 1
            continue
        before = _NAME_BEFORE.search(text, max(at, start - 100), start)
        names = [name for name in tools if before and before[1].endswith(name)]
        if before and names:
            name = max(names, key=len)
            yield before.end(1) - len(name), end, Call(None, name, to_json(value))
        elif (call := call_in(value)) and (call.name in tools or "arguments" in value):
            yield start, end, call
        at = end


def _in_tags(text: str) -> Found:
    """Qwen3-Coder's: a tag for the function, and one for each parameter."""
    for match in _TAGGED.finditer(text):
        arguments = {name: loaded(value) for name, value in _PARAMETER.findall(match[2])}
        yield *match.span(), Call(None, match[1], to_json(arguments))


def _in_python(text: str, tools: Collection[str]) -> Found:
    """Llama 3.2's and 4's: a Python list of calls, whose arguments are literals."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        listed = ast.parse(text, mode="eval").body if text.startswith("[") else None
        nodes = listed.elts if isinstance(listed, ast.List) else []
        calls = [
            Call(None, name, to_json({k.arg: ast.literal_eval(k.value) for k in node.keywords}))
            for node in nodes
            if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) in tools
        ]
        if len(calls) == len(nodes):
            yield from ((len(text) * bool(n), len(text), call) for n, call in enumerate(calls))
