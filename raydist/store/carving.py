"""Finding a store's records in the bytes of its file, where SQLite can no longer get to them.

A record is a cell on a leaf page, as in sqlite.org/fileformat.html. Its header gives the size of
each column, so it can be read without the page's own header, or the pages that led to it.
"""

import re
from collections.abc import Iterator, Sequence
from mmap import mmap

_USUAL_PAGE = 4096
_VARINT = rb"[\x80-\xff]{0,4}[\x00-\x7f]"


def carve(data: mmap, kinds: Sequence[str]) -> Iterator[tuple[bytes, bytes, bytes, int | None]]:
    """The kind, key, value and checksum of all that looks like a record, damaged or not."""
    stated = int.from_bytes(data[16:18])
    page = stated if stated >= 512 and stated.bit_count() == 1 else _USUAL_PAGE
    # The header's size; a null for the id; three texts' types, and perhaps an integer's. JSON
    # escapes a null byte, so no value can look like this.
    names = "|".join(kinds).encode()
    header = re.compile(
        rb"[\x05-\x0f]\x00(%s)(%s)(%s)([\x00-\x09]?)(?=%s)" % (*[_VARINT] * 3, names)
    )
    for found in header.finditer(data):
        if data[found.start()] != len(found[0]):
            continue
        sizes = [max(0, _number(found[column]) - 13) // 2 for column in (1, 2, 3)]
        of_checksum = found[4][0] if found[4] else 0
        width = (0, 1, 2, 3, 4, 6, 0, 0, 0, 0)[of_checksum]
        body = _payload(data, found.start(), len(found[0]) + sum(sizes) + width, page)[
            len(found[0]) :
        ]
        key, value, end = sizes[0], sizes[0] + sizes[1], sum(sizes)
        checksum = int.from_bytes(body[end:]) + (of_checksum == 9) if of_checksum else None
        yield body[:key], body[key:value], body[value:end], checksum


def _number(varint: bytes) -> int:
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(reversed(varint)))


def _payload(data: mmap, start: int, size: int, page: int) -> bytes:
    """One that is too long for its page goes on in a chain of others, which may be broken."""
    most, least = page - 35, (page - 12) * 32 // 255 - 23
    if size <= most:
        return data[start : start + size]
    here = least + (size - least) % (page - 4)
    here = here if here <= most else least
    payload, link = bytearray(data[start : start + here]), start + here
    while len(payload) < min(size, len(data)):
        link = (int.from_bytes(data[link : link + 4]) - 1) * page
        if not 0 < link < len(data) - 4:
            break
        payload += data[link + 4 : link + page]
    return bytes(payload[:size])
