"""A run of each study that a release left half-finished, and the result that it would have had.

They are never made again. For a new format: `python -m tests.stored.unfinished`.
"""

import json
import shutil
import tempfile
from contextlib import chdir, closing, suppress
from pathlib import Path

import raydist
from raydist.cluster.startup import ray_session
from raydist.store.records import FORMAT
from tests.support.endpoint import Endpoint, doctor, doctor_except_on

HERE = Path(__file__).parent
UNFINISHED = sorted(HERE.glob("unfinished-*/*"))
QUIZ = "question,gold\n" + "".join(f"What helps on day {n}?,rest\n" for n in range(8))
MODELS = {
    "a": doctor,
    "b": doctor_except_on(["titis"]),
    "c": lambda call: call.rng.choice(["Rest.", "Fluids."]),
    "judge": lambda call: call.rng.choice("AB"),
}


def make(target):
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        ray_session(None),
        closing(Endpoint(**MODELS)) as endpoint,
    ):
        a, b, c, judge, writer = map(endpoint.spec, [*MODELS, "writer"])
        search = {"include": ["H10-H13", "H65-H75"], "baseline": 4, "budget": 8, "top": 1}
        search |= {"confirm": 2, "writer": writer, "distance": "lexical", "strategy": "random"}
        Path("quiz.csv").write_text(QUIZ)
        for study, models, options in [
            ("compare", [a, b], search | {"themes": 1}),
            ("rank", [a, b, c], search),
            ("score", [a, c], {"questions": "quiz.csv"}),
            ("winrate", [a, b], {"questions": "quiz.csv", "judge": judge}),
        ]:
            run = getattr(raydist, study)
            whole = run(*models, out=f"whole-{study}", **options)
            with suppress(raydist.RunError):
                run(*models, out=study, max_calls=whole.calls.made * 5 // 8, **options)
            (folder := target / study).mkdir(parents=True)
            shutil.copy(f"{study}/store.sqlite", folder)
            fields = whole.model_dump(mode="json", exclude={"out", "command", "transcript"})
            (folder / "finished.json").write_text(json.dumps(fields) + "\n")


if __name__ == "__main__":
    make(HERE / f"unfinished-{FORMAT}")
