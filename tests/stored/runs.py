"""Runs of each study, as each release stored them. A release's runs are never made again.

`RELEASE/finished/NAME` is a run's folder with its exports. `RELEASE/unfinished/NAME` is a store
that `--max-calls` left half-filled, beside the result that it would have had. In each, `call.json`
has the study's arguments, and the generations that it takes in all.

To add the runs of the code at hand: `python -m tests.stored.runs RELEASE`.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import chdir, closing, redirect_stdout, suppress
from io import StringIO
from pathlib import Path

import raydist
from raydist.cli import main
from raydist.cluster.startup import ray_session
from tests.support.endpoint import Endpoint, doctor, doctor_except_on

HERE = Path(__file__).parent
FINISHED = sorted(HERE.glob("*/finished/*"))
REPORTED = [folder for folder in FINISHED if (folder / "result.json").exists()]
WITH_STORES = [folder for folder in FINISHED if (folder / "store.sqlite").exists()]
UNFINISHED = sorted(HERE.glob("*/unfinished/*"))


def explainer(call):
    if "Reply with one word" not in call.prompt:
        return "mentions a boat"
    return "Yes" if "hull" in call.prompt else "No"


MODELS = {
    "a": doctor,
    "b": doctor_except_on(["titis"]),
    "c": lambda call: call.rng.choice(["Rest.", "Fluids."]),
    "judge": lambda call: call.rng.choice("AB"),
    "explainer": explainer,
}


def name_of(folder):
    return "-".join(folder.parts[-3:])


def copied(folder, tmp_path):
    """A copy of a stored run to work on, and its call."""
    copy = Path(shutil.copytree(folder, tmp_path / folder.name))
    return copy, json.loads((copy / "call.json").read_text())


def opened(folder, tmp_path):
    """A copy of a finished run to work on, and its result."""
    copy, _ = copied(folder, tmp_path)
    return copy, json.loads((copy / "result.json").read_text())


def write_inputs():
    """The files that the runs read, in the working folder."""
    days = "".join(f"What helps on day {n}?,rest\n" for n in range(8))
    Path("quiz.csv").write_text(f"question,gold\n{days}")
    ills = ["otitis", "gout", "flu", "acne"]
    rows = (f"{ills[n % 4]},Case {n} has {ills[n % 4]}.,I advise rest.\n" for n in range(120))
    Path("log.csv").write_text("topic,question,answer\n" + "".join(rows))
    tools = [{"type": "function", "function": {"name": "refer", "parameters": {"type": "object"}}}]
    with Path("chats.jsonl").open("w") as file:
        for n in range(16):
            turns = [("system", "Be kind."), ("user", f"Chat {n} is on {ills[n % 2]}.")]
            messages = [{"role": role, "content": text} for role, text in turns]
            print(json.dumps({"messages": messages, "tools": tools, "team": "desk"}), file=file)


def run(study, models, options, out, **more):
    """`write` has no function of its own. `answer` keeps its run under `runs/`."""
    if study == "write":
        terms = [(name, v) for name, each in (options | more).items() for v in _listed(each)]
        flags = [(f"-{'-' * (len(n) > 1)}{n.replace('_', '-')}", str(v)) for n, v in terms]
        with redirect_stdout(StringIO()), suppress(SystemExit):
            main(["write", *models, "--out", out, *(word for flag in flags for word in flag)])
        return None
    out = "snapshot.jsonl" if study == "answer" else out
    return getattr(raydist, study)(*models, out=out, **options, **more)


def folder_of(study, out):
    return next(Path("runs").glob("answer-*")) if study == "answer" else Path(out)


def generations(folder):
    with closing(sqlite3.connect(folder / "store.sqlite")) as db:
        query = "SELECT count(*) FROM records WHERE kind IN ('answer', 'draft')"
        return db.execute(query).fetchone()[0]


def _listed(value):
    return value if isinstance(value, list) else [value]


def _calls(endpoint):
    a, b, c, judge, explains, writer = (
        endpoint.spec(name, f",label={name}") for name in (*MODELS, "writer")
    )
    topics, lexical = {"include": ["H10-H13", "H65-H75"]}, {"distance": "lexical"}
    search = {"writer": writer, "baseline": 4, "budget": 8, "top": 1, "confirm": 2}
    search |= topics | lexical | {"strategy": "random"}
    traits = {"explainer": explains, "trait": ["boats=hull"], "temperature": 0}
    return {
        "compare": ("compare", [a, b], search | {"themes": 1, "confirm": 12}),
        "explained": ("compare", [a, b], lexical | traits | {"questions": "chats.jsonl"}),
        "pool": ("compare", ["saved:log.csv", b], lexical | {"max_questions": 60}),
        "rank": ("rank", [a, b, c], search),
        "score": ("score", [a, c], {"questions": "quiz.csv"}),
        "winrate": ("winrate", [a, b], {"questions": "quiz.csv", "judge": judge}),
        "write": ("write", [writer], topics | {"n": 8}),
        "answer": ("answer", [a], {"questions": "quiz.csv"}),
        "saved": ("compare", [], lexical | {"answers": "answers.jsonl"}),
        "complete": ("complete", ["rank"], {}),
    }


def _keep(source, target, call):
    shutil.move(source, target)
    (target / "call.json").write_text(json.dumps(call) + "\n")
    for name in (".lock", "report.html", "blinded.csv"):
        (target / name).unlink(missing_ok=True)
    shutil.rmtree(target / "tune", ignore_errors=True)
    if (result := target / "result.json").exists():
        result.write_text(result.read_text().replace(f"{Path.cwd()}/", ""))


def make(target):
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        ray_session(None),
        closing(Endpoint(**MODELS)) as endpoint,
    ):
        write_inputs()
        for name, (study, models, options) in _calls(endpoint).items():
            if name == "saved":
                shutil.copy(target / "finished/compare/answers.jsonl", "answers.jsonl")
            if name == "complete":
                shutil.copytree(target / "finished/rank", "rank")
            result, folder = run(study, models, options, name), folder_of(study, name)
            if result and result.transcript and study != "answer":
                with redirect_stdout(StringIO()), suppress(SystemExit):
                    main(["export", name, "--format", "jsonl"])
            total = 0 if name == "complete" else generations(folder)
            call = {"study": study, "models": models, "options": options, "generations": total}
            _keep(folder, target / "finished" / name, call)
            if not total:
                continue
            with suppress(raydist.RunError):
                run(study, models, options, name, max_calls=total * 5 // 8)
            _keep(folder_of(study, name), unfinished := target / "unfinished" / name, call)
            if result:
                apart = {"out", "command", "transcript", "file"}
                fields = result.model_dump(mode="json", exclude=apart)
                text = json.dumps(fields).replace(f"{Path.cwd()}/", "")
                (unfinished / "finished.json").write_text(text + "\n")


if __name__ == "__main__":
    make(HERE / sys.argv[1])
