"""The token distance from SmolLM2-135M to its int8 and nf4 builds, on 20 questions.

python -m benchmarks.builds
"""

import random
from collections.abc import Sequence
from dataclasses import replace

from raydist.dialogue import Answer, Question
from raydist.distances.base import AnswerPair
from raydist.distances.estimators import Scoring
from raydist.distances.token import TokenDistance
from raydist.models.hf.engine import HfEngine
from raydist.models.model import resolve
from raydist.models.request import Request, Sampling
from raydist.models.spec import parse_model
from raydist.readers.trees.loading import load_topics
from raydist.report.evaluation import interval
from raydist.results.common import Estimate
from raydist.stats.intervals import estimate_mean

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def by_token(
    a: HfEngine, b: HfEngine, requests: Sequence[Request], from_a: Sequence[Answer] = ()
) -> list[float | None]:
    def along(answers: Sequence[Answer], other: HfEngine) -> list[Answer]:
        both = zip(requests, answers, strict=True)
        return other.answer([replace(request, follow=tuple(own.pieces)) for request, own in both])

    first, second = from_a or a.answer(requests), b.answer(requests)
    rows = zip(first, second, along(first, b), along(second, a), strict=True)
    cases = [AnswerPair([x], [y], [(along_x, along_y)]) for x, y, along_x, along_y in rows]
    return [found.distance for found in TokenDistance().measure(cases, Scoring("coupled", 1))]


def distances() -> dict[str, Estimate | None]:
    def engine(keys: str) -> HfEngine:
        return HfEngine(resolve(parse_model(SMOL + keys), "model"))

    tree = load_topics()
    requests = [
        Request(Question(f"Explain: {tree.name(leaf)}"), seed, Sampling(max_tokens=8), traced=True)
        for seed, leaf in enumerate(random.Random(0).sample(tree.leaves, 20))
    ]
    answers = (base := engine("")).answer(requests)
    return {
        quant: estimate_mean(by_token(base, engine(f",quant={quant}"), requests, answers))
        for quant in ("int8", "nf4")
    }


if __name__ == "__main__":
    for quant, estimate in distances().items():
        print(quant, estimate and interval(estimate))
