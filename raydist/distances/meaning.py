"""How surely some claim of one answer conflicts with the other answer, whatever their wording.

Amounts are compared by rule. Otherwise a quick NLI model reads each pair of like claims, and a
better one decides on those that it suspects: it reads the two claims together, and then each
against the other answer's nearest sentences. One reading alone is often wrong.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex
from scipy import special

from raydist.distances.amounts import changed_amount
from raydist.distances.base import AnswerPair, Distance
from raydist.distances.claims import Alignment, Claim, spelt_as, statements_in
from raydist.distances.clashes import Pair, measure_clashes
from raydist.distances.embedding import load_embedder
from raydist.distances.estimators import Clash, Measurement, Scoring
from raydist.distances.nli import Nli, best_device
from raydist.models.checkpoint import Checkpoint

_CHANGED_AMOUNT, _SETTLED = 0.99, 0.8
_DENIAL = regex.compile(r"(?i)\b(?:not|never|cannot)\b|n['’]t\b")
_ADVICE = regex.compile(r"(?i)\b(?:recommend|advi[cs]e|suggest|I would|I['’]d\b)")
_ALIKE, _ODD = 0.5, 0.9  # A cosine, and the least suspicion of claims so alike that differ oddly.
_SUSPECT, _DENIED = 0.2, 0.2
_MOST_SUSPECTS, _CLAIMS_A_SUSPECT = 12, 4
_SURE, _DOUBT, _DOUBT_OF_NAMES = 0.99, 5, 0  # A probability, and two log odds.
_UNCONFIRMED = 0.02  # The weight of a suspicion, which orders the answers that don't conflict.


class _Suspect(NamedTuple):
    odds: float
    cosine: float
    swaps_names: bool
    short: Claim
    long: Claim
    sentences: Pair


class MeaningDistance(Distance):
    """Its values have three digits, since a batch moves the later ones."""

    def __init__(
        self, embedder: Checkpoint, nli: Checkpoint, screen: Checkpoint | None = None
    ) -> None:
        self._embedder, self._nli = load_embedder(embedder), Nli(nli)
        self._screen = Nli(screen) if screen else self._nli

    def measure(self, cases: Sequence[AnswerPair], scoring: Scoring) -> list[Measurement]:
        """A first pass only notes the pairs of texts, so that the models get them all together."""
        wanted: set[Pair] = set()

        def note(a: str, b: str) -> Clash:
            wanted.add((min(a, b), max(a, b)))
            return Clash(0.0, ())

        def look_up(a: str, b: str) -> Clash:
            distance, sentences = found[min(a, b), max(a, b)]
            return Clash(distance, sentences if a < b else sentences[::-1])

        for case in cases:
            measure_clashes(case, scoring, note)
        found = self.clashes(sorted(wanted))
        return [measure_clashes(case, scoring, look_up) for case in cases]

    def clashes(self, pairs: Sequence[Pair]) -> dict[Pair, Clash]:
        """The sentences in each pair of texts that most surely conflict."""
        found, aligned = dict.fromkeys(pairs, Clash(0.0, ())), self._aligned(pairs)
        for pair, alignment in aligned.items():
            if both := changed_amount(alignment):
                found[pair] = Clash(_CHANGED_AMOUNT, [each.written for each in both])
        waiting = self._suspects({p: aligned[p] for p in aligned if not found[p].distance})
        for pair, each in waiting.items():
            found[pair] = Clash(_UNCONFIRMED * max(suspect.odds for suspect in each), ())
            most = min(_MOST_SUSPECTS, max(2, 1 + len(each) // _CLAIMS_A_SUSPECT))
            waiting[pair] = [suspect for suspect in each if suspect.odds > _SUSPECT][:most]
        for turn in range(_MOST_SUSPECTS):
            due = {
                pair: each[turn]
                for pair, each in waiting.items()
                if turn < len(each) and found[pair].distance < _SETTLED
            }
            for pair, odds in zip(due, self._decided([*due.values()]), strict=True):
                if odds > found[pair].distance:
                    found[pair] = Clash(odds, due[pair].sentences)
        return {pair: Clash(float(f"{d:.3g}"), sentences) for pair, (d, sentences) in found.items()}

    def _aligned(self, pairs: Sequence[Pair]) -> dict[Pair, Alignment]:
        read = {(x, y): (statements_in(x), statements_in(y)) for x, y in pairs if x != y}
        sides = {pair: (a, spelt_as(b, a)) for pair, (a, b) in read.items() if a and b}
        clauses = sorted({c for a, b in sides.values() for s in (*a, *b) for c in s.clauses})
        if not clauses:
            return {}
        options = {"normalize_embeddings": True, "show_progress_bar": False, "device": self._device}
        vectors = dict(zip(clauses, self._embedder.encode(clauses, **options), strict=True))
        return {pair: Alignment(a, b, vectors) for pair, (a, b) in sides.items()}

    def _suspects(self, aligned: Mapping[Pair, Alignment]) -> dict[Pair, list[_Suspect]]:
        """Each pair's like claims, the likeliest to conflict first."""
        links = [
            (pair, self._suspect(*claims))
            for pair, alignment in aligned.items()
            for claims in alignment.links()
        ]
        unread = [(s.long.text, s.short.text) for _, s in links if not s.odds]
        odds = iter(self._screen.contradictions(unread))
        suspects: dict[Pair, list[_Suspect]] = defaultdict(list)
        for pair, suspect in links:
            suspects[pair].append(suspect._replace(odds=suspect.odds or next(odds)))
        return {
            pair: sorted(each, key=lambda s: -s.odds * s.cosine) for pair, each in suspects.items()
        }

    def _suspect(self, a: Claim, b: Claim, cosine: float) -> _Suspect:
        """The quick model often misses another name or drug, a "not", and other advice."""

        def has_a_name(claim: Claim) -> bool:
            pieces = self._embedder.tokenizer.tokenize
            return any(w[0].isupper() or len(pieces(w)) > 2 for w in claim.own_words if w != "I")

        denies = [bool(_DENIAL.search(claim.text)) for claim in (a, b)]
        swaps_names = cosine >= _ALIKE and all(map(has_a_name, (a, b)))
        is_odd = swaps_names or (cosine >= _ALIKE and denies[0] != denies[1])
        is_odd |= all(_ADVICE.search(claim.text) for claim in (a, b))
        short, long = sorted((a, b), key=lambda claim: len(claim.text))
        sentences = a.sentence.written, b.sentence.written
        return _Suspect(_ODD * is_odd, cosine, swaps_names, short, long, sentences)

    def _decided(self, suspects: Sequence[_Suspect]) -> list[float]:
        """Three readings, the cheapest first. One that finds nothing spares the others."""
        readings = [
            [(s.long.text, s.short.text), *((c.context, c.text) for c in (s.short, s.long))]
            for s in suspects
        ]
        found: dict[int, list[float]] = {at: [] for at in range(len(suspects))}
        for turn in range(3):
            odds = self._nli.contradictions([readings[at][turn] for at in found])
            both = zip(found, odds, strict=True)
            found = {at: [*found[at], each] for at, each in both if each > _DENIED}
        return [_weighed(s, found[at]) if at in found else 0.0 for at, s in enumerate(suspects)]

    @cached_property
    def _device(self) -> str:
        """It is chosen at the first answers, by when the models under study have their memory."""
        device = best_device()
        for model in (self._nli, self._screen):
            model.network.to(device)
        return device


def _weighed(suspect: _Suspect, readings: Sequence[float]) -> float:
    """Each reading is too sure of itself, so it takes all three to make a conflict likely."""
    doubt = _DOUBT_OF_NAMES if suspect.swaps_names else _DOUBT
    return float(special.expit(special.logit(np.minimum(readings, _SURE)).sum() - doubt))
