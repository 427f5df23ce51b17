"""Completion, orders and their ranges, on saved answers, against a leaderboard.

    python -m benchmarks.ranking ANSWERS SCORES.csv

SCORES.csv has a model and its score in each row.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import rankdata, spearmanr

import raydist
from raydist.ranking import orders
from raydist.ranking.blocks import resampled
from raydist.ranking.completion import Matrix, complete_matrix, fill
from raydist.ranking.pairs import choose_pairs
from raydist.ranking.ranges import rank_ranges, reliability
from raydist.ranking.words import WordOverlap
from raydist.readers.answers import read_answers
from raydist.readers.layout import Reading
from raydist.readers.sheets import tabulate


def show(name: str, values: list[float]) -> None:
    print(f"{name:46} mean {np.mean(values):.3f}, least {min(values):.3f}, of {len(values)}")


def overlap(words: WordOverlap, weights: Matrix | None = None) -> tuple[Matrix, Matrix]:
    return words.similarity.mean(weights), words.coverage.mean(weights)


def on_a_list(words: WordOverlap, truth: Matrix, rng: np.random.Generator) -> tuple[float, ...]:
    """As `rank` orders some of the models, with no sight of the others' answers."""
    drawn = [overlap(words, weights) for weights in (None, *(resampled(rng) for _ in range(30)))]
    score, *samples = (orders.consensus_order(*each) for each in drawn)
    questions = words.shared_questions(range(len(truth)))
    trust = reliability("consensus", len(truth), orders.spread_of(drawn[0][1]), questions)
    _, low, high = rank_ranges(score, samples, trust, rng)
    true = rankdata(-truth, method="ordinal")
    held, width = np.mean((low <= true) & (true <= high)), np.mean(high - low + 1) / len(truth)
    return spearmanr(score, truth).statistic, held, width


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("scores", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        result = raydist.rank(answers=args.answers, out=out)
        print(f"rank --answers took {time.perf_counter() - start:.0f} s")
    models, whole = result.matrix.models, np.array(result.matrix.distance)
    published = dict(pl.read_csv(args.scores).select(pl.nth(0, 1)).iter_rows())
    truth = np.array([published[model] for model in models])

    for name, order in {
        "consensus": [r.model for r in result.ranking],
        **result.other_orders,
    }.items():
        show(f"Spearman, {name}", [spearmanr([-order.index(m) for m in models], truth).statistic])

    log = read_answers(args.answers, Reading())
    saved = tabulate(log, {model: model for model in log.models}).episodes.values()
    usable = [
        {m: each[0].answer.text.replace("$ERROR$", "") for m, each in q.items()} for q in saved
    ]
    rng, ranked, quarter = np.random.default_rng(0), np.argsort(truth), len(models) // 4
    similarity, coverage = overlap(WordOverlap(models, usable, dict))
    with_words, from_distances = [], []
    for _ in range(200):
        strong, weak = (
            rng.choice(s, 2, replace=False).tolist() for s in (ranked[-quarter:], ranked[:quarter])
        )
        rest = np.setdiff1d(ranked, strong + weak)
        for found, score in (
            (with_words, orders.consensus_order(similarity, coverage, strong, weak)),
            (from_distances, orders.nearer_to(-whole, strong, weak)),
        ):
            found.append(spearmanr(score[rest], truth[rest]).statistic)
    show("Spearman, consensus with 2 strong and 2 weak", with_words)
    show("Spearman, known: from distances alone", from_distances)

    for size in (6, 10, 20, 40):
        at_random = [rng.choice(len(models), size, replace=False) for _ in range(200)]
        close = [ranked[at : at + size] for at in range(len(models) - size + 1)]
        for kind, lists in (("random", at_random), ("close", close)):
            each = [
                on_a_list(WordOverlap([models[m] for m in own], usable, dict), truth[own], rng)
                for own in lists
            ]
            rho, held, width = np.mean(each, axis=0)
            print(
                f"{size} {kind} models: Spearman {rho:.2f}; ranges hold {held:.0%} of the "
                f"leaderboard's ranks, and span {width:.0%}"
            )

    for count in (10, 20, 40):
        picks = (rng.choice(len(usable), count, replace=False).tolist() for _ in range(200))
        fewer = (WordOverlap(models, pick, usable.__getitem__) for pick in picks)
        scores = [orders.consensus_order(*overlap(words)) for words in fewer]
        show(f"Spearman on {count} questions", [spearmanr(s, truth).statistic for s in scores])

    full, offsets = [], []
    for seed in range(10):
        part = np.where(np.eye(len(models)), 0, np.nan)
        for i, j in (map(models.index, pair) for pair in choose_pairs(models, 0.3, seed)):
            part[i, j] = part[j, i] = whole[i, j]
        hidden = np.isnan(part)
        for found, filled in (
            (full, complete_matrix(part, seed).matrix),
            (offsets, fill(part, np.inf)),
        ):
            found.append(1 - np.square(filled - whole)[hidden].mean() / whole[hidden].var())
    show("Variance explained from 30% of pairs", full)
    show("The same, by offsets alone", offsets)


if __name__ == "__main__":
    main()
