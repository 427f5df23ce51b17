"""No call that an earlier release paid for is made again."""

import json
from pathlib import Path

import pytest

from raydist.studies.study import Run
from tests.stored.runs import (
    MODELS,
    UNFINISHED,
    WITH_STORES,
    copied,
    generations,
    name_of,
    run,
    write_inputs,
)
from tests.support.workers import without_ray

SNAPSHOT_FOLDER = "answer-snapshot-62724dd9"


WORKED_OUT_ANEW = {
    "score": ["low", "high", "unparsed"],
    "winrate": ["low", "high", "unparsed"],
    "rank": ["score", "changes"],
}


@pytest.fixture
def placed(tmp_path, monkeypatch):
    """Gives a stored run's call, and its copy in a working folder with the files that it reads."""
    monkeypatch.chdir(tmp_path)
    write_inputs()

    def place(folder):
        copy, call = copied(folder, tmp_path)
        if call["study"] == "answer":
            (tmp_path / "runs").mkdir()
            copy = copy.rename(tmp_path / "runs" / SNAPSHOT_FOLDER)
        return (
            (call["study"], call["models"], call["options"], folder.name),
            call["generations"],
            copy,
        )

    return place


@pytest.mark.parametrize("folder", UNFINISHED, ids=name_of)
def test_a_half_finished_run_resumes_to_the_result_it_would_have_had(
    folder, placed, endpoint, monkeypatch
):
    call, total, copy = placed(folder)
    assert 0 < (paid := generations(copy)) < total
    endpoint.models |= MODELS
    without_ray(monkeypatch, endpoint.url)
    result = run(*call)
    assert (paid + len(endpoint.calls), generations(copy)) == (total, total)
    if not result:  # `write` prints its questions.
        return
    assert (result.calls.made, result.calls.reused) == (len(endpoint.calls), paid)
    finished, found = json.loads((folder / "finished.json").read_text()), result.to_dict()
    for each in (finished, found):
        (each.get("changes") or []).sort(key=lambda change: change["trait"])
    # Sentences and their order may change, and tests be corrected. What was measured stays.
    same = finished.keys() - {"calls", "notes", "summary", "settings", "detectable_effect"}
    corrected = {"p_value", "verdict_p_value", *WORKED_OUT_ANEW.get(folder.name, ())}
    expected = like({name: finished[name] for name in same - {"answered_on"}}, finished, corrected)
    assert like(found, expected, corrected) == approx(expected)
    if "verdict_p_value" in finished:  # Other dealings move it, by their own chance.
        assert found["verdict_p_value"] == pytest.approx(finished["verdict_p_value"], abs=0.03)


@pytest.mark.parametrize("folder", [f for f in WITH_STORES if f.name != "saved"], ids=name_of)
def test_a_finished_run_is_repeated_with_no_ray_and_no_endpoint(folder, placed, monkeypatch):
    call, total, copy = placed(folder)
    if folder.parts[-3] == "d4fb5eb":
        Path("quiz.csv").write_text("question,gold\nWhat helps a cold?,rest\nAnd thirst?,fluids\n")
    monkeypatch.delattr(Run, "_with_models")
    result = run(*call)
    assert generations(copy) == total
    if result:  # A stored result counts each API's first question among the reused calls.
        assert (result.calls.made, 0 <= result.calls.reused - total <= 4) == (0, True)
    else:
        assert (copy / "questions.csv").exists()
    if figure := {"compare": "baseline", "rank": "matrix"}.get(call[0]):
        stored = json.loads((folder / "result.json").read_text())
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
