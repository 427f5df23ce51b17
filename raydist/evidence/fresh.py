"""The fresh cases of a comparison, and the traits that its other cases suggest."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from raydist.evidence.pairing import Paired, Pairing
from raydist.evidence.places import Places
from raydist.evidence.roles import Roles
from raydist.evidence.split import Split, blocks_of
from raydist.evidence.table import Evidence
from raydist.structure import prose_in
from raydist.topics import TopicTree
from raydist.topics.tree import Node
from raydist.traits import LENGTH, VERSION
from raydist.traits.base import Trait
from raydist.traits.mining import mine
from raydist.traits.phrases import Phrase
from raydist.traits.recorded import ServedBy
from raydist.traits.structured import parts_that_differ

_MOST_MINED_PLACES, _MOST_VERSIONS = 200, 10


class FreshCases:
    """The cases that were chosen without sight of their answers, and the places among them.

    A fixed trait is tested on them all. A trait that was nominated by reading answers is tested on
    the `held_out` ones alone, which it did not read.
    """

    def __init__(
        self,
        evidence: Evidence,
        roles: Roles,
        segments: Sequence[str] = (),
        *,
        unpaired: bool = False,
    ) -> None:
        """Each value in the columns `segments` is a place too, as a topic is."""
        self.evidence, self.roles, self.unpaired = evidence, roles, unpaired
        self.held_out = ~np.isin(range(roles.fresh), [*roles.nominating])
        cases, tree = evidence.cases[: roles.fresh], evidence.tree
        own = [case.segments(segments) for case in cases]
        if ids := sorted({id for each in own for id in each if id not in tree}):
            tree = TopicTree([*tree.nodes, *(Node(id, id, None) for id in ids)])
        topics = [(*case.question.topics, *each) for case, each in zip(cases, own, strict=True)]
        self.places = Places(tree, topics, roles.baseline, roles.confirmation)
        if unpaired:
            blocks = blocks_of(evidence, [topics, [case.question.topics for case in cases]])
            self.pairing: Pairing = Split(evidence, range(roles.fresh), blocks)
        else:
            self.pairing = Pairing(evidence, range(roles.fresh))
        self.nominating = self.pairing.among(roles.nominating)

    def tested(self, trait: Trait) -> Paired:
        """A trait's values on the cases on which it may be tested."""
        paired = self.pairing[trait]
        if not trait.nominated:
            return paired
        return paired._replace(
            gaps=paired.gaps * self.held_out,
            known=paired.known & self.held_out,
            scores=paired.scores * self.held_out[self.pairing.unit_cases],
        )

    @cached_property
    def length(self) -> Paired:
        return self.pairing[self.evidence.built_in(LENGTH)]

    def tools_and_fields(self) -> list[Trait]:
        """The traits of the tools and the JSON fields on which the answers most often differ."""
        return parts_that_differ(self.pairing.rivals)

    def versions(self) -> list[Trait]:
        """A trait for each of the commonest versions, where the first model had several."""
        first, second = map(self.evidence.versions, self.evidence.models)
        common = (first + second).most_common(_MOST_VERSIONS) if len(first) > 1 else []
        return [ServedBy(VERSION, (), version) for version, _ in common]

    def mined_phrases(self) -> list[Phrase]:
        """The phrases and openings that the nominating answers suggest."""
        read = self.nominating
        if not read.weights.nnz:
            return []
        prose = [*map(prose_in, read.texts)]  # Tools and fields are traits of their own.
        lengths = read[self.evidence.built_in(LENGTH)].gaps
        return mine(prose, read.weights, lengths, self.places_in(read))

    def places_in(self, read: Pairing) -> sparse.csr_array:
        """The matrix of places × some cases that nominate. Its first place is all of them."""
        topics = [question.topics for question, *_ in read.exchanges]
        places = Places(self.evidence.tree, topics, len(read), {})
        largest = sorted(places.topical, key=lambda place: -len(place.rows))[:_MOST_MINED_PLACES]
        return places.matrix([places.everywhere, *largest])
