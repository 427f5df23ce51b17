"""The answers that a comparison's result quotes: for a change, far apart, or in conflict."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from raydist.evidence.changes import Claim
from raydist.evidence.fresh import FreshCases
from raydist.evidence.pairing import Exchange
from raydist.evidence.shortlist import rows_of
from raydist.evidence.table import Evidence
from raydist.results import Conflict, Conflicts, Example, Illustration
from raydist.traits.base import Span

_FOR_A_CHANGE, _MARKS, _FURTHEST, _CONFLICTS = 3, 30, 20, 50


def illustrations(fresh: FreshCases, claim: Claim) -> Iterator[Illustration]:
    """Cases on which a change is plain: of the half with the largest gaps, some shorter ones."""
    evidence, gaps = fresh.evidence, claim.sign * fresh.tested(claim.trait).gaps
    cases = rows_of(fresh, claim)
    cases = cases[gaps[cases] > 0]
    cases = cases[gaps[cases] >= np.median(gaps[cases])]
    lengths = np.nan_to_num(fresh.length.a[cases]) + np.nan_to_num(fresh.length.b[cases])
    shortest_first, clashes = cases[np.argsort(lengths, kind="stable")], evidence.clashes()
    for case in shortest_first[len(cases) // 8 :: 1 + len(cases) // 6][:_FOR_A_CHANGE]:
        if claim.trait.of_pairs and (found := clashes[case]) and found.worst:
            sides = _with_sentences(fresh.pairing.exchanges[case], found.worst.sentences)
        else:
            sides = _with_trait(fresh, case, claim)
        texts, marks = zip(*sides, strict=True)
        yield Illustration(
            **about(evidence, case),
            answers=dict(zip(evidence.models, texts, strict=True)),
            marks=dict(zip(evidence.models, marks, strict=True)),
        )


def _with_trait(fresh: FreshCases, case: int, claim: Claim) -> Iterator[tuple[str, list[Span]]]:
    """Each model's sample that shows the change best, and where the trait is in it."""
    values = fresh.evidence.values(claim.trait.name)
    for rows, sign in zip(fresh.pairing.rows[case], (-claim.sign, claim.sign), strict=True):
        best = rows[int(np.nan_to_num(sign * values[rows], nan=-np.inf).argmax())]
        text = fresh.evidence.replies[best].answer.text
        yield text, [*islice(claim.trait.spans(text), _MARKS)]


def _with_sentences(
    exchange: Exchange, sentences: Sequence[str]
) -> Iterator[tuple[str, list[Span]]]:
    """Each model's sample that has its conflicting sentence, and where that is in it."""
    for samples, sentence in zip((exchange.a, exchange.b), sentences, strict=True):
        text = next((answer.text for answer in samples if sentence in answer.text), sentence)
        yield text, [(start := text.index(sentence), start + len(sentence))]


def furthest_apart(fresh: FreshCases) -> list[Example]:
    """The fresh cases with the largest distances."""
    evidence = fresh.evidence
    distances = np.nan_to_num(evidence.distances()[: fresh.roles.fresh])
    return [
        Example(
            **about(evidence, case), answers=evidence.first_texts(case), distance=distances[case]
        )
        for case in np.argsort(-distances, kind="stable")[:_FURTHEST].tolist()
        if distances[case] > 0
    ]


def conflicts_of(fresh: FreshCases) -> Conflicts | None:
    """The fresh cases on which the models conflict, if the distance looks for that.

    Those on which each model agrees with itself come first.
    """
    evidence = fresh.evidence
    read = {case: c for case, c in enumerate(evidence.clashes()[: fresh.roles.fresh]) if c}
    if not read:
        return None
    found = [(case, (c.own or 0) - c.between, c.worst) for case, c in read.items() if c.worst]
    found.sort(key=lambda each: (each[1], -each[2].distance))
    return Conflicts(
        n=len(read),
        count=len(found),
        tested=any(clashes.gap is not None for clashes in read.values()),
        examples=[
            Conflict(
                **about(evidence, case),
                answers=dict(zip(evidence.models, clash.sentences, strict=True)),
                distance=clash.distance,
            )
            for case, _, clash in found[:_CONFLICTS]
        ],
    )


def about(evidence: Evidence, case: int) -> dict[str, Any]:
    """The fields by which a quote says which case it is from."""
    question = evidence.cases[case].question
    return {"topics": evidence.topics(question.topics), "question": question.in_brief}
