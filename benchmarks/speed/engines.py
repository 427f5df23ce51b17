"""Each local engine against `generate`, and coupled against plain sampling."""

import argparse
import asyncio
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from unittest.mock import patch

import torch
from torch import Tensor

from benchmarks.speed import peers, prompts
from raydist.models import noise
from raydist.models.engine import Engine, Request, Sampling
from raydist.models.hf.engine import HfEngine
from raydist.models.model import resolve
from raydist.models.spec import parse_model


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def plain_sample(
    logits: Tensor, _keys: Tensor, _seeds: Tensor, _steps: Tensor, temperature: float, _top_p: float
) -> Tensor:
    return torch.multinomial(torch.softmax(logits / temperature, dim=1), 1)[:, 0]


def run(args: argparse.Namespace) -> None:
    model, cores = resolve(parse_model(args.model), "hf"), len(os.sched_getaffinity(0))
    ours: dict[str, Engine] = {"hf": HfEngine(model, device=peers.DEVICE, threads=cores)}
    if args.vllm:
        from raydist.models.vllm.engine import VllmEngine

        ours["vllm"] = VllmEngine(resolve(parse_model(f"vllm:{args.model}"), "vllm"), gpus=0.4)
    theirs = partial(peers.generate, *peers.load(args.model))
    kinds = {
        "Mixed lengths": prompts.mixed(args.prompts, 16),
        "The writer's": prompts.for_the_writer(model, args.prompts),
    }
    with asyncio.Runner() as loop:

        def ask(engine: Engine, texts: Sequence[str], tokens: int = args.max_tokens) -> float:
            requests = [Request(text, n, Sampling(0.7, 1, tokens)) for n, text in enumerate(texts)]
            return seconds(lambda: loop.run(engine.generate(requests)))

        theirs(["Warm up."], 2)
        for engine in ours.values():
            ask(engine, ["Warm up."], 2)
        for kind, texts in kinds.items():
            torch.set_num_threads(cores)
            peer = seconds(partial(theirs, texts, args.max_tokens))
            for name, engine in ours.items():
                own = ask(engine, texts)
                print(
                    f"{kind}: generate {peer:.1f} s, {name} {own:.1f} s: {peer / own:.2f} ×",
                    flush=True,
                )

        # Short prompts, so that the sampler's share of the time is at its largest.
        texts, coupled, plain = [f"Tell me story {n}." for n in range(args.prompts)], 0.0, 0.0
        for _ in range(2):
            coupled += ask(ours["hf"], texts)
            with patch.object(noise, "sample", plain_sample):
                plain += ask(ours["hf"], texts)
        print(
            f"Coupled {coupled:.1f} s, plain sampling {plain:.1f} s: {coupled / plain - 1:+.1%}",
            flush=True,
        )
