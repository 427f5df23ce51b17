"""A run of each study, as each released format stored it. They are never made again.

For a new format: `python -m tests.stored.runs`.
"""

import json
import shutil
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import raydist
from raydist.cluster.startup import ray_session
from raydist.report.files import export
from raydist.store.records import FORMAT
from tests.support.endpoint import Endpoint, doctor, doctor_except_on

HERE = Path(__file__).parent
FOLDERS = sorted(HERE.glob("format-*/*"))
SEARCH = {"include": ["H10-H13", "H65-H75"], "baseline": 4, "budget": 8, "top": 1, "confirm": 2}


def opened(folder, tmp_path):
    """A copy to work on, and its result."""
    copy = Path(shutil.copytree(folder, tmp_path / folder.name))
    return copy, json.loads((copy / "result.json").read_text())


def _run_all(endpoint):
    a, b, c, judge, writer = (endpoint.spec(n, f",label={n}") for n in "a b c judge writer".split())
    options = SEARCH | {"writer": writer, "distance": "lexical", "temperature": 0}
    Path("quiz.csv").write_text("question,gold\nWhat helps a cold?,rest\nAnd thirst?,fluids\n")
    raydist.compare(a, b, out="compare", themes=1, **options)
    raydist.rank(a, b, c, out="rank", **options)
    raydist.score(a, b, out="score", questions="quiz.csv")
    raydist.winrate(a, b, out="winrate", questions="quiz.csv", judge=judge)
    for study in ("compare", "rank", "score", "winrate"):
        export(study, "jsonl")
    raydist.compare(out="saved", answers="compare/answers.jsonl", distance="lexical")
    export("saved", "jsonl")


def make(target):
    models = {
        "a": doctor,
        "b": doctor_except_on(["titis"]),
        "c": lambda _: "I advise rest.",
        "judge": lambda call: call.rng.choice("AB"),
    }
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), ray_session(None):
        with closing(Endpoint(**models)) as endpoint:
            _run_all(endpoint)
        for result in Path().glob("*/result.json"):
            result.write_text(result.read_text().replace(f"{scratch}/", ""))
        shutil.copytree(".", target, ignore=shutil.ignore_patterns(".lock", "*.html", "*.csv"))


if __name__ == "__main__":
    make(HERE / f"format-{FORMAT}")
