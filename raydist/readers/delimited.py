"""CSV and its relatives, as rows of text.

Polars needs a rectangle. Saved files have titles, comments and ragged rows, so the standard
library's tokeniser splits them first, and keeps each row's line for error messages.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from raydist.errors import InputError
from raydist.readers.layout import HEAD, Layout, Reading, Row

_NAMED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
FORMULA = re.compile(r"'*\s*[=+@-]")
"""A spreadsheet would run a cell that starts so, unless an apostrophe is put before it."""
_DISARMED = re.compile(f"'{FORMULA.pattern}")


def delimited_rows(
    text: str, path: Path, layout: Layout, reading: Reading
) -> tuple[list[Row], list[int]]:
    """The rows, and the lines of the comments between them."""
    csv.field_size_limit(2**31 - 1)
    separator = _NAMED.get(reading.separator or "", reading.separator)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"--separator takes one character or `tab`, not {separator!r}.")
    if declared := re.match(r'"?sep=(.)"?[^\w\n]*\n', text, re.IGNORECASE):  # Excel's hint.
        separator, text = separator or declared[1], "\n" + text[declared.end() :]

    def fit(candidate: str) -> tuple[int, int, int]:
        rows: list[Row] = []
        with suppress(csv.Error):
            rows.extend(islice(_Splitter(text[:2_000_000], candidate, layout, reading), HEAD))
        at, lacks = layout.find_header(rows, reading)
        return lacks, at, -len(rows[at].cells) if rows else 0

    splitter = _Splitter(text, separator or min(",\t;|", key=fit), layout, reading)
    try:
        return list(splitter), splitter.comments
    except csv.Error:
        raise InputError(
            f"{path}, line {splitter.start}: a quoted cell is not closed where it should be. "
            'Put the whole cell in double quotes, and double those inside it ("").'
        ) from None


class _Splitter:
    def __init__(self, text: str, separator: str, layout: Layout, reading: Reading) -> None:
        self._lines = list(io.StringIO(text))
        self._separator, self._layout, self._reading = separator, layout, reading
        self._header: list[str] | None = None
        self._next = 0
        self.start = 0
        self.comments: list[int] = []

    def __iter__(self) -> Iterator[Row]:
        while self._next < len(self._lines):
            self.start, line = self._next + 1, self._lines[self._next]
            if self._header is None:
                cells = self._before_a_header(line)
                self._header = cells if self._is_header(cells) else None
            elif self._is_comment(line, self._header):
                self.comments.append(self.start)
                self._next += 1
                continue
            else:
                cells = self._record(len(self._header))
            yield Row(self.start, [cell[1:] if _DISARMED.match(cell) else cell for cell in cells])

    def _is_header(self, cells: list[str]) -> bool:
        return not self._layout.missing(self._layout.candidates(cells, self._reading))

    def _before_a_header(self, line: str) -> list[str]:
        """A title is not CSV, and a stray quote in it must not swallow the header below."""
        first, alone = self._next, self._alone(line)
        if '"' in line:
            with suppress(csv.Error):
                cells = self._record(0)
                below = map(self._alone, self._lines[first + 1 : self._next])
                swallowed = (row for row in below if len(row) > 1 or len(alone) == 1)
                if self._is_header(cells) or not any(map(self._is_header, swallowed)):
                    return cells if self._next > first + 1 else alone
        self._next = first + 1
        return alone

    def _alone(self, line: str) -> list[str]:
        return next(
            csv.reader([line.rstrip("\n")], delimiter=self._separator, skipinitialspace=True), []
        )

    def _is_comment(self, line: str, header: list[str]) -> bool:
        """`#12,...` may be a row, and so may a Markdown heading in a column of free text."""
        if not line.lstrip(" ").startswith(("#", "//")):
            return False
        first = self._layout.candidates(header[:1], self._reading)
        marked = re.match(r" *(#+|//)\s", line) and first.keys().isdisjoint(self._layout.free_text)
        return bool(marked) or len(self._alone(line)) < sum(map(bool, header))

    def _record(self, width: int) -> list[str]:
        first = self._next
        rest = (self._lines[at] for at in range(first, len(self._lines)))
        reader = csv.reader(rest, delimiter=self._separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            # Spaces after a closing quote, or a file that doesn't quote at all.
            padded = self._with_padding(first)
            cells = self._lines[first].rstrip("\n").split(self._separator)
            if padded:
                cells, self._next = padded[0], first + padded[1]
                return cells
            if self._separator != "\t" or len(cells) != width:
                raise
            self._next = first + 1
            return cells
        self._next = first + reader.line_num
        lines = self._lines[first : self._next]
        if len(lines) > 1 < width and all(line.count("\t") == width - 1 for line in lines):
            raise csv.Error  # Whole rows of an unquoted file, between two stray quotes.
        return cells

    def _with_padding(self, first: int) -> tuple[list[str], int] | None:
        """The record and its lines, if it is sound but for spaces after closing quotes."""
        last, quotes = first, self._lines[first].count('"')
        while quotes % 2 and last + 1 < len(self._lines):
            last += 1
            quotes += self._lines[last].count('"')
        record = "".join(self._lines[first : last + 1])
        tidy = re.sub(r'("(?:[^"]|"")*+") *', r"\1", record)
        reader = csv.reader([tidy], delimiter=self._separator, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            return next(reader), last + 1 - first
        return None
