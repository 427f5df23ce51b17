"""The command line of a benchmark that reads a folder of answers, and has parts to choose from."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

Part = TypeVar("Part", bound=Callable[..., Any])


def chosen(description: str | None, parts: Sequence[Part]) -> tuple[list[Part], Path, int]:
    """The parts that the command names, or else all of them; its folder; and its `--runs`."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(by_name))
    parser.add_argument("--runs", type=int, default=200)
    args = parser.parse_args()
    return [by_name[name] for name in args.parts], args.folder, args.runs
