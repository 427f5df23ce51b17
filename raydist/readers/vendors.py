"""Each vendor's messages, rewritten in the one form that `chat` and `replies` read.

That form is OpenAI's chat message, whose content may also have Anthropic's `tool_use` and
`tool_result` blocks. A message that has this form already is left as it is.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from raydist.dialogue import to_json

_LANGCHAIN_ROLES = {
    "human": "user",
    "ai": "assistant",
    "system": "system",
    "tool": "tool",
    "function": "tool",
}
_HOSTED_CALLS = {
    f"{name}_call"
    for name in "web_search file_search code_interpreter image_generation mcp".split()
}
"""The Responses API's items for tools that OpenAI runs. No other item has their result."""
_CALLS = {
    f"{name}_call"
    for name in "function custom_tool computer shell local_shell apply_patch tool_search".split()
} | {"mcp_approval_request"}
_RESULTS = {f"{kind}_output" for kind in _CALLS} | {"tool_search_output", "mcp_approval_response"}
_ASIDES = {"reasoning", "mcp_list_tools"}
_CALL_PARTS = (
    _CALLS
    | _HOSTED_CALLS
    | {"tool_call", "tool-call", "invalid_tool_call"}
    | {"server_tool_call", "server_tool_use", "mcp_tool_use"}
)
_RESULT_PART = re.compile(r"\w+_tool_result|tool-result|(server_)?tool_call_response")
_KNOWN_PARTS = set(
    "text input_text output_text refusal reasoning thinking redacted_thinking tool_use tool_result "
    "image image_url input_audio audio video file document".split()
)
_BESIDE_TEXT = {"text", "annotations", "cache_control", "thoughtSignature", "thought_signature"}


class RecordError(ValueError):
    """What is wrong with one record. Whoever knows its line says so to the user."""


def shape_of(value: Any) -> str:
    """Names a value that is not understood, for an error message."""
    if not isinstance(value, dict):
        return f"the value {value!r:.40}"
    if isinstance(value.get("type"), str):
        return f"the unknown type {value['type'][:40]!r}"
    return f"the keys {', '.join(value)[:100]}" if value else "no keys"


def first_of(fields: Mapping[str, Any], *names: str) -> Any:
    """The value under the first of the names that has one."""
    return next((fields[name] for name in names if fields.get(name) not in (None, "")), None)


def signature_in(fields: Mapping[str, Any]) -> Any:
    """A call's `extra_content`, from that, from Gemini's own key or from LiteLLM's."""
    more = fields.get("provider_specific_fields")
    named = {**more, **fields} if isinstance(more, dict) else fields
    signature = first_of(named, "thought_signature", "thoughtSignature")
    return fields.get("extra_content") or (
        signature and {"google": {"thought_signature": signature}}
    )


def nested(flat: Mapping[str, Any]) -> Any:
    """The tree that keys such as `0.message.role` spell. Numbered branches become lists."""
    leaves, branches = dict[str, Any](), dict[str, dict[str, Any]]()
    for key, value in flat.items():
        head, dot, rest = key.partition(".")
        if dot:
            branches.setdefault(head, {})[rest] = value
        elif value is not None:
            leaves[head] = value
    tree = {head: nested(branch) for head, branch in branches.items()} | leaves
    numbers = sorted((key for key in tree if key.isdecimal()), key=lambda key: (len(key), key))
    return [tree[number] for number in numbers] if numbers else tree


def flattened(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested objects under dotted names, without their blanks. A list stays whole."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        elif value not in (None, "") and value == value:  # NaN is how pandas saves a blank.
            flat[f"{prefix}{key}"] = value
    return flat


def has_speaker(turn: Any) -> bool:
    """Whether it is a message in some vendor's form, and says who speaks."""
    if not isinstance(turn, dict):
        return False
    is_plain = "role" in turn or "from" in turn
    return is_plain or _is_openinference(turn) or _is_item(turn) or "role" in _langchain(turn)


def are_parts(value: Any) -> bool:
    """Whether it is a list of a message's parts, and not data that only looks like one."""
    return isinstance(value, list) and bool(value) and all(_is_typed(_part(p)) for p in value)


def standard(turns: Iterable[Any]) -> list[Any]:
    """The turns as messages. A turn of no known form is passed on, for the caller to report.

    A reply stays one message even if its provider ran tools in the middle of it. The results of
    those follow it, unless nothing else does.
    """
    done, hosted = list[Any](), list[Any]()
    for turn in turns:
        if not isinstance(turn, dict):
            done.append(turn)
            continue
        message, results = _item(turn) if _is_item(turn) else _with_parts(unwrapped(turn))
        is_piece = "type" in turn or _is_openinference(turn)
        if message and is_piece and done and _are_one_reply(done[-1], message):
            done[-1] = _merged(done[-1], message)
        elif message is not None:
            done += [*({"role": "tool", "content": [result]} for result in hosted), message]
            hosted = []
        hosted += results
    return done


def _are_one_reply(first: Any, second: dict[str, Any]) -> bool:
    """The Responses API gives a reply's text and each of its calls as items of their own."""
    if not (isinstance(first, dict) and first.get("role") == second.get("role") == "assistant"):
        return False
    return bool(first.get("tool_calls") or second.get("tool_calls"))


def _merged(*pieces: dict[str, Any]) -> dict[str, Any]:
    contents = [piece["content"] for piece in pieces if piece.get("content")]
    parts = [part for each in contents for part in (each if isinstance(each, list) else [each])]
    calls = [call for piece in pieces for call in piece.get("tool_calls") or ()]
    return {"role": "assistant", "content": parts, "tool_calls": calls}


def unwrapped(turn: dict[str, Any]) -> dict[str, Any]:
    """A message of LangChain's or OpenInference's with OpenAI's keys. Others stay as they are."""
    if _is_openinference(turn):
        return _openinference(nested(turn)["message"])
    turn = _langchain(turn)
    if isinstance(more := turn.get("additional_kwargs"), dict):
        keys = ("function_call", "refusal", "reasoning_content")
        turn = turn | {key: turn.get(key) or more.get(key) for key in keys}
        calls = [*(turn.get("tool_calls") or ()), *(turn.get("invalid_tool_calls") or ())]
        turn["tool_calls"] = calls or more.get("tool_calls")
    return turn


def _langchain(turn: dict[str, Any]) -> dict[str, Any]:
    """LangChain's messages have a type for a role, and may have their fields in a wrapper."""
    match turn:
        case {"type": "constructor", "id": [*_, str() as name], "kwargs": dict() as fields}:
            turn = fields | {"type": name}
        case {"type": str() as name, "data": {"content": _}}:
            turn = turn["data"] | {"type": name}
    kind = str(turn.get("type")).removesuffix("Chunk").removesuffix("Message").lower()
    if kind in _LANGCHAIN_ROLES and "content" in turn and "from" not in turn:
        return {"role": _LANGCHAIN_ROLES[kind]} | turn
    return turn


def _is_openinference(turn: dict[str, Any]) -> bool:
    """Its fields are all under `message`, in a tree or with dots."""
    is_tree = turn.keys() == {"message"} and isinstance(turn["message"], dict)
    return "role" in turn["message"] if is_tree else "message.role" in turn


def _openinference(message: dict[str, Any]) -> dict[str, Any]:
    parts = [nested(part).get("message_content", part) for part in message.get("contents", ())]
    calls = [nested(call).get("tool_call", call) for call in message.get("tool_calls", ())]
    if name := message.get("function_call_name"):
        calls.append({"name": name, "arguments": message.get("function_call_arguments_json")})
    for part in parts:
        if isinstance(image := part.get("image"), dict):
            part["image"] = nested(image)["image"]["url"]
    return message | {"content": message.get("content") or parts or None, "tool_calls": calls}


def _is_item(turn: dict[str, Any]) -> bool:
    """Whether it is one of the Responses API's items that have no role."""
    kind = str(turn.get("type"))
    is_known = any(kind in kinds for kinds in (_CALLS, _HOSTED_CALLS, _RESULTS, _ASIDES))
    has_its_id = "call_id" in turn or "summary" in turn or "_" in str(turn.get("id"))
    has_its_id |= kind in _HOSTED_CALLS and "id" in turn
    return is_known and has_its_id and "role" not in turn


def _item(item: dict[str, Any]) -> tuple[dict[str, Any] | None, list[Any]]:
    """An item's message, if it has one, and the result of a tool that its provider ran."""
    if (kind := item["type"]) in _ASIDES:
        return None, []
    if kind in _RESULTS:
        return {"role": "tool", "content": [_result(item)]}, []
    hosted = [_result(item)] if kind in _HOSTED_CALLS else []
    return {"role": "assistant", "tool_calls": [_call(item)]}, hosted


def _id(fields: Mapping[str, Any]) -> str | None:
    names = ("call_id", "tool_use_id", "tool_call_id", "toolCallId", "toolUseId")
    id = first_of(fields, *names, "approval_request_id", "id")
    return id if id is None or isinstance(id, str) else to_json(id)


def _call(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A built-in tool has no name of its own, so it is named after its type."""
    name, kind = first_of(fields, "name", "toolName"), fields.get("type")
    if not name and kind != "function_call" and (kind in _CALLS or kind in _HOSTED_CALLS):
        name = str(kind).removesuffix("_call")
    given = first_of(fields, "arguments", "args", "input", "action", "operation")
    others = {key: fields[key] for key in ("queries", "code", "actions") if fields.get(key)}
    given = given or fields.get("server_tool_call") or others
    return {"type": "tool_use", "id": _id(fields), "name": name, "input": given}


def _result(fields: Mapping[str, Any]) -> dict[str, Any]:
    names = ("response", "output", "result", "content", "results", "outputs", "approve")
    value = first_of(fields, *names, "server_tool_call_response")
    return {"type": "tool_result", "tool_use_id": _id(fields), "content": _returned(value)}


def _returned(value: Any) -> Any:
    """What a tool returned. A list that is data, and no list of parts, becomes its JSON."""
    if not isinstance(value, list) or all(isinstance(item, str) for item in value):
        return value
    return [*map(_part, value)] if are_parts(value) else to_json(value)


def _is_typed(part: Any) -> bool:
    return isinstance(part, dict) and str(part.get("type")) in _KNOWN_PARTS


def _with_parts(message: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
    """The message with its parts rewritten, and the results of tools that its provider ran."""
    key = next((key for key in ("content", "value", "text", "parts") if message.get(key)), "")
    if not isinstance(given := message.get(key), list):
        return message, []
    role = message.get("role")
    if role == "tool" and key != "parts":
        return message | {"content": _returned(given)}, []
    parts = [*map(_part, given)]
    for part in (part for part in parts if isinstance(part, dict) and not _is_typed(part)):
        could_be_a_call = role == "assistant" and re.search("tool|function", str(part.get("type")))
        if could_be_a_call or (key == "parts" and ("type" in part or "text" not in part)):
            raise RecordError(f"a part of one of its messages has {shape_of(part)}")
    if role == "assistant" and not any(isinstance(p, str) or _is_typed(p) for p in parts):
        return message | {"content": to_json(given)}, []  # Its JSON answer, which a log has parsed.
    own = [part for part in parts if not _is_result(part)]
    if role == "assistant" and own:
        return message | {"content": own}, [*filter(_is_result, parts)]
    return message | {"content": parts}, []


def _is_result(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") == "tool_result"


def _part(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    if not isinstance(kind := part.get("type"), str):
        return _untyped_part(part)
    if kind in _CALL_PARTS:
        return _call(part)
    if _RESULT_PART.fullmatch(kind):
        return _result(part)
    match part:
        case {"type": "text", "content": said} if "text" not in part:
            return {"type": "text", "text": said if isinstance(said, str) else to_json(said)}
        case {"type": "image", "source": {"media_type": mime, "data": data}}:
            return _image(f"data:{mime};base64,{data}")
        case {"type": "blob", "modality": "image", "content": data}:
            return _image(f"data:{part.get('mime_type')};base64,{data}")
        case (
            {"type": "image", "source": {"url": url}}
            | {"type": "image", "image": str() as url}
            | {"type": "input_image", "image_url": str() as url}
            | {"type": "uri", "modality": "image", "uri": url}
        ):
            return _image(url)
        case {"type": "input_file" | "input_image" | "blob" | "uri"}:
            return {"type": "file", "file": {k: v for k, v in part.items() if k != "type"}}
    return part


def _untyped_part(part: dict[str, Any]) -> Any:
    """Gemini and Bedrock name a part by its key."""
    if isinstance(call := first_of(part, "functionCall", "function_call", "toolUse"), dict):
        return _call(call) | {"extra_content": signature_in(part)}
    if isinstance(
        got := first_of(part, "functionResponse", "function_response", "toolResult"), dict
    ):
        return _result(got)
    if isinstance(blob := first_of(part, "inlineData", "inline_data"), dict):
        mime = str(first_of(blob, "mimeType", "mime_type"))
        url = f"data:{mime};base64,{blob.get('data')}"
        is_image = mime.startswith("image/")
        return _image(url) if is_image else {"type": "file", "file": {"file_data": url}}
    if "toolName" in part:  # The Vercel AI SDK's.
        return _call(part)
    if part.get("thought") is True or "reasoningContent" in part:
        return {"type": "reasoning"}
    others = {key for key, value in part.items() if value} - _BESIDE_TEXT
    is_text = isinstance(part.get("text"), str) and not others
    return {"type": "text", "text": part["text"]} if is_text else part


def _image(url: Any) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": url}}
