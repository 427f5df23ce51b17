"""The same answers give the same figures, however they came and whichever study reads them."""

import random

import polars as pl
import pytest

import raydist
from raydist.report.export import export
from tests.support.endpoint import doctor, doctor_except_on
from tests.support.tiny import VOCAB, save_tiny, tiny_network
from tests.support.workers import directly

GATED = {"distance": "lexical", "fail_above": 0.2}
FIGURES = {
    "compare": "summary measure baseline self_distance identical themes floor gate examples "
    "difference changes trait_grid",
    "rank": "summary measure ranking matrix floor gate near_copies",
    "score": "summary pairs questions",
    "winrate": "summary ranking pairs questions",
}


@pytest.fixture
def questions(tmp_path):
    """Their ids are not in order, as saved answers' are."""
    ids = random.Random(0).sample(range(1000), 48)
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
    if options.get("temperature") == 0:  # These models ignore it, and so does a file.
        options = GATED
    saved = read_back(study, live, **options)
    assert live.unanswered["a"]["empty"] > 0
    assert study != "compare" or live.themes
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


def fond_of_digits(seed):
    """So that it sometimes gives a right answer."""
    network = tiny_network(seed=seed)
    network.lm_head.weight.data[[*map(VOCAB.index, "0123456789")]] *= 8
    return network


@pytest.mark.model
@pytest.mark.parametrize(
    ("study", "samples"), [("compare", None), ("compare", 2), ("rank", 2), ("score", None)]
)
def test_coupled_answers_stay_coupled_when_saved(study, samples, tmp_path):
    """A run of one sample asks some questions twice, which must not count twice in its file."""
    (file := tmp_path / "q.csv").write_text(
        "question,gold\n" + "".join(f"Q{n}?,{n % 10}\n" for n in range(120))
    )
    models = [save_tiny(tmp_path / name, fond_of_digits(seed)) for seed, name in enumerate("ab")]
    options = {} if study == "score" else GATED
    sampling = {"max_tokens": 1 if study == "score" else 20, "temperature": 3, "samples": samples}
    live = directly(study, *models, questions=file, out=tmp_path, **sampling, **options)
    saved = read_back(study, live, **options)
    assert figures(saved) == figures(live)
    if study == "score":
        assert saved.coupled
        assert saved.pairs[0].samples_saved_interval.n > 30
        return
    assert saved.measure.estimator == "coupled"

    answers = pl.read_parquet(tmp_path / "answers.parquet")
    answers.with_columns(shared_noise="model").write_csv(file := tmp_path / "two runs.csv")
    assert raydist.rank(answers=file, out=tmp_path / "joined").measure.estimator != "coupled"


def noise(samples, tmp_path, **columns):
    """A file of equal models, each with so many samples of 40 questions."""
    rng = random.Random(1)
    rows = [
        (model, q, n, " ".join(rng.sample("abcdefgh", 3)))
        for model, count in samples.items()
        for q in range(40)
        for n in range(count)
    ]
    frame = pl.DataFrame(rows, ["model", "question_id", "sample", "answer"], orient="row")
    frame.with_columns(**columns).write_csv(tmp_path / "a.csv")
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("samples", "estimator", "crossed"), [(3, "excess", False), (1, "raw", True)]
)
def test_compare_and_rank_agree_on_two_equal_models(samples, estimator, crossed, tmp_path):
    file = noise({"x": samples, "y": samples}, tmp_path)
    compared, ranked = (
        study(answers=file, out=tmp_path, **GATED) for study in (raydist.compare, raydist.rank)
    )
    assert (ranked.measure, ranked.pairs[0].distance) == (compared.measure, compared.baseline)
    assert ranked.floor.value == compared.floor.value
    assert ranked.gate.outcome == compared.gate.outcome
    assert (ranked.measure.estimator, ranked.gate.crossed) == (estimator, crossed)


def test_a_model_whose_single_answers_make_a_ranking_raw_is_named(tmp_path):
    result = raydist.rank(answers=noise({"x": 3, "y": 3, "z": 1}, tmp_path), out=tmp_path)
    assert result.measure.estimator == "raw"
    assert any(note.startswith("With one answer from z,") for note in result.notes)


def test_the_temperature_changes_no_saved_answer_and_one_sample_keeps_the_noise(tmp_path):
    options = GATED | {"answers": noise({"x": 3, "y": 3}, tmp_path), "out": tmp_path}
    assert figures(raydist.compare(**options, temperature=0)) == figures(raydist.compare(**options))
    first = raydist.compare(**options, samples=1)
    assert (first.verdict, first.gate.crossed) == ("no_difference_found", True)
    assert any("--samples 2 subtracts it" in note for note in first.notes)


def test_an_instruction_that_all_ids_share_does_not_make_them_one_question(tmp_path):
    file = noise({"x": 1, "y": 1}, tmp_path, question=pl.lit("Summarise the document."))
    assert raydist.rank(answers=file, out=tmp_path).pairs[0].distance.n == 40
    assert raydist.compare(answers=file, out=tmp_path, **GATED).baseline.n == 40


def test_a_score_counts_second_samples_that_only_some_questions_have(tmp_path):
    rows = [("m", q, 0, "1", "1") for q in range(4)] + [("m", 0, 1, "2", "1")]
    names = ["model", "question_id", "sample", "answer", "gold"]
    pl.DataFrame(rows, names, orient="row").write_csv(file := tmp_path / "a.csv")
    assert raydist.score(answers=file, out=tmp_path).models[0].score.mean == 3.5 / 4
