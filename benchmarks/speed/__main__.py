import argparse
import sys
from importlib import import_module
from multiprocessing import Process

from benchmarks import speed

PARTS = ("engines", "study", "search")

parser = argparse.ArgumentParser(description=speed.__doc__)
parser.add_argument(
    "parts", nargs="*", metavar="PART", help=f"Of: {', '.join(PARTS)}. Default: all."
)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--vllm", action="store_true", help="Also measure vLLM, which needs a GPU.")
for name, default in {"prompts": 96, "questions": 600, "budget": 200, "max-tokens": 32}.items():
    parser.add_argument(f"--{name}", type=int, default=default)


def run(part: str, args: argparse.Namespace) -> None:
    import_module(f"benchmarks.speed.{part}").run(args)


if __name__ == "__main__":  # vLLM's processes import this module again.
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}")
    for part in args.parts or PARTS:
        # In a process of its own, so that it leaves nothing on the GPU for the next.
        process = Process(target=run, args=(part, args))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(1)
