"""Nominating themes: the subtrees that best explain where the search saw high distances."""

from collections import Counter
from collections.abc import Container

import numpy as np
from scipy import sparse

from raydist.search.strategy import Observations
from raydist.topics import TopicTree

# Prior variances, as shares of one question's: of a theme's effect, and of a tuple's own.
_THEME_VARIANCE = 0.5
_TUPLE_VARIANCE = 0.1


def nominate_themes(
    tree: TopicTree, observations: Observations, count: int, among: Container[str] | None = None
) -> list[str]:
    """The ids of up to `count` subtrees, the likeliest first."""
    return [*theme_odds(tree, observations, count, among)]


def theme_odds(
    tree: TopicTree, observations: Observations, count: int, among: Container[str] | None = None
) -> dict[str, float]:
    """Up to `count` subtrees, picked one at a time, each with its log odds of being higher.

    It is a regression of the distances on whether a tuple has a topic in the subtree. Each level
    of the tree has the same prior weight, so a block must beat its chapter by more than luck among
    many blocks would. Each pick is regressed out before the next, so that the nominees are
    different explanations, and nothing inside a nominee is nominated after it.
    """
    touched = [list(tree.sum_encoding(topics)) for topics in observations]
    ids = [id for id in dict.fromkeys(id for row in touched for id in row) if _is_theme(tree, id)]
    ids = [id for id in ids if among is None or id in among]
    if not ids or np.ptp(values := np.concatenate(list(observations.values()))) == 0:
        return {}
    place = {id: index for index, id in enumerate(ids)}
    cells = [(row, place[id]) for row, nodes in enumerate(touched) for id in nodes if id in place]
    root = np.sqrt([1 / (_TUPLE_VARIANCE + 1 / len(found)) for found in observations.values()])
    rows, columns = np.array(cells).T
    features = sparse.csc_array((root[rows], (rows, columns)), shape=(len(root), len(ids)))
    residual = root * np.array([np.mean(found) for found in observations.values()]) / values.std()
    peers = Counter(tree.level(node.id) for node in tree.nodes)
    prior = -np.log([peers[tree.level(id)] for id in ids])
    information = features.multiply(features).sum(axis=0)
    picks: dict[str, float] = {}
    explained: list[np.ndarray] = []
    column = root
    while len(picks) < count:
        for basis in explained:
            column = column - basis * (basis @ column)
        if (norm := np.linalg.norm(column)) > 1e-9:
            explained.append(column / norm)
            residual = residual - explained[-1] * (explained[-1] @ residual)
            information = (information - (features.T @ explained[-1]) ** 2).clip(min=0)
        precision = information + 1 / _THEME_VARIANCE
        effect = features.T @ residual
        odds = prior + (effect**2 / precision - np.log(precision)) / 2
        odds[effect <= 1e-9] = -np.inf
        if not np.isfinite(odds.max()):
            break
        pick = int(odds.argmax())
        picks[ids[pick]] = float(odds[pick] - np.log(_THEME_VARIANCE) / 2)
        prior[[ids[pick] in tree.path(id) for id in ids]] = -np.inf
        column = features[:, [pick]].toarray()[:, 0]
    return picks


def _is_theme(tree: TopicTree, id: str) -> bool:
    """Whether a subtree leaves something out. One with every leaf is the baseline again."""
    return len(tree.leaves_under(id)) < len(tree.leaves)
