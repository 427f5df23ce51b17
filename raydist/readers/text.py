"""Text files in whatever encoding they were saved."""

import logging
import os
from functools import cache
from io import BufferedIOBase
from pathlib import Path

import chardet

from raydist.errors import InputError
from raydist.readers.limits import TABLE_BYTES, TEXT_BYTES, check_bytes

# What editors and spreadsheets save as. Given more to choose from, a detector takes short Western
# files ("5 µg") for Korean or Russian.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252".split()
_REMEDY = "Save it as UTF-8, or give its --encoding (such as cp1251 or shift_jis)."


def at_home(path: str | Path) -> Path:
    """`path` with `~` expanded. Unlike `Path.expanduser`, it leaves an unknown user's as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_bytes(path: Path, most: int = TABLE_BYTES) -> bytes:
    try:
        with at_home(path).open("rb") as file:
            check_bytes(os.fstat(file.fileno()).st_size, most, path)
            return read_up_to(file, most, path)
    except OSError as error:
        raise InputError(f"Can't read {path} ({error.strerror}). Check the path.") from None


def read_up_to(stream: BufferedIOBase, most: int, path: Path) -> bytes:
    """For a pipe or an archive, whose size is not known beforehand."""
    data = bytearray()
    while chunk := stream.read(2**20):
        data += chunk
        check_bytes(len(data), most, path)
    return bytes(data)


def read_text(path: Path) -> str:
    return decode(read_bytes(path, TEXT_BYTES), path)


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """The text, with no byte-order mark and with Unix line ends."""
    used = encoding or chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, compat_names=False
    ).get("encoding")
    try:
        text = data.decode(used or "utf-8")
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Try utf-8, cp1252 or cp1251.") from None
    except UnicodeError:
        raise InputError(f"{path} is not {encoding or 'UTF-8'} text. {_REMEDY}") from None
    if used == "cp1252" and not encoding:
        _warn_of_cp1252(path)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@cache
def _warn_of_cp1252(path: Path) -> None:
    """Almost any bytes pass for cp1252, so only the user can tell. Each file is named once."""
    logging.getLogger(__name__).warning(
        "Warning: %s is not UTF-8, and was read as Western European (cp1252). Is that wrong? %s",
        path,
        _REMEDY,
    )
