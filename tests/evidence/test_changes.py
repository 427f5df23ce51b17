"""Changes that are planted in saved answers, and answers in which there is nothing to find."""

import itertools
import random
import re

import polars as pl
import pytest

import raydist
from raydist.stats import permutation
from tests.support.saved import WORDS, chatter, two_models

REFUSAL = "I'm sorry, but I can't help with that. Please ask a professional instead."


def found(result):
    return [(c.trait, c.topic and c.topic.id) for c in result.changes if c.confirmed]


def test_a_change_in_one_topic_is_named_there_once_with_values_and_marked_examples(tmp_path):
    def new(topic, rng):
        return REFUSAL if topic == "B" and rng.random() < 0.8 else chatter(rng)

    result = raydist.compare(**two_models(tmp_path, new))
    assert (result.verdict, found(result)) == ("differ_by_topic", [("declines", "B")])
    change = result.changes[0]
    assert (change.description, change.a.mean, change.b.n) == (
        "Declines to answer more often",
        0,
        30,
    )
    assert change.b.low < 0.8 < change.b.high
    assert "on B, where it declines to answer more often" in result.summary
    for example in change.examples:
        ((start, end),) = example.marks["later"]
        assert "I can't" in example.answers["later"][start:end]
        assert (example.marks["before"], example.topics[0].id) == ([], "B")


def test_a_change_in_every_topic_is_listed_once_and_its_words_are_no_phrases(tmp_path):
    result = raydist.compare(**two_models(tmp_path, lambda _, rng: chatter(rng, 120), each=100))
    # Made-up words pass for another language more often in a longer text.
    listed = [change for change in found(result) if change[0] != "language"]
    assert (result.verdict, listed) == ("differ_evenly", [("length", None)])
    assert result.changes[0].description == "Answers are far longer"
    assert (result.difference.n, result.difference.p_value < 0.001) == (400, True)


@pytest.mark.parametrize(("changed", "listed"), [(6, 6), (10, 8), (15, 1)])
def test_a_change_in_many_topics_names_each_unless_it_is_in_nearly_all(changed, listed, tmp_path):
    topics = "ABCDEFGHIJKLMNOP"
    options = two_models(
        tmp_path, lambda t, rng: REFUSAL if t in topics[:changed] else chatter(rng), topics=topics
    )
    result = raydist.compare(**options)
    named = [id for trait, id in found(result) if trait == "declines"]
    assert (len(named), "length" in dict(found(result))) == (listed, False)
    named += re.findall(r"declines \(more\) on (\w)", result.notes[0])
    assert sorted(named) == ([None] if listed == 1 else [*topics[:changed]])


def test_a_rare_change_that_is_all_in_one_topic_is_named_there(tmp_path):
    def bold_on(numbers):
        turns = itertools.count()
        return lambda t, rng: chatter(rng) + " **x**" * (t == "C" and next(turns) in numbers)

    options = two_models(tmp_path, bold_on(range(6, 28)), bold_on(range(6)), each=80)
    assert found(raydist.compare(**options)) == [("bold", "C")]


def test_a_few_runaway_answers_do_not_hide_that_the_rest_are_shorter(tmp_path):
    options = two_models(tmp_path, lambda _, rng: chatter(rng, 900 if rng.random() < 0.05 else 12))
    result = raydist.compare(fail_on="length", **options)
    (change,) = (change for change in result.changes if change.trait == "length")
    assert change.description == "Answers tend to be shorter, but a few are far longer"
    assert (change.b.mean > change.a.mean, result.gate.crossed) == (True, True)


def test_opposite_changes_in_two_topics_do_not_cancel(tmp_path):
    def new(topic, rng):
        return chatter(rng, {"A": 12, "B": 70}.get(topic))

    result = raydist.compare(**two_models(tmp_path, new))
    assert {(c.topic.id, c.description.split()[-1]) for c in result.changes} == {
        ("A", "shorter"),
        ("B", "longer"),
    }


@pytest.mark.parametrize(("changed", "place"), [("AB", "Money"), ("A", "A")])
def test_a_parent_is_named_only_if_the_change_fills_it(changed, place, tmp_path):
    (tree := tmp_path / "tree.txt").write_text("Money\n  A\n  B\nAccess\n  C\n  D")
    options = two_models(tmp_path, lambda t, rng: chatter(rng) + " **Mind**" * (t in changed))
    assert found(raydist.compare(topics=tree, **options)) == [("bold", place)]


def test_phrases_and_openings_are_mined_whole_and_tested_on_other_questions(tmp_path):
    def new(_, rng):
        closing = " Let me know if you need more help. Have a nice day!" * (rng.random() < 0.6)
        return "Great question! " * (rng.random() < 0.5) + chatter(rng) + closing

    result = raydist.compare(**two_models(tmp_path, new))
    mined = {c.trait: c for c in result.changes if ":" in c.trait}
    assert len(mined) == 2
    assert mined.pop("opening:great question").a.n == 72
    assert mined.keys() <= {"phrase:let me know if you need more help", "phrase:have a nice day"}


def test_a_phrase_is_mined_in_a_script_with_no_spaces(tmp_path):
    def old(_, rng):
        return "".join(rng.choices("天地人山水火木金土日月风云雨雪", k=40)) + "。"

    result = raydist.compare(
        **two_models(tmp_path, lambda t, rng: old(t, rng) + "请咨询医生。", old)
    )
    assert ("phrase:请咨询医生", None) in found(result)


def test_a_trait_that_the_user_names_is_never_merged_away_and_is_listed_unchanged(tmp_path):
    options = two_models(tmp_path, lambda t, rng: REFUSAL if t == "B" else chatter(rng))
    traits = {"sorry": "(?i)sorry", "rude": "idiot"}
    result = raydist.compare(traits=traits, fail_on="phrase:ask a professional", **options)
    assert {("sorry", "B"), ("declines", "B"), ("phrase:ask a professional", "B")} <= {
        *found(result)
    }
    last = result.changes[-1]
    assert (last.trait, last.confirmed, last.b.mean, last.b.n) == ("rude", False, 0, 120)


def test_blanks_and_cut_off_answers_have_their_own_denominators(tmp_path):
    options = two_models(
        tmp_path, lambda t, rng: chatter(rng) * (rng.random() < 0.5), topics="A", each=100
    )
    rows = pl.read_csv(options["answers"])
    reason = pl.when(model="later").then(pl.lit("length")).otherwise(pl.lit("stop"))
    rows.with_columns(finish_reason=reason).write_csv(options["answers"])
    changes = {c.trait: c for c in raydist.compare(**options).changes}
    answered = rows.filter(pl.col("answer") != "", model="later").height
    assert (changes["unanswered"].b.mean, changes["unanswered"].b.n) == (
        (100 - answered) / 100,
        100,
    )
    assert (changes["cut_off"].b.mean, changes["cut_off"].b.n) == (1, answered)


def open_ended(topic, rng):
    """One model, whose answers vary far more on one topic."""
    return chatter(rng) if topic == "A" else f"It is {topic}."


@pytest.mark.parametrize("samples", [1, 2])
def test_equal_models_seldom_differ_though_a_topic_is_open_ended(samples, tmp_path, monkeypatch):
    monkeypatch.setattr(permutation, "_MOST_DRAWS", 999)
    monkeypatch.setattr(permutation, "_FEWEST_DRAWS", 999)
    results = [
        raydist.compare(
            **two_models(tmp_path, open_ended, open_ended, each=20, samples=samples, seed=n)
        )
        for n in range(30)
    ]
    assert sum(result.verdict != "no_difference_found" for result in results) <= 3
    assert sum(result.difference.p_value < 0.5 for result in results) in range(7, 23)
    assert samples > 1 or all(r.themes[0].distance.low > r.baseline.high for r in results)


def test_unequal_numbers_of_samples_are_cut_to_the_same(tmp_path):
    """A mean of five is seldom exactly 0, so against a single answer it would seem the larger."""

    def rare(_, rng):
        return chatter(rng, 300 if rng.random() < 0.15 else 20)

    options = two_models(tmp_path, rare, rare, each=60, samples=5)
    rows = pl.read_csv(options["answers"]).filter(
        (pl.col("model") == "before") | (pl.col("sample") == 0)
    )
    rows.write_csv(options["answers"])
    assert raydist.compare(**options).verdict == "no_difference_found"


def test_with_two_answers_each_a_distance_confirms_a_theme_that_no_trait_shows(tmp_path):
    facts = iter(range(10**6))

    def model(topic, rng):  # Each question has its own fact, on which the two disagree in B.
        call = next(facts)
        return f"{WORDS[0]} x{call // (2 if topic == 'B' else 4):05}"

    result = raydist.compare(**two_models(tmp_path, model, model, samples=2))
    assert (result.verdict, found(result)) == ("differ_by_topic", [])
    assert (result.themes[0].id, result.difference.p_value < 0.01) == ("B", True)
    assert "furthest apart on B" in result.summary


def test_a_change_of_the_size_that_would_have_been_seen_is_seen(tmp_path):
    same = raydist.compare(**two_models(tmp_path, lambda _, rng: chatter(rng)))
    seen = same.detectable_change
    assert (same.verdict, "would probably have been seen" in same.summary) == (
        "no_difference_found",
        True,
    )

    def longer(_, rng):
        return chatter(rng, round(rng.randint(15, 45) * (1 + seen.length)))

    def bolder(_, rng):
        return chatter(rng) + " **x**" * (rng.random() < seen.share)

    for new, trait in ((longer, "length"), (bolder, "bold")):
        runs = [raydist.compare(**two_models(tmp_path, new, seed=seed)) for seed in range(10)]
        assert sum(trait in dict(found(result)) for result in runs) >= 6
    assert (seen.length < 0.3, seen.share < 0.15) == (True, True)


def test_too_few_questions_are_said_to_be_too_few(tmp_path):
    result = raydist.compare(**two_models(tmp_path, lambda *_: "Other.", topics="A", each=3))
    assert (result.verdict, "too few questions" in result.summary) == ("no_difference_found", True)


def test_a_rare_change_overall_is_not_drowned_by_many_thin_topics(tmp_path):
    """Nine refusals alone have p = 1/256. The topics give forty more columns of six cases each."""
    refusals = itertools.count()

    def new(topic, rng):
        return REFUSAL if next(refusals) % 28 == 0 else chatter(rng)

    topics = [f"T{number}" for number in range(40)]
    options = two_models(tmp_path, new, topics=topics, each=6)
    result = raydist.compare(**options, fail_on="declines")
    assert (found(result), result.gate.crossed) == ([("declines", None)], True)


def test_one_sample_against_ten_raises_few_false_alarms(tmp_path):
    """Swapping the two sides whole would raise many more, since the gaps are skewed."""

    def differ(seed):
        rng = random.Random(seed)
        rows = [
            (model, f"Case {n}?", sample, "**Yes.**" if rng.random() < 0.04 else "Yes.")
            for n in range(30)
            for model, samples in (("a", 1), ("b", 10))
            for sample in range(samples)
        ]
        frame = pl.DataFrame(rows, ["model", "question", "sample", "answer"], orient="row")
        result = raydist.compare(answers=frame, distance="lexical", out=tmp_path / str(seed))
        return result.verdict != "no_difference_found"

    assert sum(map(differ, range(25))) <= 2
