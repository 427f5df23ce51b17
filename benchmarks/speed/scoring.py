"""The `embedding` distance on 2,000 real answers, against sentence-transformers' `encode`."""

import argparse
from functools import partial

import polars as pl
from sentence_transformers import SentenceTransformer

from benchmarks.speed.engines import say, seconds
from raydist.batching import batches
from raydist.dialogue import Answer
from raydist.distances import DEFAULTS
from raydist.distances.base import AnswerPair
from raydist.distances.embedding import EmbeddingDistance
from raydist.distances.estimators import Scoring
from raydist.lab.measuring import SCORING_BATCH
from raydist.models.checkpoint import find_checkpoint


def scored(distance: EmbeddingDistance, texts: list[str]) -> None:
    cases = [
        AnswerPair([Answer(a)], [Answer(b)]) for a, b in zip(texts[::2], texts[1::2], strict=True)
    ]
    for batch in batches(cases, SCORING_BATCH):
        distance.measure(batch, Scoring("raw", 1))


def run(args: argparse.Namespace) -> None:
    if not args.answers:
        say("Without --answers, there is nothing to score")
        return
    answers = pl.read_parquet(args.answers)["answer"].unique().sort().sample(2016, seed=0).to_list()
    peer, embedder = SentenceTransformer(DEFAULTS["embedder"]), DEFAULTS["embedder"]
    distance = EmbeddingDistance(find_checkpoint(embedder, None))
    peer.encode(answers[:16])
    scored(distance, answers[:16])
    kinds = {"Whole": answers[16:], "Their first 150 characters": [a[:150] for a in answers[16:]]}
    for kind, texts in kinds.items():
        theirs, own = (
            seconds(partial(peer.encode, texts)),
            seconds(partial(scored, distance, texts)),
        )
        say(f"{kind}: encode {theirs:.1f} s, raydist {own:.1f} s: {theirs / own:.2f} ×")
