"""Text files in whatever encoding they were saved."""

import codecs
import os
import re
from io import BufferedIOBase
from pathlib import Path

from raydist.errors import InputError
from raydist.readers.limits import TABLE_BYTES, TEXT_BYTES, check_bytes

# UTF-32's marks start with UTF-16's, so they come first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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
    try:
        text = data.decode(encoding or _encoding(data, path))
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Try utf-8, cp1252 or cp1251.") from None
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'whole'} text. Save it as UTF-8, or give --encoding."
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes, path: Path) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:400]
    if head.count(0) > len(head) / 4:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    try:
        data.decode()
    except UnicodeDecodeError as error:
        # Western text has an accent here and there. Other alphabets have them in long runs, and
        # damaged UTF-8 has whole characters beside the broken one: neither can be guessed.
        if b"\0" in data or _NOT_WESTERN.search(data):
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path}, line {line}: not UTF-8, and the encoding can't be told. Save it as "
                "UTF-8, or give --encoding (such as cp1252, cp1251 or shift_jis)."
            ) from None
        return "cp1252"
    return "utf-8"
