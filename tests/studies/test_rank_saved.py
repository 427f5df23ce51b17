"""`rank --answers` and `complete`, which need no Ray."""

import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

import raydist
from tests.support.command import raydist as command
from tests.support.saved import graded_answers


@pytest.fixture
def rank(tmp_path):
    def run(frame, out="run", **options):
        frame.write_parquet(tmp_path / "answers.parquet")
        return raydist.rank(answers=tmp_path / "answers.parquet", out=tmp_path / out, **options)

    return run


def agreement(result):
    return spearmanr(
        [int(r.model[1:]) for r in result.ranking], range(len(result.ranking))
    ).statistic


def test_the_default_order_finds_the_graded_quality_in_any_row_order(rank):
    result = rank(graded_answers())
    assert (result.order, result.completion, result.notes) == ("consensus", None, [])
    assert agreement(result) > 0.9
    assert all(row.rank_low <= row.rank <= row.rank_high for row in result.ranking)
    assert rank(graded_answers().sample(fraction=1, shuffle=True, seed=1)) == result


def test_ranges_narrow_with_more_questions(rank):
    few, many = (rank(graded_answers(questions=n)).ranking for n in (6, 100))
    assert sum(r.rank_high - r.rank_low for r in many) < sum(r.rank_high - r.rank_low for r in few)


def test_a_cell_is_the_mean_over_questions_that_both_answered(rank):
    rows = [("a", 1, "None"), ("a", 2, "x y"), ("a", 3, "z"), ("a", 4, "z")]
    rows += [("b", 3, ""), ("b", 2, "p q"), ("b", 1, "None")]
    result = rank(pl.DataFrame(rows, ["model", "question_id", "answer"], orient="row"))
    assert (result.matrix.distance[0][1], result.pairs[0].distance.n) == (0.5, 2)
    assert result.unanswered == {"a": {}, "b": {"empty": 1, "missing": 1}}
    assert "too few" in result.notes[0]


def test_a_share_of_the_pairs_is_marked_and_completed(rank):
    whole, part = rank(graded_answers()), rank(graded_answers(), pairs=0.5)
    measured = np.array(part.matrix.measured)
    gaps = np.abs(np.array(part.matrix.distance) - whole.matrix.distance)
    assert (measured.sum() - 12) / 2 == len(part.pairs) == 33
    assert gaps[measured].max() == 0
    assert gaps[~measured].mean() < 2 * part.completion.error < 0.15


def test_a_model_with_one_answer_could_have_any_rank(rank):
    frame = graded_answers().filter((pl.col("model") != "m03") | (pl.col("question_id") == "q0"))
    (row,) = [row for row in rank(frame, pairs=0.3).ranking if row.model == "m03"]
    assert (row.rank_low, row.rank_high) == (1, 12)


def test_near_copies_are_named(rank):
    frame = graded_answers()
    copy = frame.filter(model="m05").with_columns(
        pl.col("answer") + " thanks", model=pl.lit("copy")
    )
    assert rank(pl.concat([frame, copy])).near_copies == [("copy", "m05")]


def test_groups_with_no_question_in_common_are_named(rank):
    frame = graded_answers(4).filter((pl.col("model") < "m02") == (pl.col("question_id") < "q2"))
    with pytest.raises(raydist.InputError, match=r"m00, m01 \| m02, m03"):
        rank(frame)


def test_an_unknown_strong_model(rank):
    with pytest.raises(raydist.InputError, match="Did you mean 'm01'"):
        rank(graded_answers(), strong="m01x")


def test_runs_that_overlap_are_joined(rank, tmp_path):
    frame = graded_answers()
    rank(frame.filter(pl.col("model") < "m08"), "first")
    second = rank(frame.filter(pl.col("model") > "m03"), "second")
    sources, out = [tmp_path / "first", tmp_path / "second"], tmp_path / "joined"
    joined = raydist.complete(*sources, out=out)
    assert (joined.order, len(joined.pairs), joined.measure) == ("paper", 50, second.measure)
    assert joined.matrix.distance[10][11] == second.matrix.distance[6][7]
    known = raydist.complete(*sources, out=out, strong=["m00", "m01"], weak=["m10", "m11"])
    assert known.order == "known"
    assert agreement(known) > 0.9

    changed = second.to_dict() | {"measure": second.measure.model_dump() | {"estimator": "excess"}}
    (sources[1] / "result.json").write_text(json.dumps(changed))
    with pytest.raises(raydist.InputError, match="different scales"):
        raydist.complete(*sources, out=out)


def test_a_table_of_distances_from_the_command_line(tmp_path):
    names = ["[red]a", "</svg><b>", "c", "d"]
    rows = [f"{names[i]};{names[j]};0,{j - i}" for i, j in combinations(range(4), 2)]
    (tmp_path / "d.csv").write_text("\n".join(["Model A;Model B;Distance", *rows[:-1], "c;d;NA"]))
    done = command(
        "complete", "d.csv", "--strong", "[red]a", "--weak", "d", "--out", "r", cwd=tmp_path
    )
    assert "[red]a comes first" in done.stdout, done.stderr
    result = json.loads((tmp_path / "r/result.json").read_text())
    assert np.sum(result["matrix"]["measured"]) == 14
    assert "<b>" not in (tmp_path / "r/report.html").read_text()


def test_output_that_a_job_would_lose_is_refused(rank):
    with pytest.raises(raydist.InputError, match="lost with this job"):
        rank(graded_answers(3, 2), "runtime_resources/working_dir_files/pkg/runs")
