"""Text files in whatever encoding they were saved."""

import os
import re
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import chardet

from raydist.errors import InputError
from raydist.readers.limits import TABLE_BYTES, TEXT_BYTES, check_bytes

# What editors and spreadsheets save as. A guess among more would often be silently wrong.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# Any bytes pass for cp1252, so it is refused where it would be wrong. Western text has an accent
# here and there: not long runs of them, as other alphabets do, nor the pairs of damaged UTF-8.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{5}|\xc3[\xa0-\xbf]|\xe2\x80")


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
    among: Any = {
        "include_encodings": _ENCODINGS,
        "max_bytes": len(data) + 1,
        "compat_names": False,
    }
    used = encoding or chardet.detect(data, **among)["encoding"] or "utf-8"
    try:
        if used == "cp1252" and not encoding and _NOT_WESTERN.search(data):
            raise UnicodeError
        text = data.decode(used)
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Try utf-8, cp1252 or cp1251.") from None
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or give its --encoding "
            "(such as cp1252, cp1251 or shift_jis)."
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
