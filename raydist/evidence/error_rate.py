"""Sharing one 5% between a comparison's tests."""

from dataclasses import dataclass

from raydist.stats.permutation import ALPHA


@dataclass(frozen=True)
class ErrorRate:
    """The 5% is split evenly between the test of any difference and the other families of tests.

    None waits for another, or a topic that only the search can find would stay hidden. Once the
    models are shown to differ, that test's part passes to the others, which keeps the whole at 5%
    (a graphical procedure, in the sense of Bretz et al., 2009).
    """

    difference_p: float
    families: int
    """1 for the changes, or 2 where distances can confirm themes too."""

    @property
    def share(self) -> float:
        """Each one's part at the start."""
        return ALPHA / (self.families + 1)

    @property
    def differ(self) -> bool:
        return self.difference_p <= self.share

    @property
    def level(self) -> float:
        """Each family's part, now that the test of any difference is done."""
        return ALPHA / self.families if self.differ else self.share

    def adjusted(self, p: float) -> float:
        """From a p-value that allows for its own family, one that allows for all of the tests."""
        return min(1.0, p * (self.families + 1), self.after_difference(p * self.families))

    def after_difference(self, p: float) -> float:
        """The p-value of a test that counts only if the models are shown to differ."""
        return max(p, self.difference_p * (self.families + 1))
