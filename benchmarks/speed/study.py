"""A whole `raydist compare --questions`, against programs that give the same answers."""

import argparse
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.speed import prompts


def altered(name: str, folder: Path) -> str:
    """A second model of the same cost, which every peer can load."""
    network = AutoModelForCausalLM.from_pretrained(name)
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.02 * weight.std() * torch.randn_like(weight)
    network.save_pretrained(folder)
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    return str(folder)


def timed(*command: object) -> tuple[float, float]:
    """The seconds until it ended, and until its first line on standard error."""
    start, words = time.perf_counter(), [sys.executable, "-m", *map(str, command)]
    with subprocess.Popen(
        words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        assert run.stderr
        line, first = run.stderr.readline(), time.perf_counter() - start
        line += run.stderr.read()
    if run.returncode:
        sys.exit(line[-3000:])
    return time.perf_counter() - start, first


def run(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch) / "q.txt").write_text("\n".join(prompts.mixed(args.questions, 4)))
        models, times = [args.model, altered(args.model, Path(scratch) / "altered")], {}
        for engine in ["hf", "vllm"][: 1 + args.vllm]:
            specs = [f"{engine}:{name}" for name in models]
            options = [
                "--questions",
                file,
                "--max-tokens",
                args.max_tokens,
                "--out",
                Path(scratch) / engine,
            ]
            times[engine], first = timed("raydist", "compare", *specs, *options)
            print(
                f"raydist on {engine}: {times[engine]:.0f} s; first progress at {first:.1f} s",
                flush=True,
            )
        for peer in ["script", "harness"][: 1 + bool(find_spec("lm_eval"))]:
            took, _ = timed("benchmarks.speed.peers", peer, file, args.max_tokens, *models)
            print(f"{peer}: {took:.0f} s, {took / times['hf']:.2f} × raydist's on hf", flush=True)
