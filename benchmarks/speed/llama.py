"""`hf` against llama.cpp's own benchmark, and against the CPU's peak for matrix products."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
from transformers import AutoTokenizer

from benchmarks.speed import prompts
from benchmarks.speed.engines import say, seconds
from raydist.models.hf.engine import HfEngine
from raydist.models.hf.linear import can_pack, pack_layers
from raydist.models.model import resolve
from raydist.models.request import Sampling
from raydist.models.rows import Generation
from raydist.models.spec import parse_model

PROMPTS, LENGTH, NEW, TURNS = 64, 74, 32, 3


def ours(engine: HfEngine, tokenizer: Any, seed: int) -> float:
    """With no chat template, so that no two prompts share a prefix, as the peer's don't."""
    texts = prompts.mixed(3 * PROMPTS * (TURNS + 1), 40)[seed :: TURNS + 1]
    long = [ids for text in texts if len(ids := tokenizer.encode(text)) >= LENGTH]
    rows = [Generation(ids[:LENGTH], n, NEW) for n, ids in enumerate(long[:PROMPTS])]
    assert len(rows) == PROMPTS
    engine._codec.picker.stop_ids = []
    return seconds(partial(engine._decode, rows, Sampling(0.7, 1, NEW)))


def theirs(source: Path, file: Path, cores: int, *options: str) -> float:
    sizes = f"-npp {LENGTH} -ntg {NEW} -npl {PROMPTS} -c 16384 -t {cores} --output-format jsonl"
    command = [source / "build/bin/llama-batched-bench", "-m", file, *sizes.split(), *options]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return json.loads(next(line for line in lines if line.startswith("{")))["t"]


def peak(cores: int) -> float:
    """The most float32 operations a second that torch's kernels reach, with a product to a core."""

    def rate(packed: bool, size: int) -> float:
        torch.set_num_threads(1)
        layer, x = torch.nn.Sequential(torch.nn.Linear(size, size, False)), torch.randn(size, size)
        if packed:
            pack_layers(layer)
        with torch.inference_mode():
            times = round(2e10 / size**3)
            return 2 * size**3 * times / seconds(lambda: [layer(x).shape for _ in range(times)])

    with ThreadPoolExecutor(cores) as pool:
        kinds = [(packed, size) for packed in (False, True) for size in (512, 1024, 2048)]
        return max(sum(pool.map(lambda _, k=kind: rate(*k), range(cores))) for kind in kinds)


def operations(config: dict[str, int]) -> float:
    """Of the layers' products on every token, and the vocabulary's on the new ones."""
    width, heads = config["hidden_size"], config["num_attention_heads"]
    attention = 2 * width * width * (1 + config["num_key_value_heads"] / heads)
    layers = config["num_hidden_layers"] * (attention + 3 * width * config["intermediate_size"])
    return 2 * PROMPTS * ((LENGTH + NEW - 1) * layers + NEW * width * config["vocab_size"])


def run(args: argparse.Namespace) -> None:
    if not args.llama:
        say("Without --llama, there is no llama.cpp to set the engine against")
        return
    cores, source = len(os.sched_getaffinity(0)), Path(args.llama)
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    for dtype, short in {"float32": "f32", "bfloat16": "bf16"}.items():
        if dtype == "bfloat16" and not can_pack(torch.bfloat16):
            say("This CPU has no bfloat16")
            continue
        model = resolve(parse_model(f"{args.model},dtype={dtype}"), "hf")
        ours(engine := HfEngine(model, threads=cores), tokenizer, TURNS)
        with tempfile.TemporaryDirectory() as scratch:
            convert = [sys.executable, source / "convert_hf_to_gguf.py", model.checkpoint.folder()]
            convert += ["--outtype", short, "--outfile", file := Path(scratch) / "model.gguf"]
            subprocess.run(convert, capture_output=True, check=True)
            # Its fastest settings, whatever the precision of its cache.
            ways = [
                ["-fa", flash, "-ctk", kv, "-ctv", kv]
                for flash in ("on", "off")
                for kv in (short, "f16")
            ]
            best = min(ways, key=lambda way: theirs(source, file, cores, *way))
            turns = [
                (theirs(source, file, cores, *best), ours(engine, tokenizer, n))
                for n in range(TURNS)
            ]
        peer, own = map(median, zip(*turns, strict=True))
        say(f"{dtype}: llama.cpp {' '.join(best)} {peer:.1f} s, hf {own:.1f} s: {peer / own:.2f} ×")
        if dtype == "float32":
            rate, most = operations(model.checkpoint.read_json("config.json")) / own, peak(cores)
            say(f"hf: {rate / 1e9:.0f} of {most / 1e9:.0f} GFLOP/s at the peak: {rate / most:.0%}")
