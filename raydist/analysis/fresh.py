"""A comparison's answers, parted into those that nominate traits and those that test them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from raydist.analysis.answered import Answered, Exchange, Paired
from raydist.analysis.confirmation import Measured
from raydist.analysis.conflicts import clash_in, contradictions
from raydist.analysis.places import Places
from raydist.dialogue import Question
from raydist.topics import TopicTree
from raydist.traits import CONTRADICTS, LENGTH, built_in
from raydist.traits.base import Trait
from raydist.traits.mining import mine
from raydist.traits.phrases import Phrase
from raydist.traits.structured import parts_that_differ

_MOST_MINED_PLACES = 200


class FreshAnswers:
    """The answers to the questions that were chosen without sight of their answers.

    A fixed trait is tested on them all. A trait that was nominated by reading answers is tested on
    the `held_out` ones alone, which it did not read.
    """

    def __init__(
        self, measured: Measured, tree: TopicTree, exchange: Callable[[Question], Exchange]
    ) -> None:
        questions = list(measured.all_fresh)
        row = {question: number for number, question in enumerate(questions)}
        confirmation = {n: [row[q] for q in own] for n, own in measured.confirmation.items()}
        self.answered = Answered(map(exchange, questions))
        self.clashes = [*map(clash_in, measured.all_fresh.values())]
        if any(m.clashes for m in measured.all_fresh.values()):
            self.answered[CONTRADICTS] = contradictions(measured.all_fresh)
        self.places = Places(
            tree, [q.topics for q in questions], len(measured.baseline), confirmation
        )
        read = measured.nominating
        self.nominating = Answered(map(exchange, read))
        self.held_out = ~np.isin(range(len(questions)), [row[q] for q in read if q in row])

    def tested(self, trait: Trait) -> Paired:
        """A trait's values on the questions on which it may be tested."""
        paired = self.answered[trait]
        if not trait.nominated:
            return paired
        return paired._replace(gaps=paired.gaps * self.held_out, known=paired.known & self.held_out)

    @cached_property
    def length(self) -> Paired:
        return self.answered[built_in(LENGTH)]

    def parts(self) -> list[Trait]:
        """The tools and fields that are worth a test."""
        return parts_that_differ((a, b) for _, a, b in self.answered.exchanges)

    def mined(self) -> list[Phrase]:
        """The phrases and openings that the nominating answers suggest."""
        read = self.nominating
        if not read.weights.nnz:
            return []
        places = Places(
            self.places.tree, [e.question.topics for e in read.exchanges], len(read), {}
        )
        largest = sorted(places.topical, key=lambda place: -len(place.rows))[:_MOST_MINED_PLACES]
        rows = places.matrix([places.everywhere, *largest])
        return mine(read.prose, read.weights, read[built_in(LENGTH)].gaps, rows)
