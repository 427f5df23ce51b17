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


class Runs(NamedTuple):
    """The runs of one size that enough texts have."""

    size: int
    texts: sparse.csc_array
    """Texts × runs: 1 where the text has the run."""
    at: Indices
    """For each place in the corpus, the run that starts there, or -1."""
    somewhere: Indices
    """For each run, a place at which it starts."""


class Corpus:
    """Tokens are numbered in sorted order, so that nothing depends on the order of the texts."""

    def __init__(self, texts: Sequence[str], token_pattern: str) -> None:
        read = [t if len(t) <= _HEAD + _TAIL else f"{t[:_HEAD]}\n{t[-_TAIL:]}" for t in texts]
        tokens = pl.Series(read, dtype=pl.String).str.extract_all(token_pattern)
        sizes, flat = tokens.list.len().to_numpy().astype(int), tokens.explode().drop_nulls()
        spellings = flat.unique().sort()
        ids = flat.cast(pl.Enum(spellings)).to_physical().to_numpy().astype(np.int64) + 1
        self.size = len(texts)
        self.spellings: list[str] = ["", *spellings]
        # One more START ends the corpus, so that no run reads past it.
        self.ids: Indices = np.insert(ids, np.concatenate([[0], sizes.cumsum()]), START)
        self.text_at: Indices = np.append(np.repeat(np.arange(self.size), sizes + 1), -1)

    def runs(self, longest: int, fewest: int, usable: NDArray[np.bool] | None = None) -> list[Runs]:
        """Runs of each size that `fewest` texts have, made of the `usable` tokens alone."""
        goes_on = self.ids != START if usable is None else usable[self.ids] & (self.ids != START)
        places = np.flatnonzero((goes_on | (self.ids == START))[:-1])
        keys, found = self.ids[places], []
        for size in range(1, longest + 1):
            _, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
            cells = np.ones(len(places)), (self.text_at[places], numbers)
            texts = sparse.csc_array(cells, shape=(self.size, len(first))).sign()
            common = np.diff(texts.indptr) >= fewest
            at = np.full(len(self.ids), -1)
            at[places] = np.where(common, common.cumsum() - 1, -1)[numbers]
            found.append(Runs(size, texts[:, common], at, places[first[common]]))
            # A run can be common only if the run that it extends is.
            places = places[at[places] >= 0]
            places = places[goes_on[places + size]]
            keys = at[places] * len(self.spellings) + self.ids[places + size]
        return found
