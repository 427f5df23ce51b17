"""The `raydist` command. Commands import what they need when they run, so that help is quick."""

import atexit
import gc
import io
import os
import signal
import sys
from argparse import ArgumentError, ArgumentParser
from contextlib import suppress
from typing import NoReturn

import typer
from typer.exceptions import TyperException

from raydist.cli import commands, examples, files  # noqa: F401 (they add their commands to `app`)
from raydist.cli.app import app, until_the_pipe_closes
from raydist.errors import FULL_DISK, InputError, RaydistError, RunError, full_disk, gist
from raydist.report.plain import visible
from raydist.settings.gathering import gather

_RESUME = "Run the same command again to resume."


class _Stopped(KeyboardInterrupt):
    """If a plain one passes through an `exec`, as in many an import, `python -m` dies by SIGINT."""


def _stop(*_: object) -> NoReturn:
    raise _Stopped


def main(arguments: list[str] | None = None) -> NoReturn:
    """Every failure ends in a line or two and an exit code. RAYDIST_DEBUG=1 shows the traceback."""
    signal.signal(signal.SIGTERM, _stop)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop)
    if isinstance(sys.stdout, io.TextIOWrapper):  # What a terminal can't show is written as \xe9.
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # Python's last collection would take half a second, for nothing.
    command = typer.main.get_command(app)
    words = arguments or sys.argv[1:] or ["--help"]
    try:
        with until_the_pipe_closes(), command.make_context("raydist", words) as context:
            command.invoke(context)
    except typer.Exit as done:
        sys.exit(done.exit_code)
    except TyperException as error:
        _note_refusal(words)
        _fail(f"{gist(error.format_message())}. See --help.", InputError.exit_code)
    except KeyboardInterrupt:
        _fail(f"Stopped. {_RESUME}", RunError.exit_code)
    except Exception as error:
        if isinstance(error.__cause__, _Stopped):  # Python wraps one that comes as a class is made.
            _fail(f"Stopped. {_RESUME}", RunError.exit_code)
        if os.environ.get("RAYDIST_DEBUG"):
            raise
        if isinstance(error, OSError) and error.errno in FULL_DISK:
            _fail(str(full_disk(error, "the standard output or a temporary file")), 1)
        if isinstance(error, RaydistError):
            _fail(f"{error}\n{_RESUME}" if type(error) is RunError else str(error), error.exit_code)
        _fail(
            f"Unexpected {type(error).__name__}: {gist(error)}.\n{_RESUME} "
            "RAYDIST_DEBUG=1 shows where it happened.",
            RunError.exit_code,
        )
    sys.exit(0)


def _note_refusal(words: list[str]) -> None:
    """A command that can't be parsed has not finished either, so its folder is told of it."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--out")
    parser.add_argument("--config")
    with suppress(ArgumentError, RaydistError):
        known = parser.parse_known_args(words)[0]
        if words[0] in ("compare", "rank") and "--dry-run" not in words:
            gather(words[0], [], known.config, {"out": known.out})


def _fail(message: str, code: int) -> NoReturn:
    print(f"raydist: {visible(message)}", file=sys.stderr)
    sys.exit(code)
