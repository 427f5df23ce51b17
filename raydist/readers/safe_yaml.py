"""YAML whose errors name their line, and whose nesting and aliases can't exhaust the machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from raydist.errors import InputError, gist
from raydist.readers.limits import LEVELS, TOPICS, too_deep

FastLoader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
NULLS = ("", "~", "null", "Null", "NULL")


@contextmanager
def checked_yaml(text: str, path: Path) -> Iterator[str]:
    """The text to load. YAML errors inside the block become ours."""
    # Text pasted from a web page has non-breaking spaces where YAML needs plain ones.
    text = text.replace("\u00a0", " ")
    try:
        _check_size(text, path)
        yield text
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):
            raise too_deep(f"{path}, line {line}") from None
        raise InputError(f"{path}, line {line}: {error.problem}. Correct the YAML.") from None
    except (yaml.YAMLError, RecursionError, UnicodeError) as error:
        raise InputError(f"{path} is not valid YAML: {gist(error)}. Correct it.") from None


def _check_size(text: str, path: Path) -> None:
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = repeated = 0
    for event in yaml.parse(text, FastLoader):
        where = f"{path}, line {event.start_mark.line + 1 if event.start_mark else 1}"
        total += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            if len(opened) > 2 * LEVELS + 2:  # A level may be a mapping and a list.
                raise too_deep(where)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise InputError(
                    f"{where}: a cycle, since *{event.anchor} is inside itself. Cut it."
                )
            total, repeated = (n + sizes.get(event.anchor, 0) for n in (total, repeated))
            if repeated > TOPICS:
                raise InputError(
                    f"{where}: aliases repeat more than the limit of {TOPICS:,} values. Use fewer."
                )
