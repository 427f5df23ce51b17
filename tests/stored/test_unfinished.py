"""No call that an earlier release paid for is made again."""

import json
import shutil
from contextlib import closing

import pytest

import raydist
from raydist.store import Store
from tests.stored.runs import FOLDERS, opened
from tests.stored.unfinished import MODELS, QUIZ, UNFINISHED
from tests.support.workers import directly


@pytest.mark.parametrize("folder", UNFINISHED, ids=lambda f: f"{f.parent.name}-{f.name}")
def test_a_half_finished_run_resumes_to_the_result_it_would_have_had(
    folder, endpoint, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quiz.csv").write_text(QUIZ)
    run, finished = (
        shutil.copytree(folder, tmp_path / "run"),
        json.loads((folder / "finished.json").read_text()),
    )
    with closing(Store(run / "store.sqlite")) as store:
        paid = len([*store.items("draft"), *store.items("answer")])
    assert 0 < paid < finished["calls"]["made"]

    endpoint.models |= MODELS
    options = finished["settings"] | {"out": run}
    result = directly(folder.name, *options.pop("models"), url=endpoint.url, **options).to_dict()
    assert result["calls"] == {"made": len(endpoint.calls), "reused": paid}
    assert paid + len(endpoint.calls) == finished["calls"]["made"]
    # Sentences may be reworded, options added, and tests corrected. What was measured stays.
    same = finished.keys() - {"calls", "notes", "summary", "settings", "detectable_effect"}
    corrected = {"p_value", *["low", "high", "unparsed"] * (folder.name in ("score", "winrate"))}
    corrected |= {"score"} if folder.name == "rank" else set()  # The order's, which is a guess.
    expected = like({name: finished[name] for name in same}, finished, corrected)
    assert like(result, expected, corrected) == approx(expected)


@pytest.mark.parametrize("folder", [f for f in FOLDERS if f.name in ("compare", "rank")])
def test_a_finished_run_is_repeated_with_no_ray_and_no_endpoint(folder, tmp_path):
    run, stored = opened(folder, tmp_path)
    options = stored["settings"] | {"out": run}
    result = getattr(raydist, folder.name)(*options.pop("models"), **options)
    assert (result.calls.made, result.calls.reused) == (0, stored["calls"]["made"])
    figure = "baseline" if folder.name == "compare" else "matrix"
    assert result.to_dict()[figure] == approx(stored[figure])


def like(value, earlier, without):
    """`value`, with only the fields that the `earlier` result has too."""
    if isinstance(value, dict) and isinstance(earlier, dict):
        shared = value.keys() & earlier.keys() - without
        return {key: like(value[key], earlier[key], without) for key in shared}
    if isinstance(value, list) and isinstance(earlier, list):
        return [like(*both, without) for both in zip(value, earlier, strict=True)]
    return value


def approx(value):
    """Another machine may round the last bits otherwise."""
    if isinstance(value, dict):
        return {key: approx(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(approx, value)]
    return pytest.approx(value, abs=1e-7) if isinstance(value, float) else value
