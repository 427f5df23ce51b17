"""Each local engine against `generate`, and coupled against plain sampling."""

import argparse
import asyncio
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from unittest.mock import patch

import torch
from torch import Tensor

from benchmarks.speed import peers, prompts
from raydist.dialogue import Answer, Question
from raydist.models import noise
from raydist.models.engine import Engine, Outcome
from raydist.models.hf import loading, packed
from raydist.models.hf.engine import HfEngine
from raydist.models.model import resolve
from raydist.models.request import Request, Sampling
from raydist.models.spec import parse_model

say = partial(print, flush=True)


def check(outcomes: Sequence[Outcome]) -> None:
    """An engine that fails is quick about it."""
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def plain_sample(
    logits: Tensor, _keys: Tensor, _seeds: Tensor, _steps: Tensor, temperature: float, _top_p: float
) -> Tensor:
    return torch.multinomial(torch.softmax(logits / temperature, dim=1), 1)[:, 0]


def requests(texts: Sequence[str], tokens: int) -> list[Request]:
    return [Request(Question(text), n, Sampling(0.7, 1, tokens)) for n, text in enumerate(texts)]


def run(args: argparse.Namespace) -> None:
    model, cores = resolve(parse_model(args.model), "hf"), len(os.sched_getaffinity(0))
    ours: dict[str, Engine] = {"hf": HfEngine(model, gpus=peers.GPUS, threads=cores)}
    if args.vllm:
        from raydist.models.vllm.engine import VllmEngine

        vllm = VllmEngine(resolve(parse_model(f"vllm:{args.model}"), "vllm"), gpus=0.4)
        ours["vllm"] = vllm
    theirs = partial(peers.generate, *peers.load(args.model))
    kinds = {
        "Mixed lengths": prompts.mixed(args.prompts, 16),
        "The writer's": prompts.for_the_writer(model, args.prompts),
    }
    with asyncio.Runner() as loop:

        def ask(engine: Engine, texts: Sequence[str], tokens: int = args.max_tokens) -> float:
            return seconds(lambda: check(loop.run(engine.generate(requests(texts, tokens)))))

        warm_up = [f"Warm up{' again' * n}." for n in range(12)]
        theirs(warm_up, 2)
        for engine in ours.values():
            ask(engine, warm_up, 2)
        for kind, texts in kinds.items():
            torch.set_num_threads(cores)
            peer = seconds(partial(theirs, texts, args.max_tokens))
            for name, engine in ours.items():
                own = ask(engine, texts)
                say(f"{kind}: generate {peer:.2f} s, {name} {own:.2f} s: {peer / own:.2f} ×")
            if peers.GPUS:  # There, the size of a batch is much of the speed.
                whole = seconds(partial(theirs, texts, args.max_tokens, len(texts)))
                say(f"{kind}: generate in one batch {whole:.2f} s")

        # Short prompts, so that the sampler's share of the time is at its largest.
        texts, coupled, plain = [f"Tell me story {n}." for n in range(args.prompts)], [], []
        while len(coupled) < 3 or sum(coupled) < 10:
            coupled.append(ask(ours["hf"], texts))
            with patch.object(noise, "sample", plain_sample):
                plain.append(ask(ours["hf"], texts))
        ratio = median(coupled) / median(plain)
        say(f"hf coupled {median(coupled):.2f} s, plain {median(plain):.2f} s: {ratio - 1:+.1%}")
    if args.vllm:
        asyncio.run(vllm.close())
    same_tokens(args, kinds["Mixed lengths"][:8] + kinds["The writer's"][:8], cores)


def same_tokens(args: argparse.Namespace, texts: Sequence[str], cores: int) -> None:
    """The untuned engine is `generate`, on transformers' own layers, with the same noise."""
    model = resolve(parse_model(f"{args.model},dtype=float32"), "hf")

    def answers() -> list[Answer]:
        engine = HfEngine(model, gpus=peers.GPUS, threads=cores)
        return engine.answer(requests(texts, args.max_tokens))

    with patch.object(packed, "supports", lambda _: False), patch.object(loading, "_SMALL", 0):
        untuned = answers()
    same = sum(a == b for a, b in zip(answers(), untuned, strict=True))
    say(f"In float32, {same} of {len(texts)} answers are those of the untuned engine")
