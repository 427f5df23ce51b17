"""How to ask a live model beside saved answers, so that no setting of ours makes a difference."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np

from raydist.plan.sources import SavedSource
from raydist.readers.layout import Reading
from raydist.readers.log import Log
from raydist.readers.logs import read_known
from raydist.readers.participants import Participant
from raydist.readers.table import content
from raydist.settings import Settings, as_terms
from raydist.settings.commands import flag

_NAMES = ("temperature", "top_p", "max_tokens")
SHORT_LIMIT, WHOLE_LIMIT = 256, 2048
"""The defaults of `--max-tokens`: enough to tell answers apart, and room for whole ones."""
DEFAULT_LIMITS = (4096, 2048, 1024, 512, 256)
"""Those that a live model may have got beside a log."""
_BYTES_PER_TOKEN = 2  # About half the usual, which leaves room for a wordier model.


def inherited_sampling(
    saved: Mapping[str, Participant], settings: Settings
) -> tuple[dict[str, float], list[str]]:
    """The settings that the logs mostly have, but for those that the user gave; and notes."""
    notes, counts, unsent = list[str](), Counter[tuple[str, float]](), set[str]()
    for log, model in [*((each.log, each.model) for each in saved.values()), *_requests(settings)]:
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
    return taken, notes


def first_day(saved: Mapping[str, Participant]) -> str | None:
    """The first day on which any of the saved answers was made, if their logs say."""
    days = (day for each in saved.values() for day in each.log.days[each.model])
    return min(filter(_is_a_day, days), default=None)


def _is_a_day(text: str) -> bool:
    with suppress(ValueError):
        return bool(date.fromisoformat(text))
    return False


def _requests(settings: Settings) -> Iterator[tuple[Log, str]]:
    """The logs among `--questions`, which may be the answers' requests, as in a Batch job."""
    reading = Reading(frames=settings.objects.frames)
    for path in map(Path, as_terms(settings.questions or ())):
        if path.is_file() and (log := read_known(path, content(path, reading), reading)):
            yield log, ""


def ample_limit(sources: Iterable[SavedSource]) -> int:
    """A token limit with room for nearly all of the saved answers.

    It is a power of two, so that a log can grow and its live answers stay valid.
    """
    steps = (step for source in sources for each in source.all_episodes for step in each.steps)
    long = np.quantile([len(step.text.encode()) for step in steps] or [0], 0.99)
    return int(min(DEFAULT_LIMITS[0], 2 ** math.ceil(math.log2(max(1, long / _BYTES_PER_TOKEN)))))
