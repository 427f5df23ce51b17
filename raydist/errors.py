"""Errors meant for users: each message names a cause and a fix."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches


class RaydistError(Exception):
    """The base of every error that raydist raises on purpose."""

    exit_code = 1


class RunError(RaydistError):
    """The study could not finish. What was done is stored, and the same call resumes it."""


class DeadEndError(RunError):
    """The models gave nothing to measure, so resuming would end the same way."""


class InputError(RaydistError, ValueError):
    """An option, a model or a file is wrong, so running it again would not help."""

    exit_code = 2


FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def full_disk(error: OSError, place: str) -> RunError:
    """The error for a write that found no room. `place` stands in if the system names no file."""
    return RunError(
        f"Can't write to {error.filename or place} ({error.strerror}). Free some space."
    )


def suggest(typed: str, known: Iterable[str]) -> str:
    """A sentence to follow "unknown X": the nearest known name, or else the list of them."""
    names = list(known)
    if close := get_close_matches(typed, names, n=1, cutoff=0.7):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."


def gist(error: BaseException | str, limit: int = 300) -> str:
    """Another library's message, cut down to fit in one of ours."""
    text = " ".join(str(error).split()) or type(error).__name__
    return text.rstrip(".") if len(text) <= limit else text[:limit] + "..."
