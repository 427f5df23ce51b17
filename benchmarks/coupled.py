"""The two experiments of "Evaluation of Large Language Models via Coupled Token Generation".

    python -m benchmarks.coupled --graded QUESTIONS --open QUESTIONS [--line-up llama]
    python -m benchmarks.coupled --saved COUPLED.csv INDEPENDENT.csv

The first is the error of a difference in scores against the number of samples, and the second the
table of win rates and ranks; each coupled and independent.
`--saved` does the first on saved answers.
"""

import argparse
import json
from itertools import combinations
from pathlib import Path

import numpy as np

import raydist
from raydist.cluster.startup import cluster_address, ray_session
from raydist.dialogue import Answer, Question
from raydist.grading.marking import mark
from raydist.grading.prompts import prompt_for
from raydist.models.gpus import local_gpus
from raydist.readers.answers import read_answers
from raydist.readers.layout import Reading
from raydist.readers.questions import read_questions
from raydist.readers.sheets import tabulate
from raydist.report.evaluation import interval
from raydist.report.wording import percent
from raydist.stats import paired
from raydist.store import open_folder

SMOL, LLAMA = "HuggingFaceTB/SmolLM2-", "meta-llama/Llama-3."
LINE_UPS = {
    "smol": {
        "360M": f"{SMOL}360M-Instruct",
        "135M": f"{SMOL}135M-Instruct",
        "135M-int8": f"{SMOL}135M-Instruct,quant=int8",
        "135M-nf4": f"{SMOL}135M-Instruct,quant=nf4",
    },
    "llama": {
        "8B": f"{LLAMA}1-8B-Instruct",
        "bnb-8bit": f"{LLAMA}1-8B-Instruct,quant=int8",
        "bnb-4bit": f"{LLAMA}1-8B-Instruct,quant=nf4",
        "AWQ-4bit": "vllm:hugging-quants/Meta-Llama-3.1-8B-Instruct-AWQ-INT4,quant=awq",
        "3B": f"{LLAMA}2-3B-Instruct",
        "1B": f"{LLAMA}2-1B-Instruct",
    },
}
Marks = dict[str, paired.Marks]


def error_against_samples(coupled: Marks, independent: Marks) -> None:
    """A sample is one question with one draw of the noise, as in the paper."""
    rng, sizes = np.random.default_rng(0), (10, 100, 1000)
    print("Accuracy, coupled / independent:")
    for model in coupled:
        print(f"  {model:10} {coupled[model].mean():.3f} / {independent[model].mean():.3f}")
    print(f"Mean error at {sizes} samples, coupled / independent; and the samples saved:")
    for a, b in combinations(coupled, 2):
        gaps = [(marks[a] - marks[b]).ravel() for marks in (coupled, independent)]
        errors = [
            " / ".join(
                f"{abs(rng.choice(g, (2000, n)).mean(axis=1) - g.mean()).mean():.3f}" for g in gaps
            )
            for n in sizes
        ]
        print(
            f"  {a:>9} − {b:9} {', '.join(errors)}; {saved_between(*gaps):.1%} between "
            f"runs, {percent(paired.samples_saved(coupled[a], coupled[b]))} within the coupled one"
        )


def saved_between(coupled: np.ndarray, independent: np.ndarray) -> float:
    """The share of samples saved, from two experiments' differences of marks."""
    return float(1 - np.nanvar(coupled) / np.nanvar(independent))


def saved_marks(path: Path) -> Marks:
    log = read_answers(path, Reading())
    saved = tabulate(log, {model: model for model in log.models})
    questions = [(saved.questions[key], by) for key, by in saved.episodes.items()]
    return {
        model: np.array(
            [[bool(mark(q, e.answer)) for e in by[model]] for q, by in questions], float
        )
        for model in log.models
    }


def stored_marks(out: str, labels: list[str], questions: list[Question], samples: int) -> Marks:
    with open_folder(out).store() as store:
        texts = {
            (r["label"], r["question"], r["sample"]): Answer.from_record(r)
            for _, r in store.items("answer")
        }
    return {
        label: np.array(
            [
                [bool(mark(q, texts[label, prompt_for(q), n])) for n in range(samples)]
                for q in questions
            ],
            float,
        )
        for label in labels
    }


def first_questions(source: Path, count: int, copy: Path) -> list[Question]:
    questions = read_questions(source, Reading())[0][:count]
    copy.parent.mkdir(parents=True, exist_ok=True)
    rows = (
        {name: getattr(q, name) for name in ("id", "text", "choices", "gold")} for q in questions
    )
    copy.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return questions


def experiments(args: argparse.Namespace) -> None:
    line_up = LINE_UPS[args.line_up]
    models = [f"{spec},label={label}" for label, spec in line_up.items()]
    modes = {"coupled": False, "independent": True}
    if args.graded:
        questions, marks = (
            first_questions(args.graded, args.questions, file := args.out / "graded.jsonl"),
            [],
        )
        for mode, independent in modes.items():
            out = str(args.out / f"score-{mode}")
            options = {"samples": args.samples, "max_tokens": 8, "independent": independent}
            result = raydist.score(*models, questions=file, out=out, **options)
            print(mode, "unparsed:", {model.model: model.unparsed for model in result.models})
            marks.append(stored_marks(out, list(line_up), questions, args.samples))
        error_against_samples(*marks)
    if args.open:
        first_questions(args.open, args.prompts, file := args.out / "open.jsonl")
        for mode, independent in modes.items():
            options = {"max_tokens": args.max_tokens, "independent": independent}
            judge, out = args.judge or models[0], str(args.out / f"winrate-{mode}")
            rates = raydist.winrate(*models, questions=file, judge=judge, out=out, **options)
            ties = sum(pair.ties for pair in rates.pairs)
            decided = sum(pair.wins + pair.losses for pair in rates.pairs)
            print(f"Win rates, {mode}: {ties} ties of {ties + decided}")
            for row in rates.ranking:
                print(f"  {row.rank}  {row.model:10} {interval(row.win_rate)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--saved", type=Path, nargs=2)
    parser.add_argument("--graded", type=Path, help="Questions with choices and gold answers.")
    parser.add_argument("--open", type=Path, help="Questions for the judge's experiment.")
    parser.add_argument("--line-up", choices=list(LINE_UPS), default="smol")
    parser.add_argument("--judge", help="Default: the line-up's first model.")
    for name, default in {"questions": 100, "samples": 5, "prompts": 20, "max-tokens": 24}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--out", type=Path, default=Path("runs/coupled"))
    args = parser.parse_args()
    if args.saved:
        error_against_samples(*map(saved_marks, args.saved))
    else:
        with ray_session(cluster_address(None), local_gpus()):
            experiments(args)


if __name__ == "__main__":
    main()
