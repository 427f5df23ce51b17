"""A study's YAML file."""

from pathlib import Path
from typing import Any

import yaml

from raydist.errors import InputError, gist
from raydist.readers.text import read_text


class _Loader(yaml.BaseLoader):
    """Leaves scalars as text, so that `no`, `1e3` and `0123` become what their option expects."""

    def construct_scalar(self, node: Any) -> Any:
        if node.style is None and node.value in ("", "~", "null", "Null", "NULL"):
            return None
        return super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := option_name(key.value)) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{name!r} is set twice", key.start_mark)
            seen.add(name)
        mapping = super().construct_mapping(node, deep)
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise yaml.MarkedYAMLError(None, None, "<< takes a mapping", node.start_mark)
            mapping = defaults | mapping
        return mapping


def option_name(key: object) -> str:
    """`--max-tokens`, `Max Tokens` and `max_tokens` are one option."""
    return str(key).strip().lstrip("-").lower().replace("-", "_").replace(" ", "_")


def read_config(path: Path) -> dict[str, Any]:
    """The options that the file sets. One left blank is not set."""
    # Text pasted from a web page has non-breaking spaces where YAML needs plain ones.
    text = read_text(path).replace("\u00a0", " ")
    try:
        documents = [doc for doc in yaml.load_all(text, _Loader) if doc is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}. Correct the YAML.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {gist(error)}.") from None
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError(f"{path} must hold one study, as lines such as `budget: 200`.")
    return {option_name(key): value for key, value in documents[0].items() if value is not None}
