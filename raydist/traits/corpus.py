"""Many texts as one array of tokens, in which to count runs of tokens quickly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from raydist.stats.permutation import Indices

START = 0
"""The token before each text's first. A run that starts with it is an opening."""

_HEAD, _TAIL = 6000, 2000  # Of a longer text, the characters that are read.
_TEXTS_AT_ONCE = 2000


class Runs(NamedTuple):
    """The runs of one size that enough texts have."""

    size: int
    texts: sparse.csc_array
    """Texts × runs: 1 where the text has the run."""
    at: NDArray[np.int32]
    """For each place in the corpus, the run that starts there, or -1."""
    somewhere: NDArray[np.int32]
    """For each run, a place at which it starts."""


class Corpus:
    """Tokens are numbered in sorted order, so that nothing depends on the order of the texts."""

    def __init__(self, texts: Sequence[str], token_pattern: str) -> None:
        read = [t if len(t) <= _HEAD + _TAIL else f"{t[:_HEAD]}\n{t[-_TAIL:]}" for t in texts]
        numbers, found, sizes = dict[str, int](), [np.zeros(0, np.int32)], [np.zeros(0, int)]
        for at in range(0, len(read), _TEXTS_AT_ONCE):  # All tokens as text would fill the memory.
            some = pl.LazyFrame({"text": read[at : at + _TEXTS_AT_ONCE]}, {"text": pl.String})
            tokens = some.select(pl.col("text").str.extract_all(token_pattern)).collect()["text"]
            flat = tokens.explode().drop_nulls()
            own = flat.unique()
            known = np.array([numbers.setdefault(each, len(numbers)) for each in own], np.int32)
            found.append(known[flat.cast(pl.Enum(own)).to_physical().to_numpy()])
            sizes.append(tokens.list.len().to_numpy().astype(int))
        spellings, counts = sorted(numbers), np.concatenate(sizes)
        ids = (np.argsort([*map(numbers.__getitem__, spellings)]) + 1).astype(np.int32)
        self.size = len(texts)
        self.spellings: list[str] = ["", *spellings]
        # One more START ends the corpus, so that no run reads past it.
        self.ids = np.insert(ids[np.concatenate(found)], np.append(0, counts.cumsum()), START)
        self.text_at = np.append(np.repeat(np.arange(self.size), counts + 1), -1).astype(np.int32)

    def runs(self, longest: int, fewest: int, usable: NDArray[np.bool] | None = None) -> list[Runs]:
        """Runs of each size that `fewest` texts have, made of the `usable` tokens alone."""
        goes_on = self.ids != START if usable is None else usable[self.ids] & (self.ids != START)
        places = np.flatnonzero((goes_on | (self.ids == START))[:-1]).astype(np.int32)
        found: list[Runs] = []
        for size in range(1, longest + 1):
            if found:  # A run can be common only if the run that it extends is.
                places = places[found[-1].at[places] >= 0]
                places = places[goes_on[size - 1 :][places]]
            keys = (found[-1].at[places] if found else np.zeros(len(places))).astype(np.int64)
            keys *= len(self.spellings)
            keys += self.ids[size - 1 :][places]
            found.append(self._common(size, places, keys, fewest))
        return found

    def _common(self, size: int, places: NDArray[np.int32], keys: Indices, fewest: int) -> Runs:
        """Of the runs that start at these places, told apart by their keys, the common ones."""
        cells = keys * self.size
        cells += self.text_at[places]
        cells.sort()
        cells = cells[np.diff(cells, prepend=-1) != 0]  # Each run once for each text that has it.
        starts = np.flatnonzero(np.diff(cells // max(1, self.size), prepend=-1))
        counts = np.diff(starts, append=len(cells))
        is_common = counts >= fewest
        common, ends = cells[starts[is_common]] // max(1, self.size), counts[is_common].cumsum()
        rows = cells[np.repeat(is_common, counts)] % max(1, self.size)
        texts = (
            np.ones(len(rows), np.int8),
            rows.astype(np.int32),
            np.append(0, ends).astype(np.int32),
        )
        numbers = common.searchsorted(keys)
        is_known = np.append(common, -1)[numbers] == keys
        at, somewhere = np.full(len(self.ids), -1, np.int32), np.empty(len(common), np.int32)
        at[places[is_known]] = numbers[is_known]
        somewhere[numbers[is_known]] = places[is_known]
        return Runs(size, sparse.csc_array(texts, shape=(self.size, len(common))), at, somewhere)
