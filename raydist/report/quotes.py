"""The answers that a comparison quotes: for a change, far apart, in conflict, or newly wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from raydist.evidence.changes import Claim, rows_of
from raydist.evidence.fresh import FreshCases
from raydist.evidence.marks import marks_in
from raydist.evidence.pairing import Exchange, Paired
from raydist.evidence.table import Evidence
from raydist.results.comparison import Conflicts, Example, Illustration, Turn, Turns
from raydist.stats.permutation import Indices
from raydist.traits.base import Span
from raydist.traits.correct import Correct

Marked = tuple[str, list[Span]]
"""A text, and where a trait is in it."""

_FOR_A_CHANGE, _FURTHEST, _CONFLICTS = 3, 20, 50
_LISTED = 20  # In each direction.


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
        shown = {m: side for m, side in zip(evidence.models, sides, strict=True) if side}
        yield Illustration(
            **about(evidence, case),
            answers={model: text for model, (text, _) in shown.items()},
            marks={model: marks for model, (_, marks) in shown.items()},
        )


def _with_trait(fresh: FreshCases, case: int, claim: Claim) -> Iterator[Marked | None]:
    """Each model's sample that shows the change best. In a split, one model has none."""
    values = fresh.evidence.values(claim.trait.name)
    for rows, sign in zip(fresh.pairing.rows[case], (-claim.sign, claim.sign), strict=True):
        if not rows:
            yield None
            continue
        best = rows[int(np.nan_to_num(sign * values[rows], nan=-np.inf).argmax())]
        text = fresh.evidence.replies[best].answer.text
        yield text, marks_in(text, claim.trait)


def _with_sentences(exchange: Exchange, sentences: Sequence[str]) -> Iterator[Marked | None]:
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
            Example(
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


def _turned(paired: Paired, rows: Indices) -> tuple[Indices, Indices]:
    """The cases that went wrong, and those that went right. Of several samples, most decide."""
    a, b = paired.a[rows], paired.b[rows]
    return rows[(a > 0.5) & (b < 0.5)], rows[(a < 0.5) & (b > 0.5)]


def turn_counts(paired: Paired, rows: Indices) -> str:
    """How many of these cases turned each way, in words. It is empty if none did."""
    wrong, right = map(len, _turned(paired, rows))
    if not (wrong or right):
        return ""
    return f"{wrong:,} went from right to wrong, and {right:,} from wrong to right"


def turns_of(fresh: FreshCases, trait: Correct) -> Turns | None:
    """What became of the answers to the questions with a gold.

    None where no answer is right: such a column is no gold, but a label or a model answer.
    """
    paired, labels = fresh.tested(trait), fresh.evidence.models
    rows = np.flatnonzero(paired.known)
    if fresh.unpaired or not (paired.a[rows].any() or paired.b[rows].any()):
        return None
    lasts = fresh.evidence.reader.lasts

    def shown(row: int, now_right: bool) -> Turn:
        question = fresh.evidence.cases[row].question
        picks = (
            max(
                (lasts[at] for at in side),
                key=lambda last: bool(last.answer.text) and bool(trait.mark(last)) == right,
            ).answer
            for side, right in zip(fresh.pairing.rows[row], (not now_right, now_right), strict=True)
        )
        return Turn(
            **about(fresh.evidence, row),
            answers={label: answer.text for label, answer in zip(labels, picks, strict=True)},
            gold=question.gold or "",
            now_right=now_right,
        )

    unparsed = Counter(
        label
        for sides in fresh.pairing.rows
        for label, side in zip(labels, sides, strict=True)
        for reply in (lasts[at] for at in side)
        if trait.applies(reply) and trait.mark(reply) is None
    )
    wrong, right = _turned(paired, rows)
    return Turns(
        n=len(rows),
        right_to_wrong=len(wrong),
        wrong_to_right=len(right),
        unparsed=dict(unparsed),
        examples=[
            shown(row, bool(n)) for n, some in enumerate((wrong, right)) for row in some[:_LISTED]
        ],
    )
