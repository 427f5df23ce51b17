"""The pages of `rank`, `score` and `winrate` in Chromium."""

import polars as pl
import pytest

import raydist
from tests.support.saved import HOSTILE, graded_answers

LABEL = "c <b>&a=1"


def sums():
    """`a` is always right, `b` on even questions, and the third can't be read on ten."""
    answers = {
        "a": lambda n: f"The answer is {2 * n}.",
        "b": lambda n: f"The answer is {2 * n + n % 2}.",
        LABEL: lambda n: "</script><b>No idea</b>" if n < 10 else f"The answer is {2 * n}.",
    }
    case = {
        n: {"question": f"Twice {n}?", "gold": str(2 * n), "topic": "xy"[n < 5]} for n in range(30)
    }
    return pl.DataFrame(
        [case[n] | {"model": m, "answer": answers[m](n)} for n in case for m in answers]
    )


def judge(messages):
    """It prefers any answer to none."""
    text = messages[-1]["content"]
    return (
        "C" if "No idea" not in text else "AB"[text.find("No idea") < text.rfind("The answer is")]
    )


@pytest.fixture(scope="module")
def results(aside, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs")
    graded = graded_answers(5, 12).with_columns(question=pl.col("question_id") + HOSTILE)
    return {
        "rank": aside(raydist.rank, answers=graded, out=out / "rank"),
        "score": aside(raydist.score, answers=sums(), out=out / "score"),
        "winrate": aside(raydist.winrate, answers=sums(), judge=judge, out=out / "winrate"),
    }


def test_a_cell_of_the_matrix_opens_that_pair(opened, results):
    report = opened(results["rank"])
    assert report.texts(".heads h3") == [row.model for row in results["rank"].ranking[:2]]
    report.follow("svg a:has(title:text('m03 and m01'))")
    assert (report.status, report.texts(".heads h3")) == ("12 cases", ["m03", "m01"])
    report.page.select_option("#model-1", "m03")
    assert report.texts(".heads h3") == ["m01", "m03"]
    assert "</script><b>x</b>" in report.page.inner_text("#case .question")


def test_scores_lead_to_the_questions_behind_them(opened, results):
    report = opened(results["score"])
    report.follow("a:text-is('a − b')")
    assert report.status == "15 of 30 cases"
    assert report.texts(".chip.unlike") == ["Gets the answer right", "Gets the answer right: no"]
    report.follow("a:text-is('10')")
    assert (report.status, report.texts(".heads h3")[0]) == ("10 of 30 cases", LABEL)
    report.follow("td a:text-is('y')")
    assert report.status == "5 of 30 cases"


def test_one_model_has_one_side(opened, aside, tmp_path):
    report = opened(aside(raydist.score, answers=sums().filter(model="b"), out=tmp_path))
    assert report.texts(".heads h3") == ["b"]
    assert report.texts("[role=option] .number")[0] == "no"


def test_a_pairs_wins_lead_to_the_questions_that_it_won(opened, results):
    report = opened(results["winrate"])
    report.follow("a:text-is('10')")
    assert report.status == "10 of 30 cases"
    assert "</script><b>No idea</b>" in report.texts(".side .text")


@pytest.mark.parametrize("study", ["rank", "score", "winrate"])
def test_each_fits_a_phone_keeps_text_as_text_and_needs_no_script(opened, results, study):
    report = opened(results[study], width=360, color_scheme="dark")
    assert not report.overflows()
    assert report.page.locator("b, i, img").count() == 0
    plain = opened(results[study], java_script_enabled=False)
    assert plain.page.inner_text("h1") == results[study].summary
    assert plain.page.locator("table").first.is_visible()
