"""A study's YAML file."""

from pathlib import Path
from typing import Any

import yaml

from raydist.errors import InputError
from raydist.readers.replies import loaded
from raydist.readers.safe_yaml import NULLS, checked_yaml
from raydist.readers.text import read_text

_PASSED_ON, _TYPED = ("extra_body", "template_args"), "!typed"
"""No option says what their values are, so `false` and `20` must be read as YAML has them."""


class _Loader(yaml.BaseLoader):
    """Leaves scalars as text, so that `no`, `1e3` and `0123` become what their option expects."""

    def construct_scalar(self, node: Any) -> Any:
        if node.style is None and node.value in NULLS:
            return None
        if node.style is None and node.tag == _TYPED:
            is_number = isinstance(number := loaded(node.value), int | float)
            return yaml.SafeLoader.bool_values.get(
                node.value.lower(), number if is_number else node.value
            )
        return super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, value in node.value:
            if (name := option_name(key.value)) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{name!r} is set twice", key.start_mark)
            seen.add(name)
            if name in _PASSED_ON:
                _mark_typed(value)
        mapping = super().construct_mapping(node, deep)
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise yaml.MarkedYAMLError(None, None, "<< takes a mapping", node.start_mark)
            mapping = defaults | mapping
        return mapping


def _mark_typed(node: yaml.Node) -> None:
    if isinstance(node, yaml.ScalarNode):
        node.tag = _TYPED
        return
    for child in node.value:
        _mark_typed(child[1] if isinstance(node, yaml.MappingNode) else child)


def option_name(key: object) -> str:
    """`--max-tokens`, `Max Tokens` and `max_tokens` are one option."""
    return str(key).strip().lstrip("-").lower().replace("-", "_").replace(" ", "_")


def read_config(path: Path) -> dict[str, Any]:
    """The options that the file sets. One left blank is not set."""
    with checked_yaml(read_text(path), path) as text:
        documents = [doc for doc in yaml.load_all(text, _Loader) if doc is not None]
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError(f"{path} must hold one study, as lines such as `budget: 200`.")
    return {option_name(key): value for key, value in documents[0].items() if value is not None}
