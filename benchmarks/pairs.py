"""The paper's table 2 on real pairs of models, with confirmed values beside apparent ones.

    python -m benchmarks.pairs [--adapter FOLDER] [--budget 120] [-k 2] [--strategies ...]

A value is the mean distance of a strategy's top ten tuples, in standard deviations of the random
strategy's tuples above their mean. *Apparent* is as the search saw it, and *confirmed* on fresh
questions. As in the paper, `boost` gets twice the budget: it is the union of the other two.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from statistics import fmean, stdev

from raydist.cluster.startup import cluster_address, ray_session
from raydist.evidence.roles import Roles
from raydist.evidence.table import Evidence
from raydist.lab.lab import Lab
from raydist.models.gpus import local_gpus
from raydist.progress import Progress
from raydist.settings.gathering import gather
from raydist.stats.permutation import known
from raydist.studies.compare import prepare, searched_evidence

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


Searched = tuple[Evidence, Roles]


def searched(models: Sequence[str], strategy: str, args: argparse.Namespace) -> Searched:
    from raydist.cluster.workers import ray_workers

    options = {"writer": args.writer, "writer_max_tokens": 32, "max_tokens": args.max_tokens}
    options |= {"k": args.k, "baseline": 2, "themes": 0, "confirm": args.confirm, "samples": 1}
    budget = args.budget * (2 if strategy == "boost" else 1)
    options |= {"strategy": strategy, "budget": budget, "out": args.out}
    with (
        prepare(gather("compare", models, None, options)).opened(Progress()) as run,
        run.folder.store() as store,
        ray_workers(run.plan, run.folder, {}) as workers,
        closing(Lab(run.plan, store, workers)) as lab,
        workers,
    ):
        return searched_evidence(lab)


def by_tuple(evidence: Evidence, roles: Roles) -> list[list[float]]:
    """The distances that a search saw on each tuple."""
    seen = defaultdict(list)
    for case, distance in zip(evidence.cases[roles.fresh :], roles.search_scores, strict=True):
        if distance is not None:
            seen[case.question.topics].append(distance)
    return list(seen.values())


def row(found: dict[str, Searched]) -> str:
    usual = [fmean(values) for values in by_tuple(*found["random"])]
    mean, unit, cells = fmean(usual), stdev(usual), []
    for evidence, roles in found.values():
        apparent = fmean(sorted(map(fmean, by_tuple(evidence, roles)))[-10:])
        fresh = known(evidence.distances()[roles.baseline : roles.fresh]).tolist()
        error = (stdev(fresh) ** 2 / unit**2 / len(fresh) + 1 / len(usual)) ** 0.5
        confirmed = f"{(fmean(fresh) - mean) / unit:z.2f} ± {error:.2f}"
        cells.append(f"{(apparent - mean) / unit:.2f} / {confirmed}")
    return f"{mean:.3f} ± {unit:.3f} | " + " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adapter", default="examples/adapter")
    parser.add_argument("--strategies", nargs="+", default=["bayes", "embed", "boost", "emd"])
    parser.add_argument("--writer", default=SMOL)
    parser.add_argument("-k", type=int, default=2)
    for name, default in {"budget": 120, "confirm": 3, "max-tokens": 12}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--out", default="runs/pairs")
    args = parser.parse_args()
    pairs = {
        "135M, its eye fine-tune": (SMOL, f"{SMOL},adapter={args.adapter}"),
        "135M, its nf4 build": (SMOL, f"{SMOL},quant=nf4"),
        "Flan-T5-small, DistilGPT2": ("google/flan-t5-small", "distilbert/distilgpt2"),
    }
    print("| Apparent / confirmed | Random tuples | random | " + " | ".join(args.strategies) + " |")
    with ray_session(cluster_address(None), local_gpus()):
        for name, models in pairs.items():
            strategies = dict.fromkeys(["random", *args.strategies])
            found = {strategy: searched(models, strategy, args) for strategy in strategies}
            print(f"| {name} | {row(found)} |", flush=True)


if __name__ == "__main__":
    main()
