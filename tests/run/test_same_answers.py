"""The same answers give the same figures, however they came and whichever study reads them."""

import random

import polars as pl
import pytest

import raydist
from raydist.report.files import export
from tests.support.endpoint import doctor, doctor_except_on
from tests.support.tiny import save_tiny, tiny_network
from tests.support.workers import directly

GATED = {"distance": "lexical", "fail_above": 0.2}
FIGURES = {
    "compare": "summary measure baseline self_distance identical themes floor gate examples",
    "rank": "summary measure ranking matrix floor gate near_copies",
    "score": "summary pairs questions",
    "winrate": "summary ranking pairs questions",
}


@pytest.fixture
def questions(tmp_path):
    """Their ids are not in order, as saved answers' are."""
    ids = random.Random(0).sample(range(1000), 130)
    rows = [
        (id, f"T{id % 3}", f"What helps {['gout', 'flu', 'pain'][id % 3]} {id}?", "rest")
        for id in ids
    ]
    pl.DataFrame(rows, ["id", "topic", "question", "gold"], orient="row").write_csv(
        tmp_path / "q.csv"
    )
    return tmp_path / "q.csv"


def read_back(study, live, **options):
    export(live.out, "parquet")
    return getattr(raydist, study)(
        answers=f"{live.out}/answers.parquet", out=f"{live.out}/saved", **options
    )


def figures(result):
    return result.model_dump(include={*FIGURES[result.study].split(), "unanswered"})


@pytest.mark.parametrize(
    ("study", "options"),
    [
        ("compare", GATED),
        ("compare", GATED | {"samples": 1}),
        ("compare", GATED | {"temperature": 0}),
        ("rank", GATED),
        ("rank", GATED | {"samples": 3}),
        ("rank", GATED | {"samples": 1}),
        ("score", {"samples": 2}),
    ],
)
def test_live_and_saved(study, options, endpoint, questions, tmp_path):
    def patchy(call):
        return call.rng.choice(["Rest.", "Fluids.", "rest", "rest", ""])

    endpoint.models |= {"a": patchy, "b": doctor_except_on(["gout"]), "c": doctor}
    models = map(endpoint.spec, "ab" if study == "compare" else "abc")
    live = directly(study, *models, questions=questions, out=tmp_path / "live", **options)
    saved = read_back(study, live, **options)
    assert live.unanswered["a"]["empty"] > 0
    if study == "score":  # Live models are known to be uncoupled, and so to save nothing.
        unknown = {"samples_saved": None, "samples_saved_interval": None}
        saved = saved.model_copy(
            update={"pairs": [p.model_copy(update=unknown) for p in saved.pairs]}
        )
    assert figures(saved) == figures(live)


def test_a_judge_is_asked_the_same_of_live_and_saved_answers(endpoint, questions, tmp_path):
    endpoint.models |= {"a": doctor, "b": doctor, "j": lambda call: call.rng.choice("AAB")}
    options = {"judge": endpoint.spec("j"), "out": tmp_path, "samples": 2}
    live = directly("winrate", *map(endpoint.spec, "ab"), questions=questions, **options)
    export(live.out, "csv")
    saved = directly("winrate", answers=tmp_path / "answers.csv", **options)
    assert figures(saved) == figures(live)
    assert (saved.calls.made, saved.calls.reused) == (0, len(endpoint.calls_to("j")))


@pytest.mark.parametrize("study", ["compare", "score"])
def test_coupled_answers_keep_their_figures_when_saved(study, tiny, tmp_path):
    """Such a run asks some questions twice, which must not count twice once it is a file."""
    (file := tmp_path / "q.csv").write_text(
        "question,gold\n" + "".join(f"Q{n}?,{n % 10}\n" for n in range(200))
    )
    other = save_tiny(tmp_path / "other", tiny_network(seed=1))
    options = GATED if study == "compare" else {}
    models = f"{tiny},label=a", f"{other},label=b"
    live = directly(
        study, *models, questions=file, max_tokens=20, temperature=3, out=tmp_path, **options
    )
    saved = read_back(study, live, **options)
    assert figures(saved) | {"measure": None} == figures(live) | {"measure": None}
    assert (
        live.self_distance if study == "compare" else live.pairs[0].samples_saved_interval
    ).n > 30


@pytest.mark.parametrize(
    ("samples", "estimator", "crossed"), [(3, "excess", False), (1, "raw", True)]
)
def test_compare_and_rank_agree_on_two_equal_models(samples, estimator, crossed, tmp_path):
    rng = random.Random(0)
    rows = [
        (model, q, n, " ".join(rng.sample("abcdefgh", 3)))
        for model in "xy"
        for q in range(40)
        for n in range(samples)
    ]
    frame = pl.DataFrame(rows, ["model", "question_id", "sample", "answer"], orient="row")
    frame.write_csv(file := tmp_path / "a.csv")
    compared, ranked = (
        study(answers=file, out=tmp_path, **GATED) for study in (raydist.compare, raydist.rank)
    )
    assert (ranked.measure, ranked.pairs[0].distance) == (compared.measure, compared.baseline)
    assert (ranked.floor.value, ranked.gate) == (compared.floor.value, compared.gate)
    assert (ranked.measure.estimator, ranked.gate.crossed) == (estimator, crossed)
