"""Text files in whatever encoding they were saved."""

import codecs
from pathlib import Path

from raydist.errors import InputError

# UTF-32's marks start with UTF-16's, so they come first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path) -> bytes:
    try:
        return path.expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path} ({error.strerror}). Check the path.") from None


def read_text(path: Path) -> str:
    """The file's text, with no byte-order mark and with Unix line ends."""
    return decode(read_bytes(path), path).replace("\r\n", "\n").replace("\r", "\n")


def decode(data: bytes, path: Path) -> str:
    marked = [encoding for mark, encoding in _MARKS if data.startswith(mark)][:1]
    head = data[:400]
    if not marked and head.count(0) > len(head) / 4:
        marked = ["utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"]
    for encoding in marked or ["utf-8", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if encoding == "utf-8" or "\0" not in text:
            return text.lstrip("\ufeff")
    raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
