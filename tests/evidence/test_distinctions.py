"""Each model against the rest, and a ranking's headline."""

import random

import numpy as np
import polars as pl
import pytest

import raydist
from raydist.cases import Case, Episode
from raydist.dialogue import Answer, Question
from raydist.evidence.distinctions import standouts
from raydist.evidence.table import Evidence
from raydist.report.markdown import render_markdown
from raydist.topics import TopicTree
from raydist.traits import built_in
from tests.support.saved import chatter, graded_answers
from tests.support.workers import directly

REFUSAL = "I'm sorry, but I can't help with that."


def rank(tmp_path, models, questions=150, **options):
    """`models` are functions of a question's number and a generator."""
    rng = random.Random(0)
    rows = [(m, f"q{n}", give(n, rng)) for n in range(questions) for m, give in models.items()]
    frame = pl.DataFrame(rows, ["model", "question_id", "answer"], orient="row")
    return raydist.rank(answers=frame, out=tmp_path, **options)


def usual(number, rng):
    return REFUSAL if rng.random() < 0.15 else chatter(rng)


def test_the_models_that_stand_out_are_named_and_no_other(tmp_path):
    odd = {
        "shy <b>": lambda n, rng: REFUSAL if n % 20 < 9 else chatter(rng, 47),
        "terse": lambda n, rng: REFUSAL if n % 20 < 3 else chatter(rng, 14),
    }
    result = rank(tmp_path, {f"m{n}": usual for n in range(8)} | odd)
    said = {(c.model, c.trait): c.description.partition(" (")[0] for c in result.changes}
    assert said == {
        ("shy <b>", "declines"): "Declines to answer three times as often",
        ("terse", "length"): "Answers are half the length",
    }
    page = (tmp_path / "report.html").read_text()
    assert all(words in page and words in render_markdown(result) for words in said.values())
    assert "<b>" not in page
    assert result.to_polars("changes")["model"].to_list() == ["shy <b>", "terse"]


def test_of_three_models_two_that_are_alike_are_not_set_apart_by_the_third(tmp_path):
    shy = {"shy": lambda n, rng: REFUSAL if n % 10 < 7 else chatter(rng)}
    changes = rank(tmp_path, {"a": usual, "b": usual} | shy).changes
    assert ("shy", "declines") in {(change.model, change.trait) for change in changes}
    assert {change.model for change in changes} == {"shy"}


def test_the_luck_of_two_equal_models_is_not_confirmed_by_a_third(tmp_path):
    """`a` declines on 6 questions of 60, and `b` on 14 others."""

    def declining(numbers):
        return lambda n, rng: REFUSAL if n in numbers else chatter(rng)

    models = {"a": range(6), "b": range(6, 20), "shy": range(6, 60)}
    changes = rank(tmp_path, {m: declining(own) for m, own in models.items()}, 60).changes
    assert [change.model for change in changes if change.trait == "declines"] == ["shy"]


def standing_out(table, seed):
    """The places of the models that stand out, in a table of cases × models of 0 and 1."""
    models = [*map(str, range(table.shape[1]))]
    episodes = [{model: [Episode((Answer("x"),))] for model in models}] * len(table)
    cases = [Case(Question())] * len(table)
    evidence = Evidence(TopicTree(()), models, cases, episodes, [{}] * len(table))
    evidence.put("bold", table.ravel())
    return {int(each.model) for each in standouts(evidence, [built_in("bold")], seed)}


@pytest.mark.parametrize(("equal", "odd"), [(2, 1), (5, 1), (10, 3)])
def test_a_model_seldom_stands_out_where_most_are_its_equals(equal, odd):
    rng, rates = np.random.default_rng(0), [0.5] * equal + [0.05] * odd
    found = [standing_out(rng.random((60, equal + odd)) < rates, seed) for seed in range(40)]
    assert sum(min(each, default=equal) < equal for each in found) <= 5
    assert sum(equal in each for each in found) >= 36


def test_a_model_that_is_only_noisier_seldom_stands_out():
    rng, found = np.random.default_rng(0), []
    for seed in range(30):
        values = np.tile(rng.random((60, 1)) < 0.5, 10)
        values[:, 0] = rng.random(60) < 0.5
        found.append(bool(standing_out(values, seed)))
    assert sum(found) <= 4


def test_a_model_with_one_answer_hides_no_distinction_of_another(tmp_path):
    models = {"usual": lambda n, rng: chatter(rng), "shy": lambda n, rng: REFUSAL}
    changes = rank(tmp_path, models | {"rare": lambda n, rng: "" if n else REFUSAL}, 60).changes
    assert ("shy", "declines", 0) in {(c.model, c.trait, c.median) for c in changes}


def test_many_models_with_a_few_answers_hide_no_distinction_and_set_no_figure(tmp_path):
    def sized(size, questions=60):
        return lambda n, rng: "x" * size * (n < questions)

    models = {"short": sized(100), "long": sized(400)} | {f"m{n}": sized(200, 4) for n in range(15)}
    changes = rank(tmp_path, models, 60, distance="lexical").changes
    assert {(c.model, c.value, c.median, c.n) for c in changes if c.trait == "length"} == {
        ("short", 100, 400, 60),
        ("long", 400, 100, 60),
    }


def test_a_mean_that_one_odd_model_has_drawn_away_is_not_quoted(tmp_path):
    sizes = {"short": 100, "middle": 140, "long": 1000}
    models = {m: lambda n, rng, size=size: "x" * size for m, size in sizes.items()}
    changes = rank(tmp_path, models, distance="lexical").changes
    assert {change.model: change.description for change in changes} == {
        "short": "Answers are shorter (100 characters against 140 or more for most others)",
        "long": "Answers are far longer (1,000 characters against 120)",
    }


def test_a_model_with_one_answer_makes_no_outlier_or_near_copy_of_another(tmp_path):
    """On that one question, all but `b` agree."""

    def own(name):
        return lambda n, rng: "The same." if n == 0 and name != "b" else chatter(rng)

    rare = {"rare": lambda n, rng: "" if n else "The same."}
    result = rank(tmp_path, {name: own(name) for name in "abc"} | rare, 60, distance="lexical")
    assert (result.outliers, result.groups, result.near_copies) == ([], [], [])


def test_two_models_that_agree_on_the_one_question_they_share_are_no_group(tmp_path):
    def own(numbers):
        return lambda n, rng: "" if n not in numbers else "The same." if n == 30 else chatter(rng)

    others = {name: lambda n, rng: chatter(rng) for name in "cde"}
    result = rank(tmp_path, {"a": own(range(31)), "b": own(range(30, 60))} | others, 60)
    assert result.groups == []
    assert any("may be far off: a with b. Go by" in note for note in result.notes)


def test_a_few_answers_copied_from_the_last_model_do_not_lift_it(tmp_path):
    answers = graded_answers(6)
    copied = answers.filter(model="m05").head(3).with_columns(model=pl.lit("rare"))
    result = raydist.rank(answers=pl.concat([answers, copied]), out=tmp_path)
    assert [row.model for row in result.ranking if row.model != "rare"][-1] == "m05"
    assert result.notes[-1].startswith("Questions that every model has: 3. Beyond those: 27")


def test_models_with_one_answer_lend_the_order_no_trust_and_do_not_move_it(tmp_path):
    answers = graded_answers(20)
    is_solid = pl.col("model").is_in([f"m{n:02}" for n in range(3, 20, 2)])
    alone, beside = (
        raydist.rank(answers=answers.filter(rows), out=tmp_path)
        for rows in (is_solid, is_solid | (pl.col("question_id") == "q0"))
    )
    scores = {row.model: row.score for row in beside.ranking}
    assert [row.score for row in alone.ranking] == pytest.approx(
        [scores[row.model] for row in alone.ranking], abs=0.01
    )
    assert beside.reliability == pytest.approx(alone.reliability)
    assert (
        "9 models by consensus (apart from 11 with too few answers) means little" in beside.summary
    )
    assert beside.summary.endswith("Pairs measured: 190 of 190.")
    assert "9 models are too few" in beside.notes[0]


def test_a_headline_counts_the_models_that_its_ranks_are_among(tmp_path):
    is_kept = (pl.col("model") != "m10") | (pl.col("question_id") == "q0")
    summary = raydist.rank(answers=graded_answers(20).filter(is_kept), out=tmp_path).summary
    assert summary.startswith(
        "In the order of 20 models by consensus, among the 19 with enough answers, m00 comes first"
    )


def test_questions_that_one_model_alone_answered_lend_the_order_no_trust(tmp_path):
    is_shared = pl.col("question_id").is_in([f"q{n}" for n in range(5)])
    alone, beside = (
        raydist.rank(answers=graded_answers(20).filter(rows), out=tmp_path).reliability
        for rows in (is_shared, is_shared | (pl.col("model") == "m00"))
    )
    assert beside == pytest.approx(alone)


def test_a_model_is_set_against_another_on_the_questions_that_both_answered(tmp_path):
    def sized(factor, since=0):
        return lambda n, rng: "x" * factor * (1 if n < 50 else 20) * (n >= since)

    models = {"long": sized(40), "usual": sized(20), "late": sized(21, since=50)}
    (change,) = [c for c in rank(tmp_path, models, 100).changes if c.trait == "length"]
    assert (change.model, change.value, change.median, change.n) == ("long", 800, 420, 50)


def test_equal_models_have_no_distinction_and_their_order_is_said_to_mean_little(tmp_path):
    result = rank(tmp_path, {f"m{n}": usual for n in range(16)}, 60, pairs=0.4)
    assert (result.changes, result.groups, result.outliers) == ([], [], [])
    assert "means little" in result.summary
    assert "no group, near-copy or outlier" in result.summary
    assert all(row.rank_high - row.rank_low >= 12 for row in result.ranking)
    assert any("can't be predicted" in note for note in result.notes)
    assert not any("% of the variance" in note for note in result.notes)
    assert "description" in result.to_polars("changes").columns


def test_a_headline_among_few_models_gives_what_was_measured(tmp_path):
    def family(name, kept):
        def give(number, rng):
            words = [f"{name}{number}x{n}" if rng.random() < kept else "y" * n for n in range(30)]
            return " ".join(["common words first", *words])

        return give

    models = {"a1": family("a", 1), "a2": family("a", 1), "odd": lambda n, rng: chatter(rng)}
    summary = rank(tmp_path, models | {f"b{n}": family("b", 0.7) for n in range(3)}, 30).summary
    assert "b0, b1 and b2 form a group; a1 and a2 are near-copies" in summary
    assert "comes first" not in summary

    triplets = {f"a{n}": family("a", 1) for n in range(3)}
    others = {name: family(name, 1) for name in "bcd"}
    assert "distances, a0, a1 and a2 are near-copies." in rank(tmp_path, triplets | others).summary


def test_many_models_that_stand_far_apart_get_an_order_in_the_headline(tmp_path):
    assert "m00 comes first" in raydist.rank(answers=graded_answers(20), out=tmp_path).summary


def test_a_pair_whose_search_missed_is_no_near_copy(endpoint, tmp_path):
    """`a` and `b` agree on every question after the baseline."""

    def own(name):
        def give(call):
            is_early = len(endpoint.calls_to(name)) <= 30
            return f"{name} {chatter(call.rng, 1)}" if is_early or name > "b" else "The same."

        return give

    endpoint.models |= {name: own(name) for name in "abcd"}
    options = {"baseline": 30, "budget": 8, "top": 2, "confirm": 8, "samples": 1}
    options |= {"writer": endpoint.spec("writer"), "distance": "lexical", "out": tmp_path}
    result = directly("rank", *map(endpoint.spec, "abcd"), **options)
    assert result.pairs[0].distance.mean == 0
    assert (result.near_copies, result.groups) == ([], [])
    assert any("missed where some pairs differ: a with b." in note for note in result.notes)


def test_too_few_questions_are_given_as_the_reason(tmp_path):
    summary = raydist.rank(answers=graded_answers(20, 4), out=tmp_path).summary
    assert "means little: it rests on too few questions" in summary
