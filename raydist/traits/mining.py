"""Mining phrases and openings that one model seems to use more. They are nominees, not findings."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from raydist.stats.permutation import Indices, Sparse
from raydist.texts.words import STOP_WORDS
from raydist.traits.base import Values
from raydist.traits.corpus import START, Corpus, Runs
from raydist.traits.phrases import BREAKS, WORD, Phrase, normal

_MOST, _MOST_FOR_A_PLACE, _MOST_TRIED = 30, 10, 600
_LEAST_Z, _LEAST_Z_BEYOND_LENGTH = 2.0, 1.0
_AGREEING = 0.85  # The share of a phrase's uses that must go on alike for it to be extended.
_MOST_WORDS, _FARTHEST = 10, 60


def beyond_length(gaps: Sparse, length_gaps: Values, places: Sparse) -> Values:
    """The z of each column of gaps in each place, once the answers' lengths are allowed for.

    If two models use a phrase equally often per word, and just one answer of a pair has it, then
    that is each answer in proportion to its length. `places` is a 0/1 matrix of places × questions.
    """
    length_gaps = length_gaps.clip(-1, 1)
    expected = abs(gaps).multiply(length_gaps[:, None])
    variance = gaps.multiply(gaps).multiply(1 - length_gaps[:, None] ** 2)
    surplus, spread = (sparse.csr_array(places @ x).toarray() for x in (gaps - expected, variance))
    return np.asarray(surplus / np.sqrt(np.maximum(spread, 1e-9)))


def mine(
    texts: Sequence[str], weights: Sparse, length_gaps: Values, places: Sparse
) -> list[Phrase]:
    """The most promising phrases, each extended to a form that reads, and no two overlapping.

    `weights` is a matrix of questions × texts that turns the texts' values into gaps. The first
    row of `places` is all of the questions, and each other row a topic's.
    """
    corpus = Corpus([*map(normal, texts)], f"{WORD}|[{BREAKS}]+")
    is_word = np.array([word[:1] not in BREAKS for word in corpus.spellings])
    side = np.sign(weights.sum(axis=0))
    candidates = [
        candidate
        for runs in corpus.runs(3, fewest=max(4, len(texts) // 1000), usable=is_word)
        for candidate in _candidates(corpus, runs, weights, length_gaps, places)
    ]
    phrases: dict[str, Phrase] = {}
    covered, by_place = np.zeros(len(corpus.ids), bool), Counter[int]()
    for _, place, sign, runs, run in sorted(candidates, key=lambda c: -c[0])[:_MOST_TRIED]:
        if by_place[place] == _MOST_FOR_A_PLACE or len(phrases) == _MOST:
            continue
        starts = np.flatnonzero(runs.at == run)
        starts = starts[side[corpus.text_at[starts]] == sign]
        if covered[starts[:, None] + np.arange(runs.size)].any(axis=1).mean() > 0.6:
            continue
        before, after = _agreed(corpus, starts, -1, -1), _agreed(corpus, starts, runs.size, 1)
        stretch = starts[:, None] + np.arange(-len(before) - 1, runs.size + len(after) + 1)
        stretch = stretch.clip(0, len(covered) - 1)
        covered[stretch[corpus.text_at[stretch] == corpus.text_at[starts, None]]] = True
        seed = corpus.ids[starts[0] : starts[0] + runs.size].tolist()
        phrase = _readable(*([corpus.spellings[id] for id in ids] for ids in (before, seed, after)))
        phrase.nominated = True
        phrases[phrase.name] = phrase
        by_place[place] += 1
    return list(phrases.values())


def _candidates(
    corpus: Corpus, runs: Runs, weights: Sparse, lengths: Values, places: Sparse
) -> Iterator[tuple[float, int, int, Runs, int]]:
    """Each promising run's score, its best place, the side that favours it, and the run."""
    tokens = corpus.ids[runs.somewhere[:, None] + np.arange(runs.size)]
    says_something = np.array(
        [bool(word) and word not in STOP_WORDS and not word.isdigit() for word in corpus.spellings]
    )
    gaps = sparse.csc_array(weights @ runs.texts)
    z = (places @ gaps).multiply((places @ gaps.multiply(gaps)).power(-0.5))
    best = abs(z).max(axis=0).toarray() if z.shape[1] else np.zeros(0)
    promising = (best >= _LEAST_Z) & says_something[tokens].any(axis=1)
    kept = np.argsort(-best * promising, kind="stable")[: min(promising.sum(), 5 * _MOST_TRIED)]
    plain, adjusted = z.tocsc()[:, kept].toarray(), beyond_length(gaps[:, kept], lengths, places)
    # How an answer opens does not depend on how long it goes on.
    adjusted = np.where(tokens[kept, 0] == START, plain, adjusted) * np.sign(plain)
    scores = np.minimum(abs(plain), adjusted + 1) ** 2 * (1 + 0.1 * runs.size)
    scores[1:] -= 2 * np.log(len(scores))  # The best of many topics is partly luck.
    scores[(abs(plain) < _LEAST_Z) | (adjusted < _LEAST_Z_BEYOND_LENGTH)] = -np.inf
    for column, place in enumerate(scores.argmax(axis=0)):
        if np.isfinite(score := scores[place, column]):
            yield score, place, int(np.sign(plain[place, column])), runs, kept[column]


def _agreed(corpus: Corpus, starts: Indices, offset: int, step: int) -> list[int]:
    """The tokens with which nearly all uses of a run go on, from `offset` and outwards."""
    found: list[int] = []
    needed = max(3, _AGREEING * len(starts))
    while len(found) < _FARTHEST and not (step < 0 and corpus.ids[starts[0] + offset + 1] == START):
        tokens = corpus.ids[starts + offset]
        token = int(np.bincount(tokens).argmax())
        starts = starts[tokens == token]
        if len(starts) < needed or (token == START and step > 0):
            break
        found.append(token)
        offset += step
    return found


def _readable(before: Sequence[str], words: list[str], after: Sequence[str]) -> Phrase:
    """The run with the words that go with it in its sentence. `before` runs backwards."""
    for word in before:
        if (word and word[0] in BREAKS) or len(words) > _MOST_WORDS // 2 + 2:
            break
        words.insert(0, word)
    for word in after:
        if word[0] in BREAKS or len(words) >= _MOST_WORDS:
            break
        words.append(word)
    return Phrase([*filter(None, words)], opening=not words[0])
