import argparse
import sys
from importlib import import_module
from importlib.util import find_spec
from multiprocessing import Process
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import speed

PARTS = ("engines", "study", "search", "api", "saved", "page", "scoring", "llama")

parser = argparse.ArgumentParser(
    "python -m benchmarks.speed",
    description=speed.__doc__,
    formatter_class=argparse.ArgumentDefaultsHelpFormatter,
)
parser.add_argument("parts", nargs="*", metavar="PART", default=PARTS, help="The parts to run.")
parser.add_argument(
    "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="A hub name or a folder."
)
parser.add_argument(
    "--random-weights",
    action="store_true",
    help="For `engines`: read only the model's config and tokenizer, and make up its weights.",
)
parser.add_argument("--vllm", action="store_true", help="Also measure vLLM, which needs a GPU.")
parser.add_argument("--prompts", type=int, default=96, help="Of each kind, for `engines`.")
parser.add_argument("--questions", type=int, default=600, help="For `study`.")
parser.add_argument("--budget", type=int, default=200, help="The questions of `search`.")
parser.add_argument("--max-tokens", type=int, default=32, help="In an answer.")
parser.add_argument("--before", help="For `api` and `saved`: a checkout of an earlier raydist.")
parser.add_argument("--inspect", help="For `api`: a Python that has inspect_ai and openai.")
parser.add_argument("--answers", help="For `scoring`, `saved` and `page`: a parquet file.")
parser.add_argument("--llama", help="For `llama`: llama.cpp's source, with a native `build`.")


def run(part: str, args: argparse.Namespace) -> None:
    with TemporaryDirectory() as scratch:
        if args.random_weights:
            from benchmarks.speed.weights import save_random  # It loads torch.

            save_random(args.model, Path(scratch))
            args.model = scratch
        import_module(f"benchmarks.speed.{part}").run(args)


if __name__ == "__main__":  # vLLM's processes import this module again.
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}")
    if args.random_weights and set(args.parts) != {"engines"}:
        parser.error("--random-weights is for `engines` alone: name that part, and no other")
    if args.vllm and not find_spec("vllm"):
        parser.error('--vllm needs vLLM: pip install ".[vllm]"')
    for part in args.parts:
        # In a process of its own, so that it leaves nothing on the GPU for the next.
        process = Process(target=run, args=(part, args))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(1)
