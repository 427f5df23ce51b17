"""All of a comparison's tests, at one look at its evidence."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from raydist.evidence.changes import Claim, confirmed_claims
from raydist.evidence.difference import difference_p
from raydist.evidence.error_rate import ErrorRate
from raydist.evidence.fresh import FreshCases
from raydist.evidence.roles import Proof
from raydist.evidence.shortlist import shortlist
from raydist.evidence.themes import tested_nominees
from raydist.results.comparison import Distinguisher, Judging, Theme, Verdict
from raydist.traits.base import Trait


@dataclass(frozen=True)
class Findings:
    """What the tests confirmed on the fresh cases, within one error rate."""

    fresh: FreshCases
    traits: Sequence[Trait]
    rate: ErrorRate
    claims: Sequence[Claim]
    """Every change that is confirmed."""
    listed: Sequence[Claim]
    """Those that a report lists, the most telling first."""
    left_out: Sequence[Claim]
    """Those for which the list has no room."""
    slight: Sequence[Claim]
    """Those that are too small to list."""
    themes: Sequence[Theme]
    distinguishers: Sequence[Distinguisher]
    judging: Judging | None

    @classmethod
    def of(
        cls,
        fresh: FreshCases,
        traits: Sequence[Trait],
        named: Collection[str],
        seed: int,
        alpha: float,
        look: float = 1,
        judging: Judging | None = None,
    ) -> Self:
        """Run the tests, with a share `look` of `alpha`. Changes in `named` traits are listed."""
        roles, of_answers = fresh.roles, [t for t in traits if not (t.nominated or t.of_pairs)]
        families = 2 if roles.confirmation and roles.proof is not Proof.NONE else 1
        rate = ErrorRate(difference_p(fresh, of_answers, seed, alpha * look), families, alpha, look)
        claims = confirmed_claims(fresh, traits, rate, seed)
        listed, left_out, slight = shortlist(fresh, claims, named)
        nominees = tested_nominees(fresh, listed, rate, seed)
        return cls(fresh, traits, rate, claims, listed, left_out, slight, *nominees, judging)

    @property
    def fixed(self) -> list[Trait]:
        """The traits that no reading of the answers suggested."""
        return [trait for trait in self.traits if not trait.nominated]

    @property
    def nominees(self) -> list[Theme | Distinguisher]:
        return [*self.themes, *self.distinguishers]

    @property
    def verdict(self) -> Verdict:
        stands_out = any(nominee.confirmed for nominee in self.nominees)
        if stands_out or any(claim.place.topics for claim in self.listed):
            return "differ_by_topic"
        differ = self.listed or self.slight or self.rate.differ
        return "differ_evenly" if differ else "no_difference_found"

    @property
    def verdict_p(self) -> float:
        """The p-value that decides the verdict. It allows for all of the tests."""
        confirmed = [nominee.p_value for nominee in self.nominees if nominee.confirmed]
        confirmed += [claim.p_value for claim in (*self.listed, *self.slight)]
        return min([self.rate.after_difference(0), *confirmed])
