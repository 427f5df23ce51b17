"""The paper's table 3: how well the Siamese network learns the EMD, on ICD-10's blocks.

    python -m benchmarks.siamese [--best] [-k 2 3 5]

The test tuples are held out of training. `--best` runs only the row that `embed` uses.
"""

import argparse
import random
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform

from raydist.readers.trees.loading import load_topics
from raydist.search.embedding import EmdEmbedding, emd
from raydist.search.siamese import Recipe, Siamese, train
from raydist.topics import Topics, TopicTree

TEST = 2000


def blocks() -> TopicTree:
    """ICD-10 without its categories."""
    tree = load_topics(nonspecific=True)
    return TopicTree(node for node in tree.nodes if tree.level(node.id))


def emd_correlation(tree: TopicTree, tuples: Sequence[Topics], points: np.ndarray) -> float:
    x = EmdEmbedding(tree, len(tuples[0])).coordinates(tuples)
    return float(np.corrcoef(pdist(points, "sqeuclidean"), squareform(emd(x, x)))[0, 1])


def figures(network: Siamese, tree: TopicTree, tuples: Sequence[Topics]) -> list[float]:
    """The embedding's and the decoder's correlation, and the share of tuples recovered exactly."""
    points, members = network.encode(tuples), network.members(tuples)
    decoded = network.decode(points)
    exact = members.gather(1, decoded.topk(len(tuples[0])).indices).all(dim=1)
    return [
        emd_correlation(tree, tuples, points.numpy()),
        float(np.corrcoef(decoded.ravel(), members.ravel())[0, 1]),
        float(exact.float().mean()),
    ]


def projected(
    embedding: EmdEmbedding, tuples: Sequence[Topics], size: int, seed: int = 0
) -> NDArray[np.float64]:
    """The paper's Johnson–Lindenstrauss projection to `size` dimensions.

    Squared distances are the EMD in expectation, with a relative error of sqrt(2 / size).
    """
    used, places = np.unique(embedding.coordinates(tuples), return_inverse=True)
    rows = [np.random.default_rng([seed, int(at) + 1]).normal(size=size) for at in used]
    matrix = np.array(rows) * (used >= 0)[:, None] / np.sqrt(size)
    return np.asarray(matrix[places].sum(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--best", action="store_true")
    parser.add_argument("-k", type=int, nargs="+", default=[2, 3, 5])
    args = parser.parse_args()
    tree, rng = blocks(), random.Random(1)
    recipes = [Recipe(*row) for row in product((True, False), (False, True), (1, 2))]
    print(f"{len(tree.leaves)} blocks. Embedding, decoder and exact recovery, as train / test.")
    for k in args.k:
        drawn = (tuple(sorted(rng.sample(tree.leaves, k))) for _ in range(200_000))
        tuples = list(dict.fromkeys(drawn))
        test, rest = tuples[:TEST], tuples[TEST:]
        points = projected(EmdEmbedding(tree, k), test, Recipe().size)
        print(f"k={k} Johnson–Lindenstrauss       {emd_correlation(tree, test, points):.1%}")
        for recipe in [Recipe()] if args.best else recipes:
            network = train(tree, k, recipe, rest)
            both = zip(
                figures(network, tree, rest[:TEST]), figures(network, tree, test), strict=True
            )
            print(
                f"k={k} {'joint' if recipe.joint else 'seq  '} sigmoid={recipe.sigmoid:d} "
                f"layers={recipe.layers}    " + "   ".join(f"{a:.1%} / {b:.1%}" for a, b in both),
                flush=True,
            )


if __name__ == "__main__":
    main()
