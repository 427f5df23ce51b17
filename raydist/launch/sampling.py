"""How to ask a live model beside saved answers, so that no setting of ours makes a difference."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np

from raydist.launch.cast import Part
from raydist.launch.inputs import Inputs
from raydist.readers.layout import Reading
from raydist.readers.log import Log
from raydist.readers.logs import read_known
from raydist.readers.table import content
from raydist.settings import Settings, as_terms
from raydist.settings.commands import flag

_NAMES = ("temperature", "top_p", "max_tokens")
_MOST_TOKENS = 4096
_BYTES_PER_TOKEN = 2  # About half the usual, which leaves room for a wordier model.


def inherited(inputs: Inputs, parts: Mapping[str, Part], settings: Settings) -> Inputs:
    """The inputs with the settings that the logs mostly have, but for those that the user gave.

    Where they give no limit, it is one that cuts off no answer that is like theirs.
    """
    notes, counts, unsent = list(inputs.notes), Counter[tuple[str, float]](), set[str]()
    for log, model in [*((part.log, part.model) for part in parts.values()), *_requests(settings)]:
        counts += log.settings[model] or log.settings[""]
        unsent |= log.unsent
    logged: dict[str, float] = {}
    for name in _NAMES:
        if not (values := {value: n for (each, value), n in counts.items() if each == name}):
            continue
        logged[name] = (
            int(max(values)) if name == "max_tokens" else max(values, key=values.__getitem__)
        )
        if len(values) > 1:
            listed = f"{min(values):g} to {max(values):g}"
            notes.append(f"Warning: the saved answers were made with {flag(name)} from {listed}.")
    if unsent := {name for name in unsent if any(name not in s.body for s in settings.live)}:
        notes.append(
            f"Warning: live models don't get the logged {', '.join(sorted(unsent))}, so some of "
            "any difference may come from that. An API model takes such settings in extra_body=."
        )
    given, taken = settings.model_fields_set, dict[str, float]()
    for name, value in logged.items():
        if value != getattr(settings, name) and name not in given:
            taken[name] = value
        elif value != getattr(settings, name):
            notes.append(
                f"Warning: the saved answers were made with {flag(name)} {value:g}, so some of any "
                "difference comes from that setting."
            )
    if taken:
        listed = " ".join(f"{flag(name)} {value:g}" for name, value in taken.items())
        notes.append(f"Live models were asked as the saved answers were made: {listed}.")
    if "max_tokens" not in (*logged, *given) and (room := _room(inputs)) > settings.max_tokens:
        taken["max_tokens"] = room
        notes.append(f"Live models got --max-tokens {room}, as room for answers like those saved.")
    days = (day for part in parts.values() for day in part.log.days[part.model])
    return replace(
        inputs, notes=notes, sampling=taken, day=min(filter(_is_a_day, days), default=None)
    )


def _is_a_day(text: str) -> bool:
    with suppress(ValueError):
        return bool(date.fromisoformat(text))
    return False


def _requests(settings: Settings) -> Iterator[tuple[Log, str]]:
    """`--questions` may be the requests behind the answers, as in a Batch job."""
    reading = Reading(frames=settings.objects.frames)
    for path in map(Path, as_terms(settings.questions or ())):
        if path.is_file() and (log := read_known(path, content(path, reading), reading)):
            yield log, ""


def _room(inputs: Inputs) -> int:
    """A power of two, so that a log can grow and its live answers stay valid."""
    saved = (each for source in inputs.saved.values() for each in source.answers.values())
    long = np.quantile([len(answer.text.encode()) for each in saved for answer in each], 0.99)
    return int(min(_MOST_TOKENS, 2 ** math.ceil(math.log2(max(1, long / _BYTES_PER_TOKEN)))))
