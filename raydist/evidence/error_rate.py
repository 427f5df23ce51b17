"""Sharing one error rate between a comparison's tests."""

from dataclasses import dataclass

from raydist.stats.permutation import ALPHA


@dataclass(frozen=True)
class ErrorRate:
    """The rate is split evenly between the test of any difference and the other families of tests.

    None waits for another, or a topic that only the search can find would stay hidden. Once the
    models are shown to differ, that test's part passes to the others, which keeps the whole rate
    (a graphical procedure, in the sense of Bretz et al., 2009).
    """

    difference_p: float
    families: int
    """1 for the changes, or 2 where distances can confirm themes too."""
    alpha: float = ALPHA
    """The run's chance of any false alarm. An adjusted p-value is set against it."""
    look: float = 1.0
    """The share of it that this look at the data has, in a run that may stop early."""

    @property
    def spent(self) -> float:
        """The error rate of this look."""
        return self.alpha * self.look

    @property
    def share(self) -> float:
        """Each one's part at the start."""
        return self.spent / (self.families + 1)

    @property
    def differ(self) -> bool:
        return self.difference_p <= self.share

    @property
    def level(self) -> float:
        """Each family's part, now that the test of any difference is done."""
        return self.spent / self.families if self.differ else self.share

    def adjusted(self, p: float) -> float:
        """From a p-value that allows for its own family, one that allows for all of the tests."""
        return min(self._from_the_start(p), self.after_difference(p * self.families))

    def after_difference(self, p: float) -> float:
        """The p-value of a test that counts only if the models are shown to differ."""
        return max(p / self.look, self._from_the_start(self.difference_p))

    def _from_the_start(self, p: float) -> float:
        return min(1.0, p * (self.families + 1) / self.look)
