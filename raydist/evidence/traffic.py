"""The test of whether the two sides of a split got the same kind of prompts."""

import numpy as np
from scipy import sparse

from raydist.evidence.difference import TOKEN, pooled_p
from raydist.evidence.fresh import FreshCases
from raydist.evidence.split import Split
from raydist.hashing import seed_of
from raydist.stats.permutation import REST, PermutationTest, ranks
from raydist.traits.corpus import Corpus

_WORDS, _MOST_CASES = 1000, 5000
_WITH_A_CHANGE, _WITH_NONE = 0.05, 0.01


def prompts_p(fresh: FreshCases, seed: int) -> float:
    """The p-value of "each prompt was as likely to go to either model".

    It reads the prompts' topics and segments, their lengths and their commonest words. It reads
    only what the user said first: a system prompt may be the very change, and later turns follow
    from the answers.
    """
    split = fresh.pairing
    assert isinstance(split, Split)
    questions = [case.question for case in fresh.evidence.cases]
    said = ["\n".join(m.content for m in q.messages if m.role == "user") for q in questions]
    (words,) = Corpus([text.lower() for text in said[:_MOST_CASES]], TOKEN).runs(1, fewest=3)
    common = np.argsort(-np.diff(words.texts.indptr), kind="stable")[:_WORDS]
    presence = sparse.eye_array(len(said), words.texts.shape[0]) @ words.texts[:, common]
    lengths = ranks(np.array([*map(len, said)]))[:, None]
    groups = [sparse.csc_array(each) for each in (presence, lengths)]
    groups += [fresh.places.matrix(topical).T] if (topical := fresh.places.topical) else []
    blocks = (np.arange(len(said)) >= _MOST_CASES).astype(int)
    test = PermutationTest(sparse.hstack(groups), blocks, np.where(split.is_second, 0, REST))
    return pooled_p(test, [group.shape[1] for group in groups], seed_of("prompts", seed))


def prompts_differ(p: float, *, answers_differ: bool) -> bool:
    """It takes less to doubt a change that was found than to withhold a pass."""
    return p <= (_WITH_A_CHANGE if answers_differ else _WITH_NONE)
