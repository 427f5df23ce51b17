"""The keys of a model whose values are mappings. Each is held as JSON text."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

MAPPINGS = ("engine_args", "extra_body", "headers", "template_args")

_OURS = {
    "extra_body": {
        "model": "it is the model's name",
        "messages": "they are the questions",
        "input": "it is the question",
        "seed": "each sample needs its own. Use --seed",
        "n": "each sample is a request. Use --samples",
        "stream": "replies are read whole",
    },
    "template_args": dict.fromkeys(
        "messages conversation tools tokenize add_generation_prompt chat_template".split(),
        "raydist does",
    ),
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FROM_A_VARIABLE = re.compile(r"(?:(?:Bearer|Basic|Token) )?\$(?:[A-Z_][A-Z\d_]*|\{\w+\})")
_LONGEST_MARK = 40
_SECRET_NAME = re.compile(
    r"(?i)secret|pass(?:w|phrase|$)|pwd|credential|auth(?!ors?$)|jwt|bearer|cookie|header|api.?key"
    r"|(?<!cache.)keys?$|connection.?string|(?<!bos.)(?<!eos.)(?<!pad.)(?<!stop.)token(?!iz)"
)
_SECRET_VALUE = re.compile(
    r"(?i)\A(?:Bearer |Basic |sk-|hf_|eyJ)[\w.+/=-]{8,}\Z|://[^/@\s]*:[^/@\s]+@"
    r"""|(?:key|token|secret|password|[?&]sig)(?:=|": ?")[^\s"]{6}"""
)
HIDDEN = "[hidden]"


def as_json(key: str, given: Any) -> str | None:
    """In one spelling, so that spaces and the order of keys can't move a model's identity."""
    mapping = None
    with suppress(TypeError, ValueError, RecursionError):
        text = given if isinstance(given, str) else json.dumps(dict(given))
        mapping = json.loads(json.dumps(json.loads(text), allow_nan=False))
    if not isinstance(mapping, dict):
        raise ValueError("it takes a JSON object, or @FILE")
    for name in mapping.keys() & _OURS.get(key, {}).keys():
        if (name, mapping[name]) not in (("n", 1), ("stream", False)):
            raise ValueError(f"it can't set {name}, since {_OURS[key][name]}")
    if key == "headers":
        mapping = _headers(mapping)
    # Inside a body the order stays, since a model writes a schema's fields in it.
    ordered = json.dumps(dict(sorted(mapping.items())), sort_keys=key != "extra_body")
    return ordered if mapping else None


def _headers(given: Mapping[str, Any]) -> dict[str, str]:
    """No error shows a name or a value, either of which could be a key."""
    if not all(map(_HEADER_NAME.fullmatch, given)):
        raise ValueError("a header's name can't have a space, a colon or an accent")
    if not all(isinstance(value, str | int | float) for value in given.values()):
        raise ValueError("each header takes one text")
    return {name: v if isinstance(v, str) else json.dumps(v) for name, v in given.items()}


def without_values(headers: str, suffix: str = "") -> str:
    """The headers, each with the name of a variable in the place of any value that was given."""
    return json.dumps(
        {
            name: value
            if _FROM_A_VARIABLE.fullmatch(value)
            else "$HEADER_" + re.sub(r"\W", "_", name).upper() + suffix
            for name, value in json.loads(headers).items()
        }
    )


def without_secrets(mapping: str) -> str:
    """A mapping with each key, token or password hidden, at any depth."""
    return json.dumps(_part_from_secrets(json.loads(mapping))[0])


def secrets_in(mapping: dict[str, Any]) -> list[str]:
    """The values that `without_secrets` hides."""
    return _part_from_secrets(mapping)[1]


def _part_from_secrets(mapping: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    secrets: list[str] = []

    def hidden(value: Any, is_secret: bool) -> Any:
        if isinstance(value, list):
            return [hidden(each, is_secret) for each in value]
        if isinstance(value, dict):
            # A schema only describes a field called `password`, and a list of settings names one.
            described = ("properties",) if value.get("type") == "object" else ()
            is_named = bool(_SECRET_NAME.search(str(value.get("name", ""))))
            return {
                name: each
                if name in described
                else hidden(
                    each,
                    is_secret or bool(_SECRET_NAME.search(name)) or (is_named and name == "value"),
                )
                for name, each in value.items()
            }
        if isinstance(value, str) and (is_secret or _SECRET_VALUE.search(value)):
            secrets.append(value)
            return HIDDEN
        return value

    return hidden(mapping, False), secrets


def apart_from(own: str, others: Sequence[str | None]) -> dict[str, Any]:
    """The entries of a mapping that some of `others` don't share."""
    theirs = [json.loads(other or "{}") for other in others]
    return {k: v for k, v in json.loads(own).items() if any(t.get(k) != v for t in theirs)}


def mark_of(key: str, own: str, others: Sequence[str | None]) -> str:
    """For a label: what sets a mapping apart from `others`, if that is short and no secret."""
    entries = apart_from(own, others)
    mark = ", ".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in entries.items()
    )
    is_short = key in ("extra_body", "template_args") and len(mark) <= _LONGEST_MARK
    return mark if is_short and not secrets_in(entries) else key.replace("_", " ")
