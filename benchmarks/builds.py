"""The token distance from SmolLM2-135M to its int8 and nf4 builds, on 20 questions.

python -m benchmarks.builds
"""

import random
from collections.abc import Sequence
from dataclasses import replace

from raydist.distances.token import Trace, measure_tokens
from raydist.models.engine import Reply, Request, Sampling
from raydist.models.hf.engine import HfEngine
from raydist.models.model import resolve
from raydist.models.spec import parse_model
from raydist.report.wording import interval
from raydist.results import Estimate
from raydist.stats.intervals import estimate_mean
from raydist.topics import load_topics

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def by_token(
    a: HfEngine, b: HfEngine, requests: Sequence[Request], from_a: Sequence[Reply] = ()
) -> list[float | None]:
    traces = []
    for replies, other in ((from_a or a.answer(requests), b), (b.answer(requests), a)):
        asked = [replace(q, follow=tuple(r.pieces)) for q, r in zip(requests, replies, strict=True)]
        both = zip(replies, other.answer(asked), strict=True)
        traces.append([Trace(own.probabilities, theirs.probabilities) for own, theirs in both])
    return [measure_tokens([pair], False).distance for pair in zip(*traces, strict=True)]


def distances() -> dict[str, Estimate | None]:
    def engine(keys: str) -> HfEngine:
        return HfEngine(resolve(parse_model(SMOL + keys), "model"))

    tree = load_topics()
    requests = [
        Request(f"Explain: {tree.name(leaf)}", seed, Sampling(max_tokens=8), traced=True)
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
