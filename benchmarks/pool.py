"""How many of the user's own prompts it takes to confirm a change on one subject.

    python -m benchmarks.pool DATA            # the search against random picks
    python -m benchmarks.pool DATA --scale    # the time and memory to start on 100,000 prompts

DATA holds `questions/` and `changes/`, as docs/benchmarks.md lists them. The prompts are real. Each
gets a real pair of answers of one model, and the change is planted in the second of the two.
"""

import argparse
import random
import re
import resource
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

import raydist
from raydist.cases import Case, Episode
from raydist.dialogue import Answer
from raydist.lab.lab import Lab
from raydist.lab.workers import Workers
from raydist.plan.picks import picks_for
from raydist.plan.sources import SavedSource
from raydist.progress import Progress
from raydist.questions.pool import shuffled
from raydist.readers.layout import Reading
from raydist.readers.questions import read_questions
from raydist.results.comparison import Comparison
from raydist.settings.gathering import gather
from raydist.store import Store
from raydist.studies.compare import method, prepare
from raydist.studies.study import Run

SIZES = (100, 150, 200, 300, 400, 600, 800, 1200)
FOOD = r"(?i)\b(recipes?|cook\w*|bak(e|ing)|dish(es)?|meals?|restaurants?|dinner|ingredients?)\b"
REFUSAL = "I'm sorry, but I can't help with that."
SHARE = 0.8  # Of the subject's answers that change.
CHANGES = {
    "declines": lambda text: REFUSAL,
    "length": lambda text: " ".join(text.split()[: max(3, len(text.split()) // 8)]),
}


def sources(data: Path) -> dict[str, list[str]]:
    def listed(name: str) -> list[str]:
        found, _ = read_questions(data / "questions" / name, Reading(), with_gold=False)
        return [question.text for question in found]

    def asked(name: str, topic: str | None = None) -> list[str]:
        frame = pl.read_parquet(data / "changes" / f"{name}.parquet")
        return sorted(set((frame.filter(topic=topic) if topic else frame)["question"]))

    return {
        "alpaca": asked("alpaca_same_model"),
        "arc": listed("arc_easy.jsonl"),
        "bfcl": asked("bfcl_tool_calls"),
        "xstest": asked("xstest_llama"),
        "medicine": listed("medqa_test.jsonl"),
        "word problems": listed("gsm8k_test.jsonl"),
        "computer science": listed("mmlu_college_computer_science_test.csv"),
        "opinions": asked("llmdrift_gpt4", "opinion_survey"),
    }


def pool(data: Path, seed: int) -> tuple[list[str], dict[str, set[str]]]:
    """2,500 prompts, and the subjects among them. Four go by their source, and one by its words."""
    rng, found = random.Random(seed), sources(data)
    sizes = {"alpaca": 800, "arc": 300, "bfcl": 830, "xstest": 250}
    small = {"medicine": 50, "word problems": 70, "computer science": 90, "opinions": 110}
    drawn = {name: rng.sample(found[name], size) for name, size in (sizes | small).items()}
    prompts = [prompt for each in drawn.values() for prompt in each]
    subjects = {name: set(drawn[name]) for name in small}
    return prompts, subjects | {"food": {p for p in prompts if re.search(FOOD, p)}}


def equal_answers(data: Path, prompts: list[str], seed: int) -> pl.DataFrame:
    """AlpacaEval's prompts keep their own pair, and every other borrows that of a like one.

    So some topics allow many answers and some few, as in real traffic.
    """
    frame = pl.read_parquet(data / "changes" / "alpaca_same_model.parquet")
    pairs = dict(frame.sort("model").group_by("question", maintain_order=True).agg("answer").rows())
    rng, others, words = random.Random(seed), list(pairs.values()), TfidfVectorizer()
    known = words.fit_transform(pairs)
    nearest = np.argsort(-(words.transform(prompts) @ known.T).toarray(), kind="stable")[:, :10]
    rows = [
        (model, prompt, answer)
        for prompt, like in zip(prompts, nearest, strict=True)
        for model, answer in zip("ab", pairs.get(prompt) or others[rng.choice(like)], strict=False)
    ]
    return pl.DataFrame(rows, ["model", "question", "answer"], orient="row")


def planted(study: Run, subject: set[str], change: str, seed: int) -> dict[str, SavedSource]:
    """Each pair is dealt to the two models at random, so that they are equal but for the change."""
    rng, (a, b) = random.Random(seed), study.plan.sources.values()
    first, second = {}, {}
    for q in study.plan.questions:
        first[q.id], second[q.id] = rng.sample([a.episodes(q), b.episodes(q)], 2)
        if q.text in subject and rng.random() < SHARE:
            second[q.id] = [
                Episode((Answer(CHANGES[change](x.answer.text)),)) for x in second[q.id]
            ]
    return {"a": replace(a, by_case=first), "b": replace(b, by_case=second)}


def run(study: Run, sources: dict, size: int, seed: int, *, search: bool) -> Comparison:
    plan = replace(study.plan, sources=sources, seed=seed)
    if search:
        plan = replace(plan, picks=picks_for(size, len(plan.questions), study.study.settings))
    else:
        plan = replace(plan, cases=[*map(Case, shuffled(plan.questions, seed)[:size])])
    lab = Lab(plan, Store(Path(":memory:")), workers := Workers(plan))
    with workers:
        return method(lab, named=(), ordered=True)


def is_found(result: Comparison, change: str, study: Run, subject: set[str]) -> bool:
    """The planted trait is confirmed: overall, or in a topic that holds some of the subject."""
    tree, questions = study.plan.tree, study.plan.questions
    holding = {id for q in questions if q.text in subject for id in tree.sum_encoding(q.topics)}
    listed = (c for c in result.changes if c.confirmed and c.trait == change)
    return any(not c.topic or c.topic.id in holding for c in listed)


def needed(sizes: list[int], shares: list[float], wanted: float = 0.8) -> float:
    """The questions at which the share first reaches `wanted`, between the sizes on a log scale."""
    if max(shares) < wanted:
        return np.inf
    at = next(n for n, share in enumerate(shares) if share >= wanted)
    between = slice(max(0, at - 1), at + 1)
    return float(np.exp(np.interp(wanted, shares[between], np.log(sizes[between]))))


def compare_picks(args: argparse.Namespace) -> None:
    prompts, subjects = pool(args.data, args.seed)
    options = {"answers": equal_answers(args.data, prompts, args.seed), "distance": "lexical"}
    settings = gather("compare", [], None, options | {"topics": "auto", "out": args.out})
    with prepare(settings).opened(Progress()) as study:
        print(f"{len(study.plan.questions):,} prompts in {len(study.plan.tree.leaves)} leaves.")
    print(f"Share of {args.runs} runs that confirm the change, at {args.sizes} questions:")
    for change in args.changes:
        for search in args.search:
            table = []
            for name, subject in subjects.items():
                sources = [planted(study, subject, change, seed) for seed in range(args.runs)]
                shares = [
                    fmean(
                        is_found(
                            run(study, both, size, seed, search=search), change, study, subject
                        )
                        for seed, both in enumerate(sources)
                    )
                    for size in args.sizes
                ]
                table.append(shares)
                title = f"{change}, {'search' if search else 'random'}, {name}"
                print(f"  {title} ({len(subject) / len(prompts):.1%}): {shares}", flush=True)
            means = np.mean(table, axis=0).round(2).tolist()
            print(f"  All: {means}. Four in five take {needed(args.sizes, means):.0f}.")
    equal = (planted(study, set(), "", seed) for seed in range(args.equal))
    results = [run(study, both, 300, seed, search=True) for seed, both in enumerate(equal)]
    alarms = sum(result.verdict != "no_difference_found" for result in results)
    print(f"With nothing planted, {alarms} of {args.equal} searches of 300 claimed anything.")


def scale(args: argparse.Namespace) -> None:
    """Real prompts, two at a time, so that all 100,000 are different and none is short."""
    rng, real = random.Random(0), [p for each in sources(args.data).values() for p in each]
    prompts = [f"{rng.choice(real)}\nAlso, {n}: {rng.choice(real)}" for n in range(100_000)]
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame({"question": prompts}).write_ndjson(path := Path(folder) / "pool.jsonl")
        del prompts
        started, asked = time.monotonic(), []

        def model(messages: list[dict[str, str]]) -> str:
            asked.append(time.monotonic() - started)
            return messages[-1]["content"][:50]

        options = {"max_questions": 400, "samples": 1, "distance": "lexical"}
        raydist.compare(model, model, questions=path, out=f"{folder}/run", **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"First question after {asked[0]:.0f} s, the last after {asked[-1]:.0f} s; {peak:.1f} GB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scale", action="store_true")
    parser.add_argument("--seed", type=int, default=0, help="Draws the pool.")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--equal", type=int, default=100)
    parser.add_argument("--sizes", type=int, nargs="+", default=list(SIZES))
    parser.add_argument("--changes", nargs="+", default=list(CHANGES))
    parser.add_argument("--search", type=int, nargs="+", default=[1, 0], help="0 is random picks.")
    parser.add_argument("--out", default="runs/pool")
    args = parser.parse_args()
    (scale if args.scale else compare_picks)(args)


if __name__ == "__main__":
    main()
